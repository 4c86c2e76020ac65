"""A worker's threads and their claims: who is idle, who holds what, and the commit that ends one and takes the next."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from orchestrator.errors import LedgerUnavailable
from orchestrator.ledger import Ledger, Transaction, claims, tasks
from orchestrator.ledger.claims import Claim, Claimer
from orchestrator.ledger.history import History
from orchestrator.storage.database import T
from orchestrator.tasks.attempt import Attempt

logger = logging.getLogger("orchestrator")

# For this long a thread goes straight on with its run; then it looks whether something more urgent is ready.
_SLICE = 0.2


class WorkerSlot:
    """One thread's work in hand."""

    def __init__(self) -> None:
        self.thread: int | None = None
        self.busy = False
        self.lost = False  # given up on and replaced; the thread ends when its step does
        self.claim: Claim | None = None
        self.attempt: Attempt | None = None
        self.next: Claim | None = None  # claimed by the commit that settled `claim`
        self.settled = True
        self.since = 0.0


class Dispatcher:
    def __init__(self, ledger: Ledger, claimer: Claimer) -> None:
        self.ledger = ledger
        self.claimer = claimer  # replaced when the worker stamps a new generation
        self.slots: list[WorkerSlot] = []
        self.paused = True  # while a suspect task must run alone
        self.closed: str | None = None  # why no more is claimed
        self.halted = False  # the worker has signed off, so nothing waits for the ledger any more
        self._guard = threading.Lock()
        self._work = threading.Condition(self._guard)
        self._rest = threading.Condition(self._guard)
        self._look = True
        self._handed: deque[Claim] = deque()
        self._complained = 0.0

    def add_slot(self) -> WorkerSlot:
        slot = WorkerSlot()
        with self._guard:
            self.slots = [*self.slots, slot]
        return slot

    def remove_slot(self, slot: WorkerSlot) -> None:
        with self._guard:
            self.slots = [other for other in self.slots if other is not slot]
            self._rest.notify_all()

    def wake(self) -> None:
        with self._guard:
            self._look = True
            self._work.notify()

    def hand(self, claim: Claim) -> None:
        with self._guard:
            self._handed.append(claim)
            self._work.notify()

    def pause(self, paused: bool) -> None:
        if paused != self.paused:
            with self._guard:
                self.paused = paused
            self.wake()

    def close(self, reason: str) -> None:
        with self._guard:
            self.closed = reason
            self._work.notify_all()

    def in_hand(self) -> list[Claim | None]:
        """What each occupied thread works on, or is about to. None is a thread that is looking for work."""
        with self._guard:
            return [*self._handed, *(slot.claim for slot in self.slots if slot.busy and not slot.lost)]

    def wait_for_rest(self, timeout: float) -> bool:
        with self._guard:
            return self._rest.wait_for(lambda: not any(slot.busy and not slot.lost for slot in self.slots), timeout)

    def take(self, slot: WorkerSlot) -> Claim | None:
        """Blocks until this thread has a claim. None means that it should end."""
        if slot.claim is not None and slot.claim.interruptions >= tasks.SUSPECT:
            self.claimer.alarm(0)  # the next suspect may run now
        claim, slot.next = slot.next, None
        slot.claim, slot.attempt = claim, None
        if claim is None and not slot.lost:
            slot.claim = claim = self._wait_for_claim(slot)
            slot.since = time.monotonic()
        slot.settled = claim is None
        return claim

    def _wait_for_claim(self, slot: WorkerSlot) -> Claim | None:
        while True:
            with self._guard:
                slot.busy = False
                self._rest.notify_all()
                self._work.wait_for(lambda: self._handed or self.closed or (self._look and not self.paused))
                if self._handed:
                    slot.busy, slot.claim = True, self._handed.popleft()
                    self._work.notify()
                    return slot.claim
                if self.closed:
                    return None
                slot.busy, self._look = True, False
            try:
                claim = self.ledger.write(lambda tx: claims.claim_next(tx, self.claimer))
            except LedgerUnavailable as error:
                self.complain(error)
                continue
            if claim is not None:
                self.wake()  # there may be more
                return claim

    def complain(self, error: LedgerUnavailable) -> None:
        if time.monotonic() - self._complained > 30 or not self._complained:
            self._complained = time.monotonic()
            logger.error("%s", error)

    def patiently(self, call: Callable[[], T]) -> T:
        """Waits out a full disk or a lost server: an outcome that is in hand is not to be dropped."""
        pause = 0.05
        while True:
            try:
                return call()
            except LedgerUnavailable as error:
                if self.halted:
                    raise
                self.complain(error)
            time.sleep(pause)
            pause = min(pause * 2, 1.0)

    def write(self, work: Callable[[Transaction], T]) -> T:
        return self.patiently(lambda: self.ledger.write(work))

    def read(self, look: Callable[[Transaction], T]) -> T:
        def once() -> T:
            with self.ledger.read() as tx:
                return look(tx)

        return self.patiently(once)

    def history(self, run: int) -> History:
        return History(self.read, run, self.claimer.shapes.own)

    def _claimer_for(self, slot: WorkerSlot) -> Claimer | None:
        return None if self.closed or self.paused or slot.lost else self.claimer

    def straight_on(self, slot: WorkerSlot) -> Claimer | None:
        """The claimer, if this thread may claim its run's next step without looking at the rest of the queue."""
        return self._claimer_for(slot) if time.monotonic() - slot.since < _SLICE else None

    def settle(
        self,
        slot: WorkerSlot,
        work: Callable[[Transaction], T],
        own: Callable[[T], Claim | None] | None = None,
        in_company: bool = False,
    ) -> T:
        """Commits the end of the slot's claim, and with it the next: `own(result)` if any, else the queue's first."""
        claim = slot.claim
        assert claim is not None
        frees_a_slot = self.claimer.terms[claim.definition].concurrency is not None

        def both(tx: Transaction) -> tuple[T, Claim | None, bool]:
            result = work(tx)
            if own is not None and (following := own(result)) is not None:
                return result, following, False
            tx.ready += frees_a_slot
            claimer, ready = self._claimer_for(slot), tx.ready
            following = None if claimer is None else claims.claim_next(tx, claimer)
            if following is not None and following.run != claim.run:
                tx.ready = ready  # what this commit queued is still there, perhaps for another worker
            return result, following, True

        write = self.ledger.group_commit if in_company else self.ledger.write
        result, slot.next, searched = self.patiently(lambda: write(both))
        slot.settled = True
        if searched:
            slot.since = time.monotonic()
        return result
