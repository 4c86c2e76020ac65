"""Which failures of an agent's steps are tried again, and how they reach the workflow as pydantic-ai's own errors."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator

import tenacity
from pydantic_ai import exceptions
from pydantic_ai.durable_exec import is_non_retryable, model_error_retry_after
from pydantic_ai.durable_exec._model_error_codec import decode_model_error, encode_model_error

from orchestrator import StepFailed
from orchestrator.extension import StepOptions

_LONGEST_WAIT = 3600.0
_BACKOFF = tenacity.wait_exponential(1, max=60) + tenacity.wait_random(0, 1)
_TRANSIENT = (
    exceptions.ModelConnectionError,
    exceptions.ModelRateLimitError,
    exceptions.ModelRequestTimeout,
    exceptions.ModelServerError,
    exceptions.ModelUnavailableError,
    TimeoutError,  # the step's own `timeout`
)
_MADE_FROM_A_MESSAGE = {
    each.__name__: each
    for each in (exceptions.UserError, exceptions.UnexpectedModelBehavior, exceptions.UsageLimitExceeded)
}
_NOTE = "\nThe provider's error in full: "


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, exceptions.FallbackExceptionGroup):
        return any(map(_is_transient, error.exceptions))
    return isinstance(error, _TRANSIENT)


def _wait(state: tenacity.RetryCallState) -> float:
    error = None if state.outcome is None else state.outcome.exception()
    asked = None if error is None else model_error_retry_after(error, maximum=_LONGEST_WAIT)
    return _BACKOFF(state) if asked is None else asked


MODEL_POLICY: StepOptions = {"retries": 5, "retry_on": _is_transient, "wait": _wait}
TOOL_POLICY: StepOptions = {"retry_on": lambda error: not is_non_retryable(error)}


@contextlib.contextmanager
def described() -> Iterator[None]:
    """In a step, adds a provider's error to its own traceback as JSON.

    The step must fail, so that `resume` tries it again, and a failure keeps only a type, a message and a traceback.
    """
    try:
        yield
    except exceptions.ModelAPIError as error:
        if (encoded := encode_model_error(error)) is not None:
            error.add_note(_NOTE.lstrip() + json.dumps(encoded))
        raise


@contextlib.contextmanager
def restored() -> Iterator[None]:
    """In a workflow, raises the error that pydantic-ai's fallbacks and hooks expect, in place of `StepFailed`."""
    try:
        yield
    except StepFailed as failure:
        _, has_note, encoded = failure.traceback.rpartition(_NOTE)
        # An error that was raised while a provider's error was handled has that note in the middle of its traceback.
        if has_note and "\n" not in encoded.rstrip() and (error := decode_model_error(json.loads(encoded))):
            raise error from failure
        if failure.type in _MADE_FROM_A_MESSAGE:
            raise _MADE_FROM_A_MESSAGE[failure.type](failure.message) from failure
        raise
