"""The functions of `@app.around_step`, and running a step's code inside them."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Callable, Sequence
from types import CoroutineType
from typing import Any

from orchestrator.errors import InvalidInput
from orchestrator.tasks.attempt import Attempt
from orchestrator.values import signature_of


class StepHook:
    def __init__(self, fn: Callable[..., Any]) -> None:
        name = getattr(fn, "__name__", repr(fn))
        self.is_async = inspect.isasyncgenfunction(fn)
        if not self.is_async and not inspect.isgeneratorfunction(fn):
            raise InvalidInput(
                f"@app.around_step was given {name}, which is not a generator function",
                "Write `yield` once, where the step is to run, and leave out @contextmanager.",
            )
        try:
            signature_of(fn).bind(None)
        except TypeError:
            raise InvalidInput(f"{name} does not take the step's context", "Give it one parameter.") from None
        self.manager: Callable[[Attempt], Any] = (
            contextlib.asynccontextmanager(fn) if self.is_async else contextlib.contextmanager(fn)
        )


def surround(hooks: Sequence[StepHook], attempt: Attempt, call: Callable[[], Any]) -> Any:
    """A hook may replace an error with another. If it swallows one, that is raised again: there is no result."""
    if not hooks:
        attempt.is_not_applied = False
        return call()
    if hooks[0].is_async:
        return surround(hooks[1:], attempt, call)
    attempt.is_not_applied = True
    with hooks[0].manager(attempt):
        try:
            return surround(hooks[1:], attempt, call)
        except BaseException as error:
            swallowed = error
            raise
    raise swallowed


async def surround_async(hooks: Sequence[StepHook], attempt: Attempt, call: Callable[[], Any]) -> Any:
    """Does what `surround` does, for an `async def` step."""
    if not hooks:
        attempt.is_not_applied = False
        value = call()
        return await value if isinstance(value, CoroutineType) else value
    attempt.is_not_applied = True
    async with contextlib.AsyncExitStack() as stack:
        manager = hooks[0].manager(attempt)
        await stack.enter_async_context(manager) if hooks[0].is_async else stack.enter_context(manager)
        try:
            return await surround_async(hooks[1:], attempt, call)
        except BaseException as error:
            swallowed = error
            raise
    raise swallowed
