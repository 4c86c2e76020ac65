"""An app whose steps say what they received."""

from pydantic import FilePath

from orchestrator import App, current_step, wait_for_signal
from tests.values.models import Cart, Invoice, Patch, state

app = App("shop")

Order = tuple[Patch, Invoice, list[Cart]]


@app.step
def echo(order: Order) -> Order:
    current_step().save(order)
    return current_step().restore(Order)


@app.step
def remove(path: FilePath) -> None:
    path.unlink()


@app.step
def describe(order: Order, change: Patch) -> str:
    return repr(state([order, change]))


@app.workflow
async def place(order: Order, source: FilePath) -> str:
    echoed = await echo(order)
    change = await wait_for_signal("change", type=Patch)
    await remove(source)
    return await describe(echoed, change)
