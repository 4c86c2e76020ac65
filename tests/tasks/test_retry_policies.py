"""Tenacity's predicates and strategies, as people bring them from their own retry loops."""

import pytest
import tenacity

from orchestrator import InvalidInput, RunFailed, current_step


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

    def failing() -> None:
        raise OSError

    step = app.step(failing, retries=3, wait=wait)
    with app.worker(lease=1e9), pytest.raises(RunFailed):
        step.submit().result(60)
    assert seen == [(1, 0, 0), (2, 1, 0), (3, 2, 0)]
