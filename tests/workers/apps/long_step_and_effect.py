"""A step and an effect that wait side by side. The setting "edited" adds a step after them."""

from orchestrator import App, Operation, gather
from tests.marks import gate, mark, setting

app = App("jobs")

EDITED = setting("edited", False)


@app.step
def long() -> None:
    mark("long")
    gate("long", check=True)


@app.effect
def pay(op: Operation) -> None:
    mark("pay")
    gate("pay", check=True)


if EDITED:

    @app.step
    def added() -> None:
        mark("new")


@app.workflow(on_interrupt="hold")
async def flow() -> None:
    await gather(long(), pay())
    if EDITED:
        await added()
