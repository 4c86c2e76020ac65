"""The futures and tasks of a workflow's event loop. A task is only a handle: the runner steps its branch."""

from __future__ import annotations

import asyncio
import contextvars
from collections.abc import Generator
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from orchestrator.workflows.branches import Branch
    from orchestrator.workflows.calls import Call


class TaskLoop(Protocol):
    def next_number(self) -> int: ...
    def request_cancel(self, task: Task) -> None: ...
    def observe(self, branch: Branch, reads_result: bool) -> None: ...


class Future(asyncio.Future[Any]):
    """It is hashed by its number and not by its address, so a set of futures has the same order on every replay."""

    # If `asyncio.sleep` made the future: the call that is awaited in its place, and the result to give.
    sleep: tuple[Call[None], Any] | None = None

    def __init__(self, loop: Any) -> None:
        self.number: int = loop.next_number()
        super().__init__(loop=loop)

    def __hash__(self) -> int:
        return self.number


class Task(Future):
    """Has the methods of `asyncio.Task`. A cancellation is only noted here, and the runner delivers it."""

    # anyio reads these two, so they have the names and the meanings that they have in asyncio.
    _must_cancel = False  # a cancellation is yet to be delivered
    _fut_waiter: asyncio.Future[Any] | None = None

    has_passed_cancellation_on = False  # to the future that it awaits
    _requests = 0
    _is_scoped = False  # only a cancel scope of anyio's has asked
    cancel_message: Any = None
    _name: str | None = None
    _cancellation: asyncio.CancelledError | None = None

    def __init__(self, loop: TaskLoop, branch: Branch) -> None:
        super().__init__(loop)
        self.branch = branch
        self._task_loop = loop

    @property  # type: ignore[misc]
    def __class__(self) -> type[Any]:
        """Libraries tell a task from other values with `isinstance`. A real subclass would step its own coroutine."""
        return asyncio.Task

    def __repr__(self) -> str:
        return f"<workflow task {self.get_name()}>"

    def get_coro(self) -> Any:
        return self.branch.coroutine

    def get_context(self) -> contextvars.Context:
        return self.branch.context

    def get_name(self) -> str:
        return self._name or f"Task-{self.branch.path or 'main'}"

    def set_name(self, name: object) -> None:
        self._name = str(name)

    def cancel(self, msg: Any = None) -> bool:
        if self.done():
            return False
        self._requests += 1
        # Requests that come while a call is stopping become one error. anyio knows its own by the first one's message.
        self._is_scoped = not self._must_cancel and str(msg).startswith("Cancelled via cancel scope")
        self._must_cancel, self.cancel_message = True, self.cancel_message if self._must_cancel else msg
        self._task_loop.request_cancel(self)
        return True

    def cancelling(self) -> int:
        return self._requests

    def uncancel(self) -> int:
        self._requests = max(self._requests - 1, 0)
        if not self._requests:
            self._must_cancel = False
        return self._requests

    def __await__(self) -> Generator[Any, None, Any]:
        if not self.done():
            self._asyncio_future_blocking = True
            yield self
        return self.result()

    def result(self) -> Any:
        if self.done():
            self._task_loop.observe(self.branch, reads_result=True)
        if self._cancellation is not None:
            raise self._cancellation
        return super().result()

    def exception(self) -> BaseException | None:
        if self.done():
            self._task_loop.observe(self.branch, reads_result=False)
        return super().exception()

    def take_cancellation(self) -> asyncio.CancelledError:
        """Returns the error to raise in the task."""
        self._must_cancel = False
        return asyncio.CancelledError() if self.cancel_message is None else asyncio.CancelledError(self.cancel_message)

    def forget_scoped_cancellation(self) -> None:
        """anyio asks again for as long as its scope is cancelled. An old request could hit shielded clean-up."""
        if self._is_scoped:
            self._must_cancel = False

    def end(self, value: Any, error: BaseException | None) -> None:
        if isinstance(error, asyncio.CancelledError):
            self._cancellation = error
            super().cancel(*error.args[:1])
        elif error is not None:
            self.set_exception(error)
        else:
            self.set_result(value)
