"""What a step's code can see and do: `current_step()`, `current_run()` and its operation."""

from __future__ import annotations

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar, overload

from orchestrator.errors import InvalidInput
from orchestrator.workflows import calls

T = TypeVar("T")


@dataclass(frozen=True)
class Operation:
    """One call of an effect. `key` is the same on its every attempt, and safe in a file name, a header or a URL."""

    key: str


@dataclass(frozen=True)
class CurrentRun:
    """What `current_run` returns."""

    id: str


class StepContext:
    """The running attempt. Outside one, as when a test calls `x.fn`, every method does nothing."""

    name: str = ""  # of the step or effect
    attempt: int = 1

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        """Reports progress. It is cheap to call often. Raises `StepStopped` when the step must stop."""

    def save(self, state: Any) -> None:
        """Keeps `state` for later attempts, durably by the time it returns. It may raise `StepStopped` too."""

    @overload
    def restore(self, type: type[T]) -> T | None: ...
    @overload
    def restore(self, type: Any = ...) -> Any: ...
    def restore(self, type: Any = Any) -> Any:
        """Returns the last saved state as a `type`, or None."""
        return None

    async def save_async(self, state: Any) -> None:
        """Does what `save` does, without blocking the event loop."""

    @overload
    async def restore_async(self, type: type[T]) -> T | None: ...
    @overload
    async def restore_async(self, type: Any = ...) -> Any: ...
    async def restore_async(self, type: Any = Any) -> Any:
        """Does what `restore` does, without blocking the event loop."""
        return None

    def publish(self, name: str, value: Any) -> None:
        """Adds an event to the run, durably by the time it returns. An attempt that is repeated publishes again."""

    async def publish_async(self, name: str, value: Any) -> None:
        """Does what `publish` does, without blocking the event loop."""

    def check(self) -> None:
        """Raises `StepStopped` when the step must stop."""


step: ContextVar[StepContext] = ContextVar("orchestrator_step", default=StepContext())  # noqa: B039
run_id: ContextVar[str | None] = ContextVar("orchestrator_run", default=None)
# In a reconciler: the run's number and the position of the call that it is asked about.
asked_call: ContextVar[tuple[int, int]] = ContextVar("orchestrator_asked_call")


def current_step() -> StepContext:
    """Returns the attempt that this code is running in."""
    if calls.scope.get() is not None:
        raise InvalidInput("current_step() was called in a workflow", "Call it in a step.")
    return step.get()


def current_run() -> CurrentRun:
    """Returns the run that this workflow, step or reconciler belongs to."""
    scope = calls.scope.get()
    id = run_id.get() if scope is None else scope.run_id
    if id is None:
        raise InvalidInput("current_run() was called outside a run", "Start the code with .run or .submit.")
    return CurrentRun(id)
