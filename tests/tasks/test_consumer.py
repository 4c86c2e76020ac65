import threading

import pytest
from huey import signals
from huey.exceptions import RetryTask

from orchestrator import Found, Hold, RunFailed
from orchestrator.huey import huey
from tests.support import until


@pytest.fixture
def heard():
    heard = []

    @huey.signal()
    def listen(signal, task, error=None):
        heard.append((task.name, signal, error))

    yield heard
    huey.disconnect_signal(listen)


def signals_of(heard, name):
    return [signal for task, signal, _ in heard if task == name]


def test_hueys_signals_name_each_step_and_say_how_it_ended(site, heard, caplog):
    app, faults = site.app(), [KeyError("once")]

    @app.step(retries=1, wait=0)
    def fetch():
        if faults:
            raise faults.pop()

    @app.effect
    def charge(op) -> int:
        raise ConnectionError

    charge.reconciler(lambda op: Found(1))

    @app.workflow
    async def order():
        await fetch()
        return await charge()

    assert order.run() == 1
    assert signals_of(heard, "fetch") == ["executing", "error", "executing", "complete"]
    assert signals_of(heard, "charge") == ["executing", "error"]
    assert signals_of(heard, "charge.reconcile") == ["executing", "complete"]
    assert signals.SIGNAL_COMPLETE in signals_of(heard, "order.advance")
    assert [type(error) for _, _, error in heard if error] == [KeyError, ConnectionError]
    assert not caplog.records


def test_a_step_that_times_out_or_is_held_is_not_reported_to_huey_as_complete(site, heard):
    app, release = site.app(), threading.Event()
    slow = app.step(lambda: release.wait(60), name="slow", timeout=0.05)

    @app.step
    def ask():
        raise Hold("ask a person")

    with app.worker():
        ask.submit()
        with pytest.raises(RunFailed, match="timeout"):
            slow.submit().result(60)
        release.set()
        until(lambda: len(heard) == 4)
    assert signals_of(heard, "slow") == ["executing", signals.SIGNAL_TIMEOUT]
    assert signals_of(heard, "ask") == ["executing", signals.SIGNAL_CANCELED]


def test_a_step_that_raises_one_of_hueys_exceptions_fails_like_any_other(site, heard, caplog):
    @site.app().step
    def borrowed():
        raise RetryTask

    with pytest.raises(RunFailed, match="RetryTask"):
        borrowed.run()
    assert signals_of(heard, "borrowed") == ["executing", "error"]
    assert not caplog.records
