"""Whether a failed attempt is tried again, and when. Tenacity computes the wait; the ledger keeps the timer."""

from __future__ import annotations

import logging

from orchestrator.errors import Fail, FailedTry, NotApplied, Retry, seconds
from orchestrator.workflows.definitions import Definition

logger = logging.getLogger("orchestrator")


def retry_in(step: Definition, failures: int, error: BaseException) -> float | None:
    """Seconds until the next attempt, or None if this failure is final. `failures` counts the earlier ones."""
    if isinstance(error, FailedTry):
        return _wait(step, failures, error) if failures < error.retries else None
    if failures >= step.retries or isinstance(error, Fail):
        return None
    try:
        if isinstance(error, Retry | NotApplied):
            return _wait(step, failures, error) if error.after is None else error.after
        by_class = isinstance(step.retry_on, type | tuple)
        wanted = isinstance(error, step.retry_on) if by_class else step.retry_on(error)
        return _wait(step, failures, error) if wanted else None
    except Exception:
        logger.exception("the retry policy of %s raised, so its failure is final", step.name)
        return None


def _wait(step: Definition, failures: int, error: BaseException) -> float:
    if isinstance(step.wait, float):
        return step.wait
    import tenacity

    state = tenacity.RetryCallState(tenacity.Retrying(), step.fn, (), {})
    state.attempt_number = failures + 1
    state.set_exception((type(error), error, error.__traceback__))
    strategy = step.wait or tenacity.wait_exponential(0.5, max=60) + tenacity.wait_random(0, 0.5)
    return seconds(strategy(state), "the wait")
