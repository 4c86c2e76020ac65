import logging

from orchestrator import App, wait_for_signal
from tests.marks import setting

app = App("jobs")

if setting("noisy_import"):
    print("noise at import")


@app.step
def greet(name: str, times: int = 1) -> str:
    print("noise in a step")
    logging.getLogger("mine").info("greeting %s", name)
    if name == "nobody":
        raise ValueError("who\x1b[31m")
    return name * times


@app.workflow
async def ask() -> str:
    return await greet(await wait_for_signal("name", type=str))


@app.step
def fails() -> float:
    return 1 / 0
