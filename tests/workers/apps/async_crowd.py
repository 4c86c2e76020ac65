"""Many `async def` effects that are under way together, and an `async def` step that may kill its worker."""

import asyncio
import os
import signal
from pathlib import Path

from orchestrator import App, Operation, gather
from tests.marks import look_for, mark

app = App("jobs")


async def gate(name: str) -> None:
    while not Path(f"gate-{name}").exists():
        await asyncio.sleep(0.05)


@app.effect(settle=0)
async def pay(op: Operation, number: int) -> int:
    if number % 2:
        mark(f"paid {number}")
    mark("waiting")
    await gate("pay")
    if not number % 2:
        mark(f"paid {number}")
    return number


@pay.reconciler
async def find(op: Operation, number: int):
    return look_for(f"paid {number}", number)


@app.workflow
async def pay_all(count: int) -> int:
    return sum(await gather(*map(pay, range(count))))


@app.step
async def neighbour(number: int) -> int:
    await asyncio.sleep(0.1)
    return number


@app.step
async def fatal() -> None:
    await asyncio.sleep(0.02)
    os.kill(os.getpid(), signal.SIGKILL)
