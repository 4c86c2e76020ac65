"""Huey on the ledger: its queue is the table `tasks`, its message is a claim, and its workers run the threads.

Huey's own storages delete a message before it runs, so a kill loses it. Here a task stays until its outcome commits.

Huey cannot suspend a task. So it executes twice a task that leaves its thread: once to start it, and once to learn how
it ended. Whoever listens to Huey hears of the first start and of the second end. If nobody listens, a task that
succeeds is executed only once.
"""

from __future__ import annotations

import functools
import logging
import threading
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

from huey import Huey
from huey.api import Task
from huey.consumer import Worker
from huey.exceptions import CancelExecution, HueyException, RetryTask, TaskTimeout
from huey.signals import SIGNAL_EXECUTING
from huey.storage import BaseStorage

from orchestrator.errors import Hold, LedgerError, StepStopped
from orchestrator.ledger import attempts
from orchestrator.ledger.states import TaskKind
from orchestrator.tasks.assignments import Assignment, Handler
from orchestrator.tasks.attempt import StopReason
from orchestrator.tasks.dispatcher import Dispatcher

logger = logging.getLogger("orchestrator")

Receiver = Callable[..., Any]
_THREAD = "orchestrator-task"
_NOW = datetime.min  # Huey needs the time only for tasks with an `eta` or an expiry, and ours have neither


class _Detached(BaseException):
    """The task goes on without its thread. This is not an `Exception`, so Huey sends no signal for it."""


class TaskThread:
    """One Huey worker and its slot.

    Huey's own consumer is not used to start these, because it takes over the host program's signals.
    """

    def __init__(
        self,
        dispatcher: Dispatcher,
        handlers: Mapping[TaskKind, Handler],
        on_error: Callable[[LedgerError], None],
        is_extra: bool = False,
    ) -> None:
        self._dispatcher = dispatcher
        self._handlers = handlers
        self._on_error = on_error
        self.slot = dispatcher.add_slot(is_extra)
        self.is_resuming = False  # whether its task has ended already, and is executed only to tell Huey
        self._ending: BaseException | None = None  # of that task
        self._dismissed = threading.Event()
        threading.Thread(target=self._run, name=_THREAD, daemon=True).start()

    def _run(self) -> None:
        _current.thread, self.slot.thread = self, threading.get_ident()
        worker = Worker(huey, self._dismissed, default_delay=0.1, max_delay=1, backoff=2)
        worker.initialize()
        while not self._dismissed.is_set():
            worker.loop(_NOW)
        worker.shutdown()

    def take(self) -> Assignment | None:
        """Returns the next task for Huey. Meanwhile it goes on with those that Huey has begun."""
        while True:
            try:
                assignment = self._dispatcher.take(self.slot)
            except LedgerError as error:  # this stops the claims, but coroutines may still have to be recorded
                self._on_error(error)
                continue
            if assignment is None:
                self._dismissed.set()
                return None
            self.is_resuming = assignment.routine is not None
            if not self.is_resuming:
                return assignment
            self._ending = self._go_on(assignment, frees_huey=False)
            has_news = self._ending is not None or _listeners
            if self.slot.current is not None and assignment.task is not None and has_news:
                return assignment
            if not assignment.is_written:
                self.acknowledge()

    def execute(self) -> None:
        assignment = self.slot.current
        assert assignment is not None
        frees_huey = not _listeners
        error, self._ending = self._ending if self.is_resuming else self._go_on(assignment, frees_huey), None
        if error is not None:
            raise _for_huey(error)
        if self.slot.current is None and assignment.task is not None:
            raise _Detached

    def _go_on(self, assignment: Assignment, frees_huey: bool) -> BaseException | None:
        try:
            return self._dispatcher.run(self.slot, self._handlers, frees_huey)
        except LedgerError as error:
            self._on_error(error)
            return error
        except BaseException as error:
            logger.exception("the worker failed in a task of %s", assignment.claim.run_id)
            return error

    def acknowledge(self) -> None:
        """If the handler failed before it could commit, its claim is given up as if the worker had crashed."""
        assignment = self.slot.current
        if assignment is not None and not assignment.is_written and not self._dispatcher.patient.halted:
            try:
                self._dispatcher.patient.write(functools.partial(attempts.crash, claim=assignment.claim))
            except LedgerError as error:
                self._on_error(error)


_current = threading.local()
# The users' receivers, and the names of their hooks, with what is connected in place of each.
_listeners: dict[Receiver | str, Receiver] = {}


class _LedgerStorage(BaseStorage):
    blocking = True  # `reserve` waits to be woken, so Huey does not poll

    def reserve(self) -> tuple[Assignment | None, bool]:
        return _current.thread.take(), True

    def ack(self, receipt: bool) -> None:
        _current.thread.acknowledge()


class _LedgerHuey(Huey):
    def deserialize_task(self, data: Assignment) -> Any:
        if data.task is None:
            claim = data.claim
            data.task = _task_class(claim.kind, claim.definition)((), {}, f"{claim.run_id}/{claim.position}")
        return data.task

    def execute(self, task: Any, timestamp: Any = None) -> None:
        try:
            super().execute(task, timestamp)  # type: ignore[no-untyped-call]
        except _Detached:
            return

    def signal(self, *signals: str) -> Callable[[Receiver], Receiver]:
        connect = super().signal(*signals)  # type: ignore[no-untyped-call]

        def decorator(receiver: Receiver) -> Receiver:
            @functools.wraps(receiver)
            def receive(signal: str, *args: Any, **kwargs: Any) -> None:
                if signal != SIGNAL_EXECUTING or not _current.thread.is_resuming:
                    receiver(signal, *args, **kwargs)

            connect(_listeners.setdefault(receiver, receive))
            return receiver

        return decorator

    def disconnect_signal(self, receiver: Receiver, *signals: str) -> None:
        connected = _listeners.get(receiver, receiver) if signals else _listeners.pop(receiver, receiver)
        super().disconnect_signal(connected, *signals)  # type: ignore[no-untyped-call]

    def pre_execute(self, name: str | None = None) -> Callable[[Receiver], Receiver]:
        register = super().pre_execute(name)  # type: ignore[no-untyped-call]

        def decorator(hook: Receiver) -> Receiver:
            register(functools.wraps(hook)(lambda task: None if _current.thread.is_resuming else hook(task)))
            return hook

        return decorator

    def post_execute(self, name: str | None = None) -> Callable[[Receiver], Receiver]:
        register = super().post_execute(name)  # type: ignore[no-untyped-call]

        def decorator(hook: Receiver) -> Receiver:
            _listeners[name or hook.__name__] = register(hook)
            return hook

        return decorator

    def unregister_post_execute(self, name: str | Receiver) -> bool:
        _listeners.pop(name if isinstance(name, str) else name.__name__, None)
        return bool(super().unregister_post_execute(name))  # type: ignore[no-untyped-call]

    # Cancellation is in the ledger, so there are no revocations to look up or to clear.
    def is_revoked(self, task: Any, timestamp: Any = None, peek: bool = True) -> bool:
        return False

    def delete(self, key: str) -> bool:
        return False


huey: Huey = _LedgerHuey("orchestrator", results=False, storage_class=_LedgerStorage)  # type: ignore[no-untyped-call]


@functools.cache
def _task_class(kind: TaskKind, definition: str) -> Any:
    """Declares the Huey task that runs such claims. Huey need not find it by its name, so it is not registered."""
    app, _, name = definition.partition("/")
    name = name if kind == TaskKind.STEP else f"{name}.{kind}"
    return type(name, (Task,), {"__module__": f"{app}/{kind}", "execute": lambda _: _current.thread.execute()})


def _for_huey(error: BaseException) -> Exception:
    """Returns the exception that makes Huey send the right signal. The outcome is committed, so Huey must not retry."""
    if isinstance(error, StepStopped) and error.args == (StopReason.TIMED_OUT,):
        return TaskTimeout()
    if isinstance(error, StepStopped | Hold):
        return CancelExecution(str(error), retry=False)
    if isinstance(error, Exception) and not isinstance(error, HueyException | RetryTask | CancelExecution):
        return error
    return RuntimeError(f"the task raised {type(error).__name__}")


# The worker logs what matters, and Huey's two lines for every task would drown that. A host's own Huey is left alone.
logging.getLogger("huey").addFilter(lambda record: record.threadName != _THREAD or record.module != "api")
