"""Huey on the ledger: its queue is the table `tasks`, its message is a claim, and its workers run the threads.

Huey's own storages delete a message before it runs, so a kill loses it. Here a task stays until its outcome commits.

Huey cannot suspend a task. So it executes the task of an `async def` step twice, once to start the coroutine and once
when that has ended. Whoever listens to Huey hears of the first start and of the second end.
"""

from __future__ import annotations

import contextlib
import functools
import logging
import threading
from collections.abc import Callable, Mapping
from typing import Any

from huey import Huey
from huey.consumer import Worker
from huey.exceptions import CancelExecution, HueyException, RetryTask, TaskTimeout
from huey.registry import Message
from huey.serializer import Serializer
from huey.signals import SIGNAL_EXECUTING
from huey.storage import BaseStorage

from orchestrator.errors import Hold, LedgerError, StepStopped
from orchestrator.ledger import attempts
from orchestrator.ledger.states import TaskKind
from orchestrator.ledger.tasks import Claim
from orchestrator.tasks.attempt import StopReason
from orchestrator.tasks.dispatcher import Dispatcher
from orchestrator.tasks.slots import WorkerSlot

logger = logging.getLogger("orchestrator")

# A handler runs a task and commits its outcome. It returns the exception that ended the attempt, if one did.
Handler = Callable[[WorkerSlot, Claim], BaseException | None]
Receiver = Callable[..., Any]
_THREAD = "orchestrator-task"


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
        self.is_resuming = False  # whether its task was started before
        self._dismissed = threading.Event()
        threading.Thread(target=self._run, name=_THREAD, daemon=True).start()

    def _run(self) -> None:
        _current.thread, self.slot.thread = self, threading.get_ident()
        worker = Worker(huey, self._dismissed, default_delay=0.1, max_delay=1, backoff=2)
        worker.initialize()
        while not self._dismissed.is_set():
            worker.loop()
        self._dispatcher.remove_slot(self.slot)
        worker.shutdown()

    def take(self) -> Claim | None:
        while True:
            try:
                claim = self._dispatcher.take(self.slot)
                break
            except LedgerError as error:  # this stops the claims, but coroutines may still have to be recorded
                self._on_error(error)
        if claim is None:
            self._dismissed.set()
        self.is_resuming = self.slot.task is not None
        return claim

    def execute(self) -> BaseException | None:
        claim = self.slot.claim
        assert claim is not None
        try:
            return self._handlers[claim.kind](self.slot, claim)
        except LedgerError as error:
            self._on_error(error)
            return error
        except BaseException as error:
            logger.exception("the worker failed in a task of %s", claim.run_id)
            return error

    def acknowledge(self) -> None:
        """If the handler failed before it could commit, its claim is given up as if the worker had crashed."""
        claim = self.slot.claim
        if claim is not None and not self.slot.finished and not self._dispatcher.halted:
            try:
                self._dispatcher.write(functools.partial(attempts.crash, claim=claim))
            except LedgerError as error:
                self._on_error(error)


_current = threading.local()


class _LedgerStorage(BaseStorage):
    blocking = True  # `reserve` waits to be woken, so Huey does not poll

    def reserve(self) -> tuple[Claim | None, bool]:
        return _current.thread.take(), True

    def ack(self, receipt: bool) -> None:
        _current.thread.acknowledge()


class _ClaimSerializer(Serializer):
    def deserialize(self, data: Claim) -> Message:
        id, name = f"{data.run_id}/{data.position}", _register(data.kind, data.definition)
        return Message(id, name)  # type: ignore[call-arg]  # the other fields have defaults


class _LedgerHuey(Huey):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._receivers: dict[Receiver, Receiver] = {}  # what is connected in place of each of the users' own
        super().__init__(*args, **kwargs)  # type: ignore[no-untyped-call]

    def deserialize_task(self, data: Claim) -> Any:
        slot = _current.thread.slot
        slot.task = slot.task or super().deserialize_task(data)  # type: ignore[no-untyped-call]
        return slot.task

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

            connect(self._receivers.setdefault(receiver, receive))
            return receiver

        return decorator

    def disconnect_signal(self, receiver: Receiver, *signals: str) -> None:
        super().disconnect_signal(self._receivers.get(receiver, receiver), *signals)  # type: ignore[no-untyped-call]

    def pre_execute(self, name: str | None = None) -> Callable[[Receiver], Receiver]:
        register = super().pre_execute(name)  # type: ignore[no-untyped-call]

        def decorator(hook: Receiver) -> Receiver:
            register(functools.wraps(hook)(lambda task: None if _current.thread.is_resuming else hook(task)))
            return hook

        return decorator

    # Cancellation is in the ledger, so there are no revocations to look up or to clear.
    def is_revoked(self, task: Any, timestamp: Any = None, peek: bool = True) -> bool:
        return False

    def delete(self, key: str) -> bool:
        return False


huey: Huey = _LedgerHuey(
    "orchestrator",
    results=False,
    serializer=_ClaimSerializer(),  # type: ignore[no-untyped-call]
    storage_class=_LedgerStorage,
)


@functools.cache
def _register(kind: TaskKind, definition: str) -> str:
    """Declares the Huey task that runs such claims, and returns the name by which Huey finds it."""

    def run(task: Any) -> None:
        if (error := _current.thread.execute()) is not None:
            raise _for_huey(error)
        if _current.thread.slot.claim is None:
            raise _Detached

    app, _, name = definition.partition("/")
    run.__module__, name = f"{app}/{kind}", name if kind == TaskKind.STEP else f"{name}.{kind}"
    with contextlib.suppress(ValueError):  # another thread has just declared it
        huey.task(name=name, context=True)(run)
    return f"{run.__module__}.{name}"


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
