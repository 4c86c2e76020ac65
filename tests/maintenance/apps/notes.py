"""A workflow whose effect waits at a gate, and a step that waits at another."""

from orchestrator import App, Operation
from tests.marks import gate, look_for, mark

app = App("jobs")


@app.step
def draft() -> str:
    mark("drafted")
    return "text"


@app.effect(settle=0)
def publish(op: Operation, text: str) -> str:
    mark("published")
    gate("publish")
    return "done"


@publish.reconciler
def find(op: Operation, text: str):
    return look_for("published", "found")


@app.workflow
async def note() -> str:
    return await publish(await draft())


@app.step
def slow() -> None:
    mark("slow")
    gate("slow", check=True)
