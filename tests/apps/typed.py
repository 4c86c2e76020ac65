"""A user's code, for mypy to check. It is never run. Each line that mypy must flag ends with "# error"."""

from datetime import datetime, timedelta
from typing import assert_type

import tenacity

from orchestrator import (
    Absent,
    App,
    Found,
    Operation,
    Run,
    Unknown,
    current_step,
    gather,
    inventory,
    now,
    wait_for_signal,
)

app = App("notes")


@app.step(retries=3, wait=tenacity.wait_fixed(1), retry_on=(OSError,), timeout=timedelta(seconds=1), rate=(5, 1))
def read(path: str) -> str:
    assert_type(current_step().restore(int), int | None)
    return path


@app.step
async def count(text: str) -> int:
    assert_type(await current_step().restore_async(int), int | None)
    return len(text)


@app.effect(settle=1)
def create(op: Operation, title: str) -> str:
    return op.key


@create.reconciler
def find(op: Operation, title: str) -> Found[str] | Absent | Unknown:
    return Absent()


@app.effect
async def ring(op: Operation) -> None: ...


@ring.reconciler
async def rang(op: Operation) -> Found[None] | Absent:
    return Found(None)


@ring.reconciler  # error
def of_another_type(op: Operation) -> Found[int]:
    return Found(1)


@app.workflow(on_interrupt="hold")
async def flow(path: str) -> str:
    assert_type(await gather(read(path), count(path).named("n")), tuple[str, int])
    assert_type(await gather(*map(count, path), limit=2), tuple[int, ...])
    assert_type(await wait_for_signal("go", type=int), int)
    assert_type(await now(), datetime)
    await ring()
    await read(1)  # error
    forgotten: str = read(path)  # error
    gather(read(path))  # error
    return await create(forgotten)


assert_type(flow.run("a"), str)
assert_type(flow.options(key="k").submit("a").result(timeout=1), str)
assert_type(app.include(count).submit("a"), Run[int])
assert_type(create.fn(Operation(key="k"), "title"), str)
assert_type(find(Operation(key="k"), title="title"), Found[str] | Absent | Unknown)
app.include(inventory.scan).run(".")
flow.submit()  # error
