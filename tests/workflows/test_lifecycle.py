"""Runs that start others, that continue as new, and that have a deadline."""

import asyncio
import contextlib

import pytest

from orchestrator import (
    InvalidInput,
    RunCancelled,
    continue_as_new,
    current_run,
    current_step,
    sleep,
    wait_for_signal,
)
from orchestrator.maintenance.pruner import prune
from orchestrator.testing import Harness
from orchestrator.workflows import calls
from tests.jobs import assert_sound, reach
from tests.support import until


def count(site, table):
    return site.ledger.query(lambda tx: tx.value(f"SELECT COUNT(*) FROM {table}"))


def test_a_started_run_starts_once_and_outlives_the_run_that_started_it(any_site, always_replaying):
    app = any_site.app()
    double = app.step(lambda number: 2 * number, name="double")

    @app.workflow
    async def other(name: str) -> str:
        return f"{name} {await wait_for_signal('go')}"

    @app.workflow
    async def flow() -> None:
        ids = [await other("a").start(), await other("a").start(), await double(4).start()]
        await app_ids(ids)
        await wait_for_signal("never")

    started = []
    app_ids = app.step(lambda ids: started.extend(ids), name="note")
    with app.worker():
        run = flow.submit()
        until(lambda: run.status().waiting_for == "signal never")
        run.cancel()
        reach(run, "cancelled")
        first, second, third = map(app.get_run, started)
        first.signal("go", "went")
        assert (first.result(30), third.result(30), first.status().parent) == ("a went", 8, None)
    assert (len(app.runs(name="other")), second.state) == (2, "waiting")
    assert_sound(any_site)


def test_only_a_job_that_a_worker_may_run_can_be_started(site):
    app = site.app()

    @app.workflow(on_interrupt="abandon")
    async def local() -> None: ...

    @app.workflow
    async def flow() -> None:
        for call, message in [(sleep(0), "cannot be started as a run"), (local(), "no worker may run it")]:
            with pytest.raises(InvalidInput, match=message):
                call.start()
            await call

    flow.run()


def test_continue_as_new_keeps_the_id_the_key_and_the_signals_and_drops_the_history(any_site, monkeypatch):
    monkeypatch.setattr(calls, "MAX_CALLS", 6)
    app, keys, cleaned = any_site.app(), [], []
    pay = app.effect(lambda op, text: keys.append(op.key) or text, name="pay")
    clean = app.step(lambda: cleaned.append(1), name="clean")

    @app.step
    def save() -> None:
        assert current_step().restore(int) is None
        current_step().save(1)

    @app.workflow
    async def child() -> None:
        await save()

    @app.workflow
    async def flow(got: list[str]) -> list[str]:
        try:
            async with asyncio.timeout(3600):
                got.append(await wait_for_signal("item"))
                await pay(got[-1])
                await child()
                await save()
                if len(got) < 4:
                    await continue_as_new(got)
        finally:
            await clean()
        return [current_run().id, *got]

    items = [letter * 1000 for letter in "abcd"]
    run = flow.options(key="only").submit([])
    for index, item in enumerate(items[:3]):
        run.signal("item", item, key=str(index))
    with app.worker():
        until(lambda: len(keys) == 3 and count(any_site, "steps WHERE run = 1") == 2 and run.state == "waiting")
        assert (count(any_site, "operations"), count(any_site, "large_value_uses")) == (0, 1)
        assert_sound(any_site)
        assert flow.options(key="only").submit([]).id == run.id
        assert not run.signal("item", "again", key="0")
        run.signal("item", items[3])
        assert run.result(30) == [run.id, *items]
    assert (len(set(keys)), cleaned) == (4, [1])
    assert [step.name for step in run.info().steps] == ["pay", "child", "save", "clean"]
    assert_sound(any_site)
    prune(any_site.ledger, 0, hooks=[])
    assert [count(any_site, table) for table in ("runs", "steps", "large_values")] == [0, 0, 0]


def test_continue_as_new_is_refused_while_a_call_is_open_and_with_wrong_arguments(shop):
    @shop.app.workflow
    async def flow(round: int = 0) -> int:
        if round:
            return round
        with pytest.raises(InvalidInput, match="round"):
            continue_as_new("one")
        task = asyncio.ensure_future(wait_for_signal("never"))
        await asyncio.sleep(0)
        with pytest.raises(InvalidInput, match=r"while signal never\(...\) is open"):
            await continue_as_new(1)
        task.cancel()
        await asyncio.wait([task])
        await continue_as_new(2)

    assert flow.run() == 2


def test_a_child_that_continues_as_new_gives_its_last_result_to_its_parent(shop):
    @shop.app.workflow
    async def child(left: int) -> str:
        await shop.work(str(left))
        return await continue_as_new(left - 1) if left else "done"

    async def body():
        return await child(3)

    assert shop.run(body) == "done"
    assert shop.log == ["start 3", "start 2", "start 1", "start 0"]


def test_a_cancelled_run_does_not_continue_as_new(shop):
    @shop.app.workflow
    async def flow() -> None:
        with contextlib.suppress(asyncio.CancelledError):
            await wait_for_signal("never")
        await continue_as_new()

    with flow.foreground() as run:
        reach(run, "waiting")
        run.cancel()
        with pytest.raises(RunCancelled):
            run.result(30)


def test_at_its_deadline_a_run_is_cancelled_with_its_clean_up_and_says_why(any_site):
    app, log = any_site.app(), []
    clean = app.step(lambda: log.append("cleaned"), name="clean")

    @app.workflow
    async def flow(wait: bool) -> None:
        try:
            if wait:
                await wait_for_signal("never")
        finally:
            await clean()

    late, early = flow.options(deadline=3600).submit(True), flow.options(deadline=3600).submit(False)
    with app.worker():
        reach(late, "waiting")
        early.result(30)
    unstarted = flow.options(deadline=3600).submit(True)
    any_site.ledger.skew += 3601
    with app.worker():
        for run in (late, unstarted, flow.options(deadline=0.05, delay=3600).submit(True)):
            with pytest.raises(RunCancelled, match="deadline"):
                run.result(30)
            assert "deadline" in run.status().detail
    assert (log, early.state, early.status().detail) == (["cleaned"] * 2, "succeeded", None)
    assert_sound(any_site)


def test_a_deadline_follows_skipped_time_and_outlasts_continue_as_new(site):
    app = site.app()

    @app.workflow
    async def flow(days: int) -> None:
        await asyncio.sleep(86400)
        await continue_as_new(days + 1)

    with Harness(app) as harness:
        run = harness.start(flow.options(deadline=3.5 * 86400), 0)
        with pytest.raises(RunCancelled):
            harness.finish(run)
        assert run.info().arguments == {"days": 3}
