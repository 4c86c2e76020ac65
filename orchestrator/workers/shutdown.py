"""The last part of a worker's stop: giving back its claims, signing off, and unloading its workflows.

That runs on a thread of its own, since another process may be frozen inside a write and a workflow may never unwind.
"""

from __future__ import annotations

import contextlib
import logging
import threading
import time
from collections.abc import Callable

from orchestrator.errors import LedgerError
from orchestrator.ledger import Transaction
from orchestrator.ledger.ownership import ExitReason
from orchestrator.tasks import endings
from orchestrator.tasks.attempt import StopReason
from orchestrator.tasks.dispatcher import Dispatcher
from orchestrator.workers.heartbeat import Heartbeat
from orchestrator.workers.watchdog import Watchdog

logger = logging.getLogger("orchestrator")

LastWrite = Callable[[Transaction], None] | None


class Shutdown:
    def __init__(
        self,
        dispatcher: Dispatcher,
        heartbeat: Heartbeat,
        watchdog: Watchdog,
        before: Callable[[], None],
        after: Callable[[], None],
    ) -> None:
        """`before` ends the worker's periodic work, and `after` frees what it holds in memory."""
        self.signed_off = threading.Event()
        self.finished = threading.Event()
        self._dispatcher = dispatcher
        self._heartbeat = heartbeat
        self._watchdog = watchdog
        self._before = before
        self._after = after
        self._begun = threading.Lock()

    def begin(self, reason: ExitReason, also: LastWrite) -> None:
        if self._begun.acquire(blocking=False):  # never released, because a worker stops only once
            self._dispatcher.patient.halted = True
            try:
                threading.Thread(
                    target=lambda: self._run(reason, also), name="orchestrator-sign-off", daemon=True
                ).start()
            except RuntimeError:  # the interpreter is exiting, and starts no more threads
                self._finish(reason, also)

    def _run(self, reason: ExitReason, also: LastWrite) -> None:
        self._finish(reason, also)
        while self._heartbeat.fenced:
            time.sleep(0.1)
            with contextlib.suppress(LedgerError):
                self.sign_off_fenced()

    def _finish(self, reason: ExitReason, also: LastWrite) -> None:
        try:
            self._before()
            self._heartbeat.stop()
            self._sign_off(reason, also)
        except LedgerError as error:
            logger.warning("could not sign off, so the next worker will recover this one's work: %s", error.message)
        finally:
            self.signed_off.set()
        self._after()
        self.finished.set()

    def _sign_off(self, reason: ExitReason, also: LastWrite) -> None:
        generation = self._heartbeat.generation
        running = self._dispatcher.running()
        with contextlib.suppress(LedgerError):
            self._watchdog.report(running)
        for attempt in running:
            endings.abandon_span(attempt, attempt.stop_reason)
            attempt.stop(StopReason.FENCED)
        if self._may_act(generation.id):
            self._heartbeat.fenced.append(generation)
            generation.fall_silent(reason)
            if also is not None:
                self._dispatcher.patient.ledger.write(also)
        else:
            generation.sign_off(reason, also)

    def sign_off_fenced(self) -> None:
        """A generation that has been fenced signs off once none of its effects is running."""
        for generation in [each for each in self._heartbeat.fenced if not self._may_act(each.id)]:
            self._heartbeat.fenced.remove(generation)
            generation.sign_off()

    def _may_act(self, generation: int) -> bool:
        return any(claim.generation == generation and claim.key is not None for claim in self._dispatcher.all_claims())
