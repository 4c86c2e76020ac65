"""A workflow that waits in every way at once. With LATER set, the clock is past all of its timers."""

import asyncio
import os

from orchestrator import App, current_step, gather, new_id, now, sleep, wait_for_signal
from tests.marks import mark

app = App("jobs")


@app.step
def delayed(n: int) -> None:
    mark("delayed")


@app.step
def start_later(n):
    return delayed.options(delay=1000, key=str(n)).submit(n).id


@app.step(concurrency=1, rate=(1, 0.2), timeout=600, queue="slow")
async def long() -> int:
    if (saved := current_step().restore(int)) is not None:
        return saved
    current_step().save(41)
    mark("long")
    await asyncio.sleep(600)


@app.step(retries=1, wait=1000)
def flaky() -> int:
    if current_step().attempt == 1:
        raise OSError
    return 2


@app.workflow
async def child() -> int:
    return await long()


@app.workflow
async def flow() -> list:
    began, id = await now(), await new_id()
    mark(f"{began} {id}")
    for n in range(50):
        await start_later(n)
    return list(await gather(child(), flaky(), sleep(1000), wait_for_signal("go")))


if os.environ.get("LATER"):
    app._binding.ledger().skew = 1001
