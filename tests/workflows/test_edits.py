"""A run waits for a signal while its code is edited. Then it either continues, or is blocked with a reason."""

import itertools
import threading

import pytest

from orchestrator import Refused, RunBlocked, gather
from orchestrator.ledger import claims
from tests.jobs import reach
from tests.support import until
from tests.workflows.deployments import pause


def test_calls_that_change_places_each_keep_their_own_result(code):
    async def old(c):
        await c.read("a"), await c.read("b"), await pause()

    async def new(c):
        return [await c.read("b"), await c.read("a"), await pause()]

    code.start(old)
    assert code.finish(new) == ["b:2", "a:1", None]
    assert code.ran == ["read a", "read b"]


def test_a_step_may_be_added_or_removed(code):
    async def old(c):
        await c.read("a"), await c.pay("x"), await pause()

    async def new(c):
        return [await c.log("new"), await c.pay("x"), await pause()]

    code.start(old)
    assert code.finish(new) == ["new:3", "x:2", None]


def test_a_label_lets_arguments_change(code):
    async def old(c):
        await c.pay("9:00").named("rent\n\udce9"), await pause()

    async def new(c):
        return await c.pay("9:05").named("rent\n\udce9")

    code.start(old)
    assert code.finish(new) == "9:00:1"


def test_a_result_from_before_an_effect_is_never_given_to_a_call_after_it(code):
    async def old(c):
        await c.read(), await c.pay(), await pause()

    async def new(c):
        await c.pay(), await pause()
        return await c.read()

    code.start(old)
    with pytest.raises(RunBlocked, match="after a different effect"):
        code.finish(new)
    code.run.resume(treat_as="new")
    assert code.finish() == ":3"


@pytest.mark.parametrize(("treat_as", "payments"), [("same", 1), ("new", 2)])
def test_an_argument_that_differs_at_every_replay_blocks_until_a_person_answers(code, treat_as, payments):
    clock = itertools.count()

    async def flow(c):
        await c.pay(f"at {next(clock)}"), await c.read(), await pause()

    code.start(flow)
    with pytest.raises(
        RunBlocked, match=r'calls pay\(text="at [12]"\), where the ledger has pay\(text="at 0"\)'
    ) as stop:
        code.finish()
    assert stop.value.reason == "history_mismatch"
    assert code.ran == ["pay at 0", "read "]
    code.run.resume(treat_as=treat_as)
    if treat_as == "new":  # the read now follows a different payment, so it is a mismatch too
        with pytest.raises(RunBlocked):
            code.finish()
    else:
        code.finish()
    assert sum(line.startswith("pay") for line in code.ran) == payments


def test_a_worker_that_claims_a_mismatched_run_during_the_idle_check_is_not_idle(code, monkeypatch):
    async def old(c):
        await c.pay("x"), await pause()

    async def new(c):
        await c.pay("y"), await pause()

    code.start(old)
    with pytest.raises(RunBlocked):
        code.finish(new)
    code.deploy(old)
    worker, mismatches, seen = code.app._binding.worker(4, [], 30), claims.mismatches, []

    def claimed_just_after_the_check(tx, claimer):
        if threading.current_thread() is not threading.main_thread():
            return mismatches(tx, claimer) if seen else []
        seen.extend(mismatches(tx, claimer))
        until(lambda: code.run.state != "blocked")
        return seen

    monkeypatch.setattr(claims, "mismatches", claimed_just_after_the_check)
    worker.start()
    try:
        answers = []
        until(lambda: answers.append(worker.is_idle()) or seen)
        assert not any(answers)
    finally:
        worker.stop()


def test_a_rollback_clears_a_mismatch_by_itself(code):
    async def old(c):
        return [await c.pay("x"), await pause()]

    async def new(c):
        await c.mail("x"), await pause()

    code.start(old)
    with pytest.raises(RunBlocked):
        code.finish(new)
    assert code.finish(old) == ["x:1", None]
    assert code.ran == ["pay x"]


def queue_a_payment(code):
    async def old(c):
        return await c.pay("x")

    code.deploy(old)
    code.run = code.flow.submit()
    with code.app.worker(queues=["default"]):
        until(lambda: code.run.info().steps)


def test_a_queued_effect_that_the_code_no_longer_calls_does_not_run(code):
    async def new(c):
        return await c.log("instead")

    queue_a_payment(code)
    with pytest.raises(RunBlocked, match="no longer calls it"):
        code.finish(new)
    with pytest.raises(Refused):
        code.run.resume(treat_as="same")
    code.run.resume(treat_as="new")
    assert code.finish() == "instead:1"
    assert code.ran == ["log instead"]


def test_a_queued_effect_waits_for_a_step_that_was_added_before_it(code):
    async def new(c):
        return [await c.log("first"), await c.pay("x")]

    queue_a_payment(code)
    assert code.finish(new) == ["first:1", "x:2"]


def test_branches_keep_their_results_when_arguments_of_gather_are_swapped(code):
    async def branch(c, text):
        return await c.read(await c.pay(text))

    async def old(c):
        await gather(branch(c, "a"), branch(c, "b"), limit=1), await pause()

    async def new(c):
        return list(await gather(branch(c, "b"), branch(c, "a")))

    code.start(old)
    assert code.finish(new) == ["b:3:4", "a:1:2"]


def test_a_result_that_no_longer_fits_its_type_blocks_instead_of_raising_in_the_workflow(site):
    def deploy(annotation):
        app = site.app()

        @app.step
        def read() -> annotation:
            return "text"

        @app.workflow
        async def flow() -> None:
            await read(), await pause()

        return app, flow

    app, flow = deploy(str)
    run = flow.submit()
    with app.worker():
        reach(run, "waiting")
    run.signal("go")
    with deploy(int)[0].worker(), pytest.raises(RunBlocked, match="does not fit the code"):
        run.result(60)
