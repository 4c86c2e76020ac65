"""A workflow whose effect leaves the mark "note". It has the settings "reconciler" and "on_interrupt"."""

from orchestrator import Absent, App, Found, Operation
from tests.marks import gate, look_for, mark, setting

app = App("jobs")


@app.effect(settle=0.3)
def create(op: Operation, wait_at: str = "") -> str:
    mark("began")
    if wait_at == "before":
        gate("act")
    mark("note")
    if wait_at == "after":
        gate("return")
    return "made"


if setting("reconciler", True):

    @create.reconciler
    def find(op: Operation, wait_at: str) -> Found[str] | Absent:
        return look_for("note", "found")


@app.step
def clean() -> None:
    mark("cleaned")


@app.workflow(on_interrupt=setting("on_interrupt", "resume"))
async def flow(wait_at: str = "") -> str:
    try:
        return await create(wait_at)
    finally:
        await clean()
