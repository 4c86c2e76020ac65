"""Which errors are retried and after how long, with plain options and with tenacity's predicates and strategies."""

import pytest
import tenacity

from orchestrator import Fail, InvalidInput, Retry, RunFailed, current_step
from orchestrator.tasks.retries import retry_in
from tests.jobs import outcomes
from tests.support import until


def failing(app, errors, **options):
    @app.step(wait=0, **options)
    def flaky() -> int:
        if errors:
            raise errors.pop(0)
        return current_step().attempt

    return flaky


def test_a_step_is_tried_until_its_retries_are_spent(any_site):
    assert failing(any_site.app(), [OSError(), Retry(0.01)], retries=2).run() == 3
    with pytest.raises(RunFailed, match="OSError: third") as failure:
        failing(any_site.app(), [OSError(), Retry(), OSError("third")], retries=2).run()
    assert failure.value.type == "OSError"


@pytest.mark.parametrize(
    ("error", "retry_on", "attempts"),
    [
        (Fail("declined"), Exception, 1),
        (KeyError(), OSError, 1),
        (KeyError(), (OSError, KeyError), 2),
        (KeyError("soft"), lambda error: "soft" in str(error), 2),
        (KeyError("hard"), lambda error: "soft" in str(error), 1),
        (KeyError(), lambda error: 1 / 0, 1),
        (Retry(), OSError, 2),
    ],
)
def test_an_error_is_retried_only_if_retry_on_accepts_it_or_it_is_a_retry(site, error, retry_on, attempts):
    with failing(site.app(), [error], retries=5, retry_on=retry_on).foreground() as run:
        until(lambda: run.status().ended_at)
    assert len(outcomes(run)) == attempts


def test_tenacity_computes_the_wait(site):
    step = site.app().step(lambda: 0, name="s", retries=9, wait=tenacity.wait_incrementing(10, 5))._definition
    assert [retry_in(step, failures, OSError()) for failures in (0, 2, 9)] == [10, 20, None]
    assert retry_in(step, 0, Retry(after=77)) == 77
    step.wait = None
    assert 0.5 <= retry_in(step, 0, OSError()) <= 1 < 8 <= retry_in(step, 4, OSError()) <= 8.5


def flaky(pause: float) -> int:
    if current_step().attempt < 3:
        raise ConnectionError("blip")
    return current_step().attempt


@pytest.mark.parametrize(
    "options",
    [
        {"retry_on": tenacity.retry_if_exception_type(ConnectionError)},
        {"retry_on": tenacity.retry_if_exception_type(KeyError) | tenacity.retry_if_exception_message(match="bl")},
        {"retry_on": [KeyError, tenacity.retry_if_not_exception_type(ValueError)]},
        {"retry_on": tenacity.retry_if_exception_type},
        {"wait": tenacity.wait_none},
        {"wait": lambda state: state.args[0]},
        {"wait": lambda state: state.kwargs["pause"]},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_tenacity_predicate_or_strategy_retries(site, options):
    assert site.app().step(flaky, **{"retries": 5, "wait": 0, **options}).run(0.0) == 3


def test_a_tenacity_predicate_can_decline(site):
    with pytest.raises(RunFailed, match="blip"):
        site.app().step(flaky, retries=5, retry_on=tenacity.retry_if_exception_type(KeyError)).run(0.0)


@pytest.mark.parametrize("options", [{"wait": tenacity.wait_fixed}, {"retry_on": tenacity.retry_if_result(bool)}])
def test_a_policy_that_could_never_work_is_refused_when_the_step_is_defined(site, options):
    with pytest.raises(InvalidInput, match=next(iter(options))):
        site.app().step(flaky, **options)


def test_a_wait_strategy_sees_the_time_since_the_first_attempt(any_site):
    app, seen = any_site.app(), []

    def wait(state):
        seen.append((state.attempt_number, state.seconds_since_start // 1000, state.idle_for // 1000))
        any_site.ledger.skew += 1000  # so the attempt that has just failed took this long
        return 0

    def broken() -> None:
        raise OSError

    step = app.step(broken, retries=3, wait=wait)
    with app.worker(lease=1e9), pytest.raises(RunFailed):
        step.submit().result(60)
    assert seen == [(1, 0, 0), (2, 1, 0), (3, 2, 0)]
