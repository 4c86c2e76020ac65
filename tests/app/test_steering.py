"""Cancelling and resuming."""

import asyncio
import threading

import pytest

from orchestrator import (
    Cancelled,
    Fail,
    Refused,
    RunCancelled,
    RunFailed,
    StepFailed,
    current_step,
    gather,
    sleep,
    wait_for_signal,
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
def test_a_step_that_never_checks_does_not_hold_up_a_cancellation(site, kind):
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


def test_an_uncertain_operation_blocks_a_cancellation_and_stays_declared_after_force(any_site):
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


@pytest.mark.parametrize("as_children", [False, True])
def test_resume_tries_only_the_failures(any_site, as_children):
    app, ran, broken = any_site.app(), [], {1, 2, 5}

    @app.effect
    def fetch(op, n):
        ran.append(n)
        if n in broken:
            raise Fail(f"no {n}")
        return n

    save = app.effect(lambda op, n: n * 10, name="save")

    async def both(n):
        return await save(await fetch(n))

    each = app.workflow(both) if as_children else both

    @app.workflow
    async def flow() -> list[int]:
        return list(await gather(*map(each, range(8)), limit=2, keep_going=True))

    with app.worker():
        run = flow.submit()
        with pytest.raises(RunFailed):
            run.result(60)
        assert sorted(ran) == list(range(8))
        broken.clear(), ran.clear()
        run.resume()
        assert run.result(60) == list(range(0, 80, 10))
    assert sorted(ran) == [1, 2, 5]
    assert_sound(any_site)


def test_resume_after_a_refund_needs_force_and_leaves_handled_failures_alone(any_site):
    app, log, broken = any_site.app(), [], {"ship", "discount"}

    @app.effect
    def act(op, what):
        if what in broken:
            raise Fail(what)
        log.append(what)

    @app.workflow
    async def order() -> None:
        try:
            await act("discount")
        except StepFailed:
            await act("charge")
        try:
            await act("ship")
        except StepFailed as error:
            await act("refund")
            raise RuntimeError("gave up") from error
        await act("thank")

    with app.worker():
        run = order.submit()
        reach(run, "failed")
        broken.clear()
        with pytest.raises(Refused, match="--force"):
            run.resume()
        assert run.state == "failed"
        run.resume(force=True)
        run.result(60)
    assert log == ["charge", "refund", "ship", "thank"]
    assert_sound(any_site)


def test_resume_follows_code_that_was_mended(any_site):
    def deploy(divisor):
        app = any_site.app()
        divide = app.step(lambda by: 10 // by, name="divide")

        @app.workflow
        async def flow() -> int:
            return await divide(divisor)

        return app, flow

    with deploy(0)[1].foreground() as run:
        reach(run, "failed")
    run.resume()
    with deploy(2)[0].worker():
        assert run.result(60) == 5
    assert outcomes(run) == ["failed"]
    assert_sound(any_site)


def test_resume_waits_again_for_a_signal_whose_timeout_failed_the_run(any_site):
    app = any_site.app()

    @app.workflow
    async def flow() -> str:
        return await wait_for_signal("go", 1000)

    with app.worker():
        run = flow.submit()
        reach(run, "waiting")
        any_site.ledger.skew = 1001
        reach(run, "failed")
        run.resume()
        run.signal("go", "late")
        assert run.result(60) == "late"
    assert_sound(any_site)
