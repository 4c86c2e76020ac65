"""Huey on the ledger. Its queue is the ledger's own ready rows, and a receipt is a claim.

Stock Huey deletes a message before it runs, so a kill loses it. Here nothing is deleted until the outcome commits.
"""

from __future__ import annotations

import json
import logging
import threading
from collections.abc import Callable, Mapping
from typing import Any

from huey import Huey
from huey.api import Task
from huey.consumer import Consumer
from huey.registry import Message
from huey.serializer import Serializer
from huey.storage import BaseStorage

from orchestrator.errors import LedgerError
from orchestrator.ledger import attempts
from orchestrator.ledger.claims import Claim
from orchestrator.tasks.dispatcher import Dispatcher, WorkerSlot

logger = logging.getLogger("orchestrator")

Handler = Callable[[WorkerSlot, Claim], None]
_decode = json.JSONDecoder().raw_decode
_THREAD = "orchestrator-task"


class _Dismissed(KeyboardInterrupt):
    """The one exception on which Huey ends a thread without a word."""


class LedgerStorage(BaseStorage):
    blocking = True  # `reserve` waits for a wake-up; Huey's own polling would back off to ten seconds

    def __init__(self, name: str, dispatcher: Dispatcher, on_error: Callable[[LedgerError], None]) -> None:
        super().__init__(name)  # type: ignore[no-untyped-call]
        self._dispatcher = dispatcher
        self._on_error = on_error
        self.local = threading.local()

    def reserve(self) -> tuple[str, WorkerSlot]:
        slot: WorkerSlot = self.local.slot
        try:
            claim = self._dispatcher.take(slot)
        except LedgerError as error:
            self._on_error(error)
            claim = None
        if claim is None:
            self._dispatcher.remove_slot(slot)
            raise _Dismissed
        return f'["{claim.kind}",{claim.task},{claim.ticket}]', slot

    def ack(self, receipt: WorkerSlot) -> None:
        """A claim that its task has left unsettled is released."""
        claim = receipt.claim
        if claim is not None and not receipt.settled and not self._dispatcher.halted:
            self.guarded(lambda: self._dispatcher.write(lambda tx: attempts.crash(tx, claim)))

    def guarded(self, call: Callable[[], object]) -> None:
        try:
            call()
        except LedgerError as error:
            self._on_error(error)


class _LedgerHuey(Huey):
    """Cancellation is in the ledger, so there are no revocations to look up or to clear."""

    def is_revoked(self, task: Any, timestamp: Any = None, peek: bool = True) -> bool:
        return False

    def delete(self, key: str) -> bool:
        return False


class _IdsOnly(Serializer):
    def deserialize(self, data: str) -> Message:
        kind, task, ticket = _decode(data)[0]
        return Message(f"{task}.{ticket}", f"{__name__}.{kind}")  # type: ignore[call-arg]  # the rest have defaults


class TaskConsumer(Consumer):
    """Huey's threads, with no scheduler, since timers are ledger rows, and without touching the host's signals."""

    def __init__(
        self, dispatcher: Dispatcher, handlers: Mapping[str, Handler], on_error: Callable[[LedgerError], None]
    ) -> None:
        huey = _LedgerHuey(  # type: ignore[no-untyped-call]
            "orchestrator",
            results=False,
            serializer=_IdsOnly(),  # type: ignore[no-untyped-call]
            storage_class=LedgerStorage,
            dispatcher=dispatcher,
            on_error=on_error,
        )
        for kind, handler in handlers.items():
            huey._registry.register(_task_class(kind, handler, huey.storage))  # noqa: SLF001
        super().__init__(huey, workers=0, periodic=False, check_worker_health=False)  # type: ignore[no-untyped-call]
        self._dispatcher = dispatcher

    def add_thread(self) -> None:
        slot = self._dispatcher.add_slot()
        worker = self._create_worker()  # type: ignore[no-untyped-call]

        def initialize() -> None:
            self.huey.storage.local.slot, slot.thread = slot, threading.get_ident()

        worker.initialize = initialize
        self._create_process(worker, _THREAD).start()  # type: ignore[no-untyped-call]


def _task_class(kind: str, handler: Handler, storage: LedgerStorage) -> type:
    def execute(task: Any) -> None:
        try:
            storage.guarded(lambda: handler(task.receipt, task.receipt.claim))
        except BaseException:
            # Huey must see none: for some it skips the ack, and for some it ends the thread.
            logger.exception("the worker failed in task %s", task.id)

    return type(kind, (Task,), {"execute": execute, "__module__": __name__})


# Two lines for every task would drown a host's log. A host's own use of Huey is left alone.
logging.getLogger("huey").addFilter(lambda record: record.levelno > logging.INFO or record.threadName != _THREAD)
