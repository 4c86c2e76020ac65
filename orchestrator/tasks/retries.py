"""Whether a failed attempt is tried again, and when. Tenacity computes the wait; the ledger keeps the timer."""

from __future__ import annotations

import contextlib
import functools
import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from orchestrator.errors import Fail, NotApplied, Retry, seconds
from orchestrator.ledger import attempts
from orchestrator.ledger.attempts import Tries
from orchestrator.ledger.history import Read
from orchestrator.ledger.tasks import Claim
from orchestrator.workflows.definitions import Definition, is_tenacity_predicate

if TYPE_CHECKING:
    from tenacity import RetryCallState

logger = logging.getLogger("orchestrator")


class Past(NamedTuple):
    """What a user's tenacity strategy may ask about the call."""

    arguments: str = "{}"
    tries: Callable[[], Tries] = lambda: Tries(0.0, 0.0)


def past_of(claim: Claim, read: Read) -> Past:
    return Past(claim.arguments, lambda: read(lambda tx: attempts.tries(tx, claim)))


def retry_in(step: Definition, failures: int, error: BaseException, past: Past = Past()) -> float | None:  # noqa: B008
    """Returns the seconds until the next attempt, or None for no retry. `failures` counts the earlier ones."""
    retries = step.retries_after_fail(error) if isinstance(error, Fail) else step.retries
    if failures >= retries:
        return None
    if isinstance(error, Retry | NotApplied) and error.after is not None:
        return error.after
    state = functools.cache(lambda: _state(step, failures, error, past))
    try:
        if not isinstance(error, Retry | NotApplied) and not _is_wanted(step.retry_on, error, state):
            return None
        return _wait(step, state)
    except Exception:
        logger.exception("the retry policy of %s raised, so its failure is final", step.name)
        return None


def _is_wanted(retry_on: Any, error: BaseException, state: Callable[[], RetryCallState]) -> bool:
    if isinstance(retry_on, tuple):
        return any(_is_wanted(each, error, state) for each in retry_on)
    if isinstance(retry_on, type):
        return isinstance(error, retry_on)
    return bool(retry_on(state() if is_tenacity_predicate(retry_on) else error))


def _wait(step: Definition, state: Callable[[], RetryCallState]) -> float:
    if isinstance(step.wait, float):
        return step.wait
    import tenacity

    strategy = step.wait or tenacity.wait_exponential(0.5, max=60) + tenacity.wait_random(0, 0.5)
    return seconds(strategy(state()), "the wait")


def _state(step: Definition, failures: int, error: BaseException, past: Past) -> RetryCallState:
    """Builds the state that tenacity's own loop would have, although several processes may have made the attempts."""
    import tenacity

    state = tenacity.RetryCallState(tenacity.Retrying(), step.fn, (), {})
    state.attempt_number = failures + 1
    state.set_exception((type(error), error, error.__traceback__))
    if callable(step.wait) or not isinstance(step.retry_on, type):  # the default strategies need none of this
        with contextlib.suppress(Exception):
            args, state.kwargs = step.signature.load(past.arguments, drop_parameters=True)
            # The ledger keeps arguments by name, so a strategy finds them both ways.
            state.args = args or tuple(state.kwargs[name] for name in step.signature.parameters if name in state.kwargs)
        elapsed, state.idle_for = past.tries()
        state.start_time = (state.outcome_timestamp or state.start_time) - elapsed
    return state
