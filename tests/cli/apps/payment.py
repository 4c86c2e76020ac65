from orchestrator import App, wait_for_signal
from tests.marks import mark, setting

app = App("jobs")
AMOUNT = setting("amount", 10)
pay = app.effect(lambda op, amount: mark(amount), name="pay")


@app.workflow
async def flow() -> None:
    await pay(AMOUNT)
    await wait_for_signal("go")
