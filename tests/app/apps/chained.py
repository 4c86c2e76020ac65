from orchestrator import App
from tests.marks import gate, mark

app = App("jobs")


@app.step
def work(name: str) -> str:
    mark(name)
    gate(name)
    return name


@app.workflow
async def flow(name: str) -> str:
    return await work(name)
