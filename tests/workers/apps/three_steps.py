"""A workflow of three steps. The second waits at the gate "b"."""

from orchestrator import App
from tests.marks import gate, mark

app = App("jobs")


@app.step
def work(name: str) -> str:
    mark(name)
    if name == "b":
        gate("b")
    return name


@app.workflow
async def three() -> str:
    return await work("a") + await work("b") + await work("c")
