"""Hands claims to a worker's threads. One commit ends a thread's claim and takes its next."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from orchestrator.errors import LedgerUnavailable
from orchestrator.ledger import Ledger, Transaction, claims, events, tasks
from orchestrator.ledger.claims import Claimer
from orchestrator.ledger.history import History
from orchestrator.ledger.shapes import ShapeStatus
from orchestrator.ledger.tasks import Claim
from orchestrator.storage.database import T
from orchestrator.storage.events import Event
from orchestrator.tasks import event_log
from orchestrator.tasks.attempt import Attempt

logger = logging.getLogger("orchestrator")

# A thread stays with one run for this many seconds. Then it looks whether a more urgent task is ready.
_SLICE = 0.2
_OUTAGE_PAUSE = 0.2


class WorkerSlot:
    """What one thread is working on."""

    def __init__(self) -> None:
        self.thread: int | None = None
        self.busy = False
        self.lost = False  # the thread has been replaced, and ends when its step does
        self.claim: Claim | None = None
        self.attempt: Attempt | None = None
        self.next: Claim | None = None  # claimed by the commit that ended `claim`
        self.finished = True
        self.since = 0.0


class Dispatcher:
    def __init__(self, ledger: Ledger, claimer: Claimer) -> None:
        self.ledger = ledger
        self.claimer = claimer  # replaced when the worker starts a new generation
        self.slots: list[WorkerSlot] = []
        self.paused = True  # while a suspect task must run alone
        self.closed = False  # no more tasks are claimed
        self.halted = False  # the worker has stopped, so nothing waits for the ledger any more
        self._guard = threading.Lock()
        self._work = threading.Condition(self._guard)
        self._idle = threading.Condition(self._guard)
        self._may_have_work = True
        self._assigned: deque[Claim] = deque()
        self._logged_at = 0.0

    def add_slot(self) -> WorkerSlot:
        slot = WorkerSlot()
        with self._guard:
            self.slots = [*self.slots, slot]
        return slot

    def remove_slot(self, slot: WorkerSlot) -> None:
        with self._guard:
            self.slots = [other for other in self.slots if other is not slot]
            self._idle.notify_all()

    def wake(self) -> None:
        with self._guard:
            self._may_have_work = True
            self._work.notify()

    def assign(self, claim: Claim) -> None:
        with self._guard:
            self._assigned.append(claim)
            self._work.notify()

    def pause(self, paused: bool) -> None:
        if paused != self.paused:
            with self._guard:
                self.paused = paused
            self.wake()

    def close(self) -> None:
        with self._guard:
            self.closed = True
            self._work.notify_all()

    def current_claims(self) -> list[Claim | None]:
        """Returns the claim of each busy thread, or None for a thread that is looking for one."""
        with self._guard:
            return [*self._assigned, *(slot.claim for slot in self.slots if slot.busy and not slot.lost)]

    def wait_until_idle(self, timeout: float) -> bool:
        with self._guard:
            return self._idle.wait_for(lambda: not any(slot.busy and not slot.lost for slot in self.slots), timeout)

    def take(self, slot: WorkerSlot) -> Claim | None:
        """Blocks until this thread has a claim. None means that it should end."""
        if slot.claim is not None and slot.claim.interruptions >= tasks.SUSPECT:
            self.claimer.alarm(0)  # the next suspect may run now
        claim, slot.next = slot.next, None
        slot.claim, slot.attempt = claim, None
        if claim is None and not slot.lost:
            slot.claim = claim = self._wait_for_claim(slot)
            slot.since = time.monotonic()
        slot.finished = claim is None
        return claim

    def _wait_for_claim(self, slot: WorkerSlot) -> Claim | None:
        while True:
            with self._guard:
                slot.busy = False
                self._idle.notify_all()
                self._work.wait_for(lambda: self._assigned or self.closed or (self._may_have_work and not self.paused))
                if self._assigned:
                    slot.busy, slot.claim = True, self._assigned.popleft()
                    self._work.notify()
                    return slot.claim
                if self.closed:
                    return None
                slot.busy, self._may_have_work = True, False
            try:
                claim = self.ledger.write(lambda tx: claims.claim_next(tx, self.claimer))
            except LedgerUnavailable as error:
                self.log_outage(error)
                continue
            if claim is not None:
                self.wake()  # there may be more
                return claim

    def log_outage(self, error: LedgerUnavailable) -> None:
        if time.monotonic() - self._logged_at > 30 or not self._logged_at:
            self._logged_at = time.monotonic()
            logger.error("%s", error)

    def retrying(self, call: Callable[[], T]) -> T:
        """Waits until a full disk or a lost server is back, because an outcome must not be dropped."""
        while True:
            try:
                return call()
            except LedgerUnavailable as error:
                if self.halted:
                    raise
                self.log_outage(error)
            time.sleep(_OUTAGE_PAUSE)

    def write(self, work: Callable[[Transaction], T]) -> T:
        return self.retrying(lambda: self.ledger.write(work))

    def read(self, look: Callable[[Transaction], T]) -> T:
        return self.retrying(lambda: self.ledger.query(look))

    def history(self, run: int) -> History:
        return History(self.read, run, self.claimer.shapes.own)

    def shape_status(self, run: int, definition: str) -> ShapeStatus:
        return self.history(run).shape_status(definition)

    def _claimer_for(self, slot: WorkerSlot) -> Claimer | None:
        return None if self.closed or self.paused or slot.lost else self.claimer

    def claimer_within_slice(self, slot: WorkerSlot) -> Claimer | None:
        """Returns the claimer, if this thread may claim its run's next step without a look at the queue."""
        return self._claimer_for(slot) if time.monotonic() - slot.since < _SLICE else None

    def finish(
        self,
        slot: WorkerSlot,
        work: Callable[[Transaction], T],
        next_of: Callable[[T], Claim | None] | None = None,
        group_commit: bool = False,
    ) -> T:
        """Commits `work`, which ends the slot's claim, and claims the slot's next task in the same transaction.

        The next task is `next_of(result)` if that is a claim, and otherwise the first in the queue.
        """
        claim = slot.claim
        assert claim is not None

        def both(tx: Transaction) -> tuple[T, Claim | None, list[Event] | None]:
            start = len(tx.events)  # a group commit has other threads' events too
            result = work(tx)
            if next_of is not None and (following := next_of(result)) is not None:
                return result, following, None
            if self.claimer.policies[claim.definition].concurrency is not None:
                tx.emit(events.LIMIT_FREED, claim.run)
            claimer = self._claimer_for(slot)
            return result, claims.claim_next(tx, claimer) if claimer else None, tx.events[start:]

        write = self.ledger.group_commit if group_commit else self.ledger.write
        result, slot.next, committed = self.retrying(lambda: write(both))
        slot.finished = True
        if committed is not None:
            slot.since = time.monotonic()
            event_log.log(claim, committed)
        return result
