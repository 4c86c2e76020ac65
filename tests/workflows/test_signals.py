"""How signals reach a workflow: in order, once, and also when they are corrected or sent while no worker is up."""

import pytest

from orchestrator import gather, wait_for_signal
from tests.jobs import reach
from tests.support import until


def test_a_signal_that_was_set_aside_can_be_sent_again_with_its_key_and_a_duplicate_says_so(any_site):
    app = any_site.app()

    @app.workflow
    async def approve() -> list[int]:
        return [await wait_for_signal("amount", type=int), await wait_for_signal("last", type=int)]

    with app.worker():
        run = approve.submit()
        assert run.signal("amount", "seven", key="form-1") is True
        until(lambda: [signal.state for signal in run.info().signals] == ["set_aside"])
        assert run.signal("amount", 7, key="form-1") is True
        assert run.signal("amount", 8, key="form-1") is False
        said = any_site.cli("signal", run.id, "amount", "9", "--key", "form-1").stderr
        assert any_site.json("signal", run.id, "last", "0")["duplicate"] is False
        assert run.result(60) == [7, 0]
    assert "duplicate" in said


def test_signals_arrive_in_order_when_an_earlier_wait_timed_out_with_no_worker_up(any_site):
    app = any_site.app()

    async def listen(timeout):
        try:
            return await wait_for_signal("s", timeout)
        except TimeoutError:
            return "timeout"

    @app.workflow
    async def three() -> list[str]:
        return [*await gather(listen(100), listen(None)), await listen(None)]

    with app.worker():
        reach(run := three.submit(), "waiting")
    any_site.ledger.skew = 200
    run.signal("s", "first"), run.signal("s", "second")
    with app.worker():
        assert run.result(60) == ["timeout", "first", "second"]


def test_timers_and_signals_are_served_while_another_branch_goes_from_step_to_step(any_site):
    app = any_site.app()
    count = app.step(lambda number: number + 1, name="count")

    @app.workflow
    async def busy() -> list[str]:
        heard = []

        async def listen():
            for name, timeout in (("never", 0.05), ("stop", None)):
                try:
                    heard.append(await wait_for_signal(name, timeout))
                except TimeoutError:
                    heard.append("timeout")

        async def work(number=0):
            while len(heard) < 2:
                number = await count(number)

        await gather(work(), listen(), *(wait_for_signal(f"other {number}") for number in range(12)))
        return heard

    with app.worker():
        run = busy.submit()
        until(lambda: len(run.info().steps) > 20)
        for name in ("stop", *(f"other {number}" for number in range(12))):
            run.signal(name, name)
        assert run.result(60) == ["timeout", "stop"]


def test_signals_are_kept_ordered_delivered_once_and_set_aside_if_of_another_type(any_site):
    app = any_site.app()

    @app.workflow
    async def flow() -> list[int]:
        return [await wait_for_signal("n", type=int) for _ in range(3)]

    run = flow.submit()
    run.signal("n", 1, key="first")
    run.signal("n", 9, key="first")
    run.signal("n", "not a number")
    run.signal("n", 2)
    with app.worker():
        with pytest.raises(TimeoutError):
            run.result(0.05)
        run.signal("n", 3)
        assert run.result(60) == [1, 2, 3]
    assert [each.state for each in run.info().signals] == ["delivered", "set_aside", "delivered", "delivered"]
    run.signal("n", 1, key="first")  # a sender's retry is still no error
    with pytest.raises(Exception, match="has ended"):
        run.signal("n", 4)


@pytest.mark.parametrize(("sent_after", "result"), [(10, "in time"), (200, "timed out")])
def test_a_timeout_depends_on_when_the_signal_was_sent_not_on_when_a_worker_saw_it(any_site, sent_after, result):
    app = any_site.app()

    @app.workflow
    async def flow() -> str:
        try:
            return await wait_for_signal("go", 100)
        except TimeoutError:
            return "timed out"

    run = flow.submit()
    with app.worker():
        reach(run, "waiting")
    assert run.status().waiting_for == "signal go"
    any_site.ledger.skew = sent_after
    run.signal("go", "in time")
    any_site.ledger.skew = 300
    with app.worker():
        assert run.result(60) == result
