"""A workflow that uses all of asyncio's and our own control flow, killed at every crash point."""

import asyncio
import contextlib
from pathlib import Path

import pytest

from orchestrator import Absent, App, Found, Operation, continue_as_new, first, wait_for_signal
from orchestrator.testing import crash_at_every_point

pytestmark = pytest.mark.usefixtures("quick_crash_workers")

app = App("racing")


def ledger_lines():
    return Path("paid").read_text().splitlines() if Path("paid").exists() else []


@app.effect
def pay(op: Operation, name: str) -> str:
    with open("paid", "a") as file:
        print(name, op.key, file=file)
    return name


@pay.reconciler
def find_payment(op: Operation, name: str):
    return Found(name) if f"{name} {op.key}" in ledger_lines() else Absent()


@app.workflow
async def order(got: list[str]) -> list[str]:
    if got:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(wait_for_signal("never"), 86400)
        await pay("started").start()
        return [*got, await wait_for_signal("answer")]
    async with asyncio.timeout(3600), asyncio.TaskGroup() as group:
        group.create_task(asyncio.sleep(60))
        _, won = await first(pay("a"), wait_for_signal("never"))
    await continue_as_new([won, await pay("b")])


def test_each_effect_happens_once_through_timeouts_races_and_continue_as_new():
    def check(trial):
        assert trial.result() == ["a", "b", "yes"]
        assert [line.split()[0] for line in (trial.folder / "paid").read_text().splitlines()] == ["a", "b", "started"]

    points = crash_at_every_point(order, [[]], check=check, signals=[("answer", "yes")])
    assert len(points) == 9
