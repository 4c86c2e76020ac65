"""What `Run.cancel` stops, what it waits for, and what clean-up runs."""

import asyncio
import threading

import pytest

from orchestrator import (
    Cancelled,
    Refused,
    RunCancelled,
    current_step,
    gather,
    sleep,
)
from tests.jobs import assert_sound, operation, outcomes, reach
from tests.support import until


def test_a_run_that_has_done_nothing_is_cancelled_at_once(any_site):
    app = any_site.app()

    @app.workflow
    async def flow() -> None: ...

    for run in (flow.submit(), app.step(lambda: 1, name="one").submit()):
        run.cancel()
        run.cancel()
        with pytest.raises(RunCancelled):
            run.result(0)
        with pytest.raises(Refused):
            run.resume()
    assert_sound(any_site)


def test_cancelling_waits_for_effects_then_unwinds_children_and_branches(any_site):
    app, log, release = any_site.app(), [], threading.Event()
    note = app.step(lambda text: log.append(text), name="note")
    pay = app.effect(lambda op: [log.append("paying"), release.wait(60), log.append("paid")], name="pay")

    @app.step
    def long() -> None:
        log.append("long")
        while True:
            current_step().check()
            release.wait(0.01)

    @app.workflow
    async def child() -> None:
        try:
            await sleep(3600)
        finally:
            await note("child cleaned")

    async def branch():
        try:
            await pay()
            await note("never")
        except Cancelled:
            await note("refunded")
            raise

    @app.workflow
    async def flow() -> None:
        try:
            await gather(branch(), long(), child(), note("never"), limit=3, return_exceptions=True)
        except Exception:
            await note("never")
        finally:
            await note("cleaned")

    with app.worker():
        run = flow.submit()
        until(lambda: len(log) == 2 and app.runs(name="child", state="waiting"))
        run.cancel()
        until(lambda: "child cleaned" in log)
        assert (run.state, "refunded" in log) == ("cancelling", False)
        release.set()
        reach(run, "cancelled")
    assert log[2:] == ["child cleaned", "paid", "refunded", "cleaned"]
    assert_sound(any_site)


@pytest.mark.parametrize("kind", ["thread", "coroutine"])
def test_a_step_that_never_checks_does_not_delay_a_cancellation(site, kind):
    app, release = site.app(), threading.Event()

    async def forever():
        await asyncio.sleep(600)

    stubborn = app.step(forever if kind == "coroutine" else lambda: release.wait(150), name="stubborn")
    with app.worker(threads=1):
        run = stubborn.submit()
        reach(run, "running")
        run.cancel()
        reach(run, "cancelled")
        assert app.runs(state="cancelled") == [run]
    release.set()
    assert outcomes(run) == ["cancelled"]


def test_an_uncertain_operation_blocks_a_cancellation_and_stays_uncertain_after_force(any_site):
    app, cleaned = any_site.app(), []
    pay = app.effect(lambda op: 1 / 0, name="pay")
    clean = app.step(lambda: cleaned.append(1), name="clean")

    @app.workflow
    async def flow() -> None:
        try:
            await pay()
        finally:
            await clean()

    with app.worker():
        run = flow.submit()
        reach(run, "blocked")
        run.cancel()
        assert run.state == "blocked"
        run.cancel(force=True)
        assert (run.state, operation(run).state) == ("cancelled", "uncertain")
        assert_sound(any_site)
        app.resolve(operation(run).id, applied=True)
    assert (run.state, operation(run).state, cleaned) == ("cancelled", "confirmed", [])
    assert_sound(any_site)
