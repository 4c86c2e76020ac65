"""The asyncio event loop of one workflow. It has no I/O, no threads and no clock of its own, so it is deterministic."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import itertools
import logging
import sys
import threading
import weakref
import zlib
from collections import deque
from collections.abc import AsyncGenerator, Callable
from typing import Any, NoReturn, Protocol

from orchestrator.errors import InvalidInput
from orchestrator.workflows import calls, places
from orchestrator.workflows.branches import Branch
from orchestrator.workflows.failure_chains import FailureChain, merged
from orchestrator.workflows.futures import Future, Task

logger = logging.getLogger("orchestrator")

USE_A_STEP = "Every replay would do that again, so move it into a step. A step may be an `async def`."
_NEVER = 999 * 365 * 86400.0  # a timer that is further away than this never fires
_END_OF_SLEEP = asyncio.futures._set_result_unless_cancelled  # type: ignore[attr-defined]

Resumption = tuple[Branch, Any, BaseException | None]  # a branch, with the value or the error to give it


class Handle:
    """A callback. It carries what the callback that queued it had seen, until that reaches a branch."""

    __slots__ = ("args", "callback", "context", "failures", "is_cancelled", "results_read")

    def __init__(self, callback: Callable[..., Any], args: tuple[Any, ...], context: contextvars.Context | None):
        self.callback = callback
        self.args = args
        self.context = contextvars.copy_context() if context is None else context
        self.is_cancelled = False
        self.failures: FailureChain | None = None
        self.results_read: list[Branch] | None = None  # the tasks with effects whose results it has read

    def cancel(self) -> None:
        self.is_cancelled = True

    def cancelled(self) -> bool:
        return self.is_cancelled


class Timer(Handle):
    __slots__ = ("due", "identity", "on_cancel")

    due: float
    identity: str
    on_cancel: Callable[[Timer], None] | None

    def when(self) -> float:
        return self.due

    def cancel(self) -> None:
        self.is_cancelled, on_cancel, self.on_cancel = True, self.on_cancel, None
        if on_cancel is not None:
            on_cancel(self)


class Scheduler(Protocol):
    """What the loop leaves to the runner."""

    current: Branch

    def spawn(self, awaitable: Any, context: contextvars.Context) -> Task: ...
    def start_timer(self, timer: Timer, seconds: float) -> None: ...


class WorkflowLoop(asyncio.AbstractEventLoop):
    """It is the thread's running loop only inside `with loop:`. The runner empties its queues."""

    def __init__(self, scheduler: Scheduler, run_id: str, is_visible: bool) -> None:
        self.scheduler = scheduler
        self.now = 0.0  # when the latest call ended, by the ledger's clock
        self.is_visible = is_visible  # if not, asyncio sees no running loop
        self.is_used = False  # the workflow has used more of it than its clock
        self.has_cancelled = False  # some task has been cancelled
        self.is_unloading = False
        self.ready: deque[Resumption | Handle] = deque()
        self.retries: list[Handle] = []  # anyio's repeated cancellations, which wait until some task has run
        self.to_cancel: list[Task] = []
        self.handle: Handle | None = None  # the callback that is running
        self.thread: int | None = None
        self.refusal: InvalidInput | None = None
        self.generators: weakref.WeakKeyDictionary[AsyncGenerator[Any, Any], Branch] | None = None
        self.abandoned_generators: list[AsyncGenerator[Any, Any]] = []
        # asyncio and anyio keep the tasks of all loops in one table, so the hashes of different runs must differ.
        self.next_number: Callable[[], int] = itertools.count(zlib.crc32(run_id.encode()) << 28).__next__

    def __enter__(self) -> None:
        self.thread = threading.get_ident()
        outer = asyncio._get_running_loop()
        # A worker may be stopped, and so unload its workflows, from a task of the host program's loop.
        outer_task = outer and asyncio.current_task(outer)
        self._outer: Any = (outer, outer_task, sys.get_asyncgen_hooks())
        if outer is not None and outer_task:
            asyncio._leave_task(outer, outer_task)
        asyncio._set_running_loop(self if self.is_visible else None)
        sys.set_asyncgen_hooks(self._note_generator, self._finalize_generator)

    def __exit__(self, *_: object) -> None:
        (outer, outer_task, hooks), self._outer, self.thread = self._outer, None, None
        sys.set_asyncgen_hooks(*hooks)
        asyncio._set_running_loop(outer)
        if outer_task:
            asyncio._enter_task(outer, outer_task)

    @property
    def failures(self) -> FailureChain | None:
        """The failures that the running code may be reacting to."""
        return (self.handle or self.scheduler.current).failures

    def observe(self, branch: Branch, reads_result: bool) -> None:
        """The running code has looked at how this task ended, so what it does next follows from the task's calls."""
        if self.thread != threading.get_ident():
            return
        if (handle := self.handle) is None:
            self.scheduler.current.learn(branch.failures, [branch] if reads_result else ())
            return
        handle.failures = merged(handle.failures, branch.failures)
        if reads_result and branch.has_acted:
            handle.results_read = handle.results_read or []
            handle.results_read.append(branch)

    def request_cancel(self, task: Task) -> None:
        self.has_cancelled = True
        task.branch.learn(self.failures)
        self.to_cancel.append(task)

    def run_callback(self, handle: Handle) -> None:
        if handle.is_cancelled:
            return
        self.handle = handle
        try:
            handle.context.run(handle.callback, *handle.args)
        except BaseException as error:
            self.call_exception_handler({"message": f"the callback {handle.callback!r} failed", "exception": error})
        self.handle = None

    def refusal_of(self, what: str, place: str) -> InvalidInput:
        """Returns the error to raise. The run fails with it even if a library catches it."""
        refusal = InvalidInput(f"a workflow cannot use {what} ({place})", USE_A_STEP, code="needs_a_step")
        self.refusal = self.refusal or refusal
        return refusal

    def _note_generator(self, generator: AsyncGenerator[Any, Any]) -> None:
        if self.generators is None:
            self.generators = weakref.WeakKeyDictionary()
        self.generators[generator] = self.scheduler.current

    def _finalize_generator(self, generator: AsyncGenerator[Any, Any]) -> None:
        """The garbage collector may call this on any thread, where the generator could make calls for another run."""
        if self.thread == threading.get_ident():
            close_generator(generator)
        else:
            self.abandoned_generators.append(generator)

    # What follows is asyncio's interface.

    def time(self) -> float:
        return self.now

    def is_running(self) -> bool:
        return True

    def is_closed(self) -> bool:
        return False

    def get_debug(self) -> bool:
        return False

    def get_task_factory(self) -> None:
        return None

    def get_exception_handler(self) -> None:
        return None

    def call_exception_handler(self, context: dict[str, Any]) -> None:
        error = context.get("exception")
        if not self.is_unloading and not isinstance(error, asyncio.CancelledError):
            logger.warning("in a workflow, %s", context["message"], exc_info=error)

    def create_future(self) -> Future:
        self.is_used = True
        return Future(self)

    def create_task(self, coro: Any, *, name: object = None, context: Any = None, **_: Any) -> Any:
        self.is_used = True
        task = self.scheduler.spawn(coro, contextvars.copy_context() if context is None else context)
        if name is not None:
            task.set_name(name)
        return task

    def call_soon(self, callback: Callable[..., Any], *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        handle, running = Handle(callback, args, context), self.handle
        if running is not None:
            handle.failures, handle.results_read = running.failures, running.results_read
        is_retry = getattr(callback, "__name__", None) == "_deliver_cancellation"
        (self.retries if is_retry else self.ready).append(handle)
        return handle

    def call_soon_threadsafe(self, callback: Callable[..., Any], *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        if self.thread == threading.get_ident():
            return self.call_soon(callback, *args, context=context)
        self.refusal = self.refusal or InvalidInput(f"another thread called {callback!r} in a workflow", USE_A_STEP)
        return Handle(callback, args, context)

    def call_at(self, when: float, callback: Callable[..., Any], *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        # The rounding takes away the error of adding to the clock, so a timeout has the same length at any time.
        timer = self.call_later(round(when - self.now, 3), callback, *args, context=context)
        timer.due = when
        return timer

    def call_later(self, delay: float, callback: Callable[..., Any], *args: Any, context: Any = None) -> Any:  # type: ignore[override]
        self.is_used = True
        timer = Timer(callback, args, context)
        timer.due, timer.on_cancel = self.now + delay, None
        if delay <= 0:
            self.ready.append(timer)
        elif delay < _NEVER and callback is _END_OF_SLEEP and isinstance(future := args[0], Future):
            future.sleep = (calls.sleep(delay), args[1])
        elif delay < _NEVER:
            self.scheduler.start_timer(timer, delay)
        return timer


def close_generator(generator: AsyncGenerator[Any, Any]) -> None:
    """Runs its clean-up as far as the first `await`, as Python does where there is no event loop."""
    with contextlib.suppress(BaseException):
        generator.aclose().send(None)


def _refusing(what: str) -> Callable[..., NoReturn]:
    def refuse(self: WorkflowLoop, *_: Any, **__: Any) -> NoReturn:
        raise self.refusal_of(what, places.of_running_code(self.scheduler.current))

    return refuse


for _what, _methods in {
    "a thread": "run_in_executor set_default_executor",
    "a subprocess": "subprocess_exec subprocess_shell",
    "a signal handler": "add_signal_handler",
    "a file or a pipe": "add_reader add_writer connect_read_pipe connect_write_pipe",
    "a socket": """getaddrinfo getnameinfo create_connection create_server create_unix_connection create_unix_server
        create_datagram_endpoint connect_accepted_socket start_tls sendfile sock_accept sock_connect sock_recv
        sock_recv_into sock_recvfrom sock_recvfrom_into sock_sendall sock_sendfile sock_sendto""",
}.items():
    for _method in _methods.split():
        setattr(WorkflowLoop, _method, _refusing(_what))
