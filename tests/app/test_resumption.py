"""What `Run.resume` tries again, and what it leaves alone."""

import pytest

from orchestrator import (
    Fail,
    Refused,
    RunFailed,
    StepFailed,
    gather,
    wait_for_signal,
)
from tests.jobs import assert_sound, outcomes, reach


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


def test_resume_runs_code_that_was_fixed_after_the_failure(any_site):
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
