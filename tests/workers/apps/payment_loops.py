"""Six workflows that read and pay until the gate "end" opens. The setting "edited" adds a first step to each."""

import time
from pathlib import Path

from orchestrator import App, Operation, gather
from tests.marks import mark, setting

app = App("jobs")

EDITED = setting("edited", False)


@app.step
def read(n: int, i: int) -> int:
    mark(f"read {n} {i}")
    time.sleep(0.01)
    return i


@app.effect
def pay(op: Operation, n: int, i: int) -> None:
    mark(f"pay {n} {i}")


@app.step
def audit(n: int) -> None: ...


@app.step
def is_over(n: int, i: int) -> bool:
    return Path("gate-end").exists()


@app.workflow
async def one(n: int) -> int:
    if EDITED:
        await audit(n)
    i = 0
    while not await is_over(n, i):
        await pay(n, await read(n, i))
        i += 1
    return i


@app.workflow
async def many() -> list[int]:
    return list(await gather(*map(one, range(6))))
