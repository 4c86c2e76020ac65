"""Effects that wait at a gate, so that a test can break the ledger while they run."""

from orchestrator import App, Operation
from tests.marks import gate, mark

app = App("jobs")


@app.effect
def pay(op: Operation) -> str:
    mark("in")
    gate("end")
    return "done"


@app.effect
def publish(op: Operation) -> str:
    mark("started")
    gate("publish")
    mark("published")
    return "done"


@app.workflow
async def note() -> str:
    return await publish()
