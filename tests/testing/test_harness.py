import threading
from datetime import timedelta

import pytest

from orchestrator import (
    Absent,
    App,
    InvalidInput,
    Operation,
    RunBlocked,
    RunFailed,
    gather,
    now,
    sleep,
    wait_for_signal,
)
from orchestrator.testing import Harness, Stalled

app = App("trials")
DAY = timedelta(days=1)


@app.step(retries=2, wait=3600)
def price(plan: str, seats: int = 1) -> int:
    raise ConnectionError("the real service")


@app.effect(retries=1, settle=DAY)
def charge(op: Operation, cents: int) -> str:
    raise AssertionError("the real effect")


@charge.reconciler
def find_charge(op: Operation, cents: int):
    raise AssertionError("the real reconciler")


@app.step(rate=(1, DAY))
def remind(number: int) -> int:
    return number


@app.workflow
async def free_trial(plan: str) -> str:
    await sleep(20 * DAY)
    await sleep(10 * DAY)
    try:
        await wait_for_signal("card", timeout=7 * DAY)
    except TimeoutError:
        return "lapsed"
    return await charge(await price(plan))


@app.workflow
async def reminders() -> int:
    began = await now()
    await gather(*(remind(number) for number in range(4)))
    return ((await now()) - began).days


@app.workflow
async def approved() -> str:
    await wait_for_signal("approval")
    return await free_trial("team")


@pytest.fixture
def harness():
    with Harness(app) as made:
        yield made


def test_skipped_time_passes_each_timer_in_turn_and_no_more(harness):
    run = harness.start(free_trial, "team")
    harness.skip(36.9 * DAY)
    assert run.state == "waiting"
    harness.skip(0.2 * DAY)
    assert run.result(timeout=0) == "lapsed"


def test_replaced_steps_get_the_arguments_and_a_signal_moves_the_run_on(harness):
    priced = harness.replace(price, returns=900)
    charged = harness.replace(charge, lambda op, amount: f"paid {amount}")
    run = harness.start(free_trial, "team")
    harness.skip(31 * DAY)
    harness.signal(run, "card")
    assert run.result(timeout=0) == "paid 900"
    assert (priced, charged) == ([{"plan": "team", "seats": 1}], [{"cents": 900}])


def test_retries_and_rate_limits_take_no_real_time(harness):
    run = harness.start(price, "team")
    with pytest.raises(RunFailed, match="the real service"):
        harness.finish(run)
    assert len(run.info().steps[0].attempts) == 3
    assert harness.run(reminders) == 3


def test_a_replacement_is_held_to_the_steps_types(harness):
    harness.replace(price, returns="a lot")
    with pytest.raises(RunFailed, match="the result of price"):
        harness.run(price, "team")


def test_a_replaced_effect_never_reaches_its_real_reconciler(harness):
    async def time_out(op, cents):
        raise TimeoutError

    harness.replace(charge, time_out)
    with pytest.raises(RunBlocked, match="no reconciler"):
        harness.run(charge, 1)
    calls = harness.replace(charge, time_out, reconciler=lambda op, cents: Absent())
    with pytest.raises(RunFailed, match="TimeoutError"):
        harness.run(charge, 2)
    assert calls == [{"cents": 2}] * 2


def test_a_run_that_waits_for_ever_says_so_and_a_child_can_be_replaced(harness):
    harness.replace(free_trial, returns="skipped")
    run = harness.start(approved)
    with pytest.raises(Stalled, match="approval"):
        harness.finish(run)
    run.signal("approval")
    assert harness.finish(run) == "skipped"


def test_a_step_that_hangs_ends_the_test():
    freed = threading.Event()
    with Harness(app, timeout=0.1) as harness:
        harness.replace(remind, lambda number: freed.wait() and number)
        with pytest.raises(Stalled, match="real time"):
            harness.run(remind, 1)
        freed.set()


def test_the_real_ledger_is_untouched_and_everything_is_put_back(tmp_path, monkeypatch):
    monkeypatch.setenv("ORCHESTRATOR_HOME", str(tmp_path / "real"))
    monkeypatch.setenv("ORCHESTRATOR_DATABASE", str(tmp_path / "real.db"))
    with Harness(app) as harness:
        harness.replace(price, returns=7)
        assert (harness.run(price, "a"), price.run("a")) == (7, 7)
        with pytest.raises(InvalidInput, match="not a job of trials"):
            harness.replace(App("other").step(lambda: None, name="stranger"))
    assert list(tmp_path.iterdir()) == []
    assert app.runs() == []
    with pytest.raises(ConnectionError):
        price.fn("a")
    with pytest.raises(InvalidInput, match="not open"):
        harness.skip(1)
