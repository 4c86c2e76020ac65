"""Jobs that kill their worker or never return."""

import os
import time

from orchestrator import App, sleep
from tests.marks import mark, marks

app = App("troubled")


@app.step(rate=(4, 3600))
def rationed() -> None:
    os.kill(os.getpid(), 9)


@app.step
def urgent() -> None:
    mark("urgent")
    if marks().count("urgent") <= 2:
        os.kill(os.getpid(), 9)


@app.step
def bulk() -> None:
    mark("bulk")
    time.sleep(0.02)


@app.step
def poll(number: int) -> bool:
    return False


@app.workflow
async def stubborn() -> None:
    number = 0
    while True:
        try:
            number += 1
            await poll(number)
            await sleep(3600)
        except:  # noqa: E722
            continue


@app.workflow
async def spinning() -> None:
    await poll(0)
    while True:
        time.sleep(0.01)
