"""Jobs with limits for each customer. A step that finds its limit passed leaves the mark "over"."""

import asyncio
import contextlib
import fcntl
import time

from orchestrator import App, Found, continue_as_new, current_run, current_step, first, gather, sleep
from tests.marks import mark, marks

app = App("jobs")
LIMIT = 2


@contextlib.contextmanager
def one_of_few(name):
    """Takes one of LIMIT file locks. The system frees those of a killed worker, as the ledger must free its slots."""
    with contextlib.ExitStack() as files:
        for number in [*range(LIMIT)] * 2:  # twice, since a lock that was tried may have been freed since
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(files.enter_context(open(f"{name}-{number}.lock", "w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
        else:
            mark("over")
        yield


@app.step(per="customer", concurrency=LIMIT)
def plain(customer: str, n: int) -> None:
    with one_of_few(f"plain-{customer}"):
        time.sleep(0.02)


@app.effect(per=lambda customer: customer, concurrency=LIMIT, rate=(5, 0.05), idempotent=True)
async def waiting(op, customer: str, n: int) -> None:
    with one_of_few(f"waiting-{customer}"):
        await asyncio.sleep(0.02)


@waiting.reconciler
def waiting_happened(op, customer: str, n: int):
    return Found(None)


@app.step(per="customer", concurrency=1)
async def endless(customer: str, n: int) -> None:
    """Only the cancellation of its call ends it."""
    await asyncio.Event().wait()


@app.step(per="customer", concurrency=1, retries=1, wait=0.01)
def fails_until_resumed(customer: str) -> None:
    mark(tried := f"tried {current_run().id}")
    assert marks().count(tried) > 2, current_step().attempt


@app.workflow(per="customer", concurrency=LIMIT)
async def order(customer: str, way: str) -> None:
    await plain(customer, 0)
    if way == "fans out":
        await gather(*(job(customer, n) for job in (plain, waiting) for n in range(1, 4)))
    elif way == "races":
        await first(endless(customer, 1), endless(customer, 2), sleep(0.05))
    elif way == "fails":
        await fails_until_resumed(customer)
    elif way == "has a child":
        await order(customer, "fails")
    elif way == "starts over":
        await continue_as_new(customer, "fans out")
    elif way == "starts another":
        await order(customer, "races").start()
    elif way == "hangs":
        await sleep(3600)
