"""A workflow of two steps. The second waits at the gate "b"."""

from orchestrator import App
from tests.marks import gate, mark

app = App("jobs")


@app.step
def work(name: str) -> str:
    mark(name)
    if name == "b":
        gate("b", check=True)
    return name


@app.workflow
async def two(tag: str = "") -> str:
    return await work("a") + await work("b")
