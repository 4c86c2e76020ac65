from orchestrator import App, publish
from tests.marks import mark

app = App("jobs")


@app.step
def work(number: int) -> None:
    mark(f"work {number}")


@app.workflow
async def report() -> None:
    for number in range(3):
        await publish("at", number)
        await work(number)
