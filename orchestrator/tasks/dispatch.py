"""A worker's threads and their claims: who is idle, who holds what, and the commit that ends one and takes the next."""

from __future__ import annotations

import logging
import threading
import time
from collections import deque
from collections.abc import Callable

from orchestrator.errors import LedgerUnavailable
from orchestrator.ledger import Ledger, Transaction, claims, queue
from orchestrator.ledger.claims import Claim, Claimer
from orchestrator.ledger.database import T
from orchestrator.ledger.history import History
from orchestrator.tasks.attempt import Attempt

logger = logging.getLogger("orchestrator")

# For this long a thread goes straight on with its run; then it looks whether something more urgent is ready.
_SLICE = 0.2


class Desk:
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
        self.desks: list[Desk] = []
        self.paused = True  # while a suspect task must run alone
        self.closed: str | None = None  # why no more is claimed
        self.halted = False  # the worker has signed off, so nothing waits for the ledger any more
        self._guard = threading.Lock()
        self._work = threading.Condition(self._guard)
        self._rest = threading.Condition(self._guard)
        self._look = True
        self._handed: deque[Claim] = deque()
        self._complained = 0.0

    def add_desk(self) -> Desk:
        desk = Desk()
        with self._guard:
            self.desks = [*self.desks, desk]
        return desk

    def remove_desk(self, desk: Desk) -> None:
        with self._guard:
            self.desks = [other for other in self.desks if other is not desk]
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
            return [*self._handed, *(desk.claim for desk in self.desks if desk.busy and not desk.lost)]

    def wait_for_rest(self, timeout: float) -> bool:
        with self._guard:
            return self._rest.wait_for(lambda: not any(desk.busy and not desk.lost for desk in self.desks), timeout)

    def take(self, desk: Desk) -> Claim | None:
        """Blocks until this thread has a claim. None means that it should end."""
        if desk.claim is not None and desk.claim.interruptions >= queue.SUSPECT:
            self.claimer.alarm(0)  # the next suspect may run now
        claim, desk.next = desk.next, None
        desk.claim, desk.attempt = claim, None
        if claim is None and not desk.lost:
            desk.claim = claim = self._wait_for_claim(desk)
            desk.since = time.monotonic()
        desk.settled = claim is None
        return claim

    def _wait_for_claim(self, desk: Desk) -> Claim | None:
        while True:
            with self._guard:
                desk.busy = False
                self._rest.notify_all()
                self._work.wait_for(lambda: self._handed or self.closed or (self._look and not self.paused))
                if self._handed:
                    desk.busy, desk.claim = True, self._handed.popleft()
                    self._work.notify()
                    return desk.claim
                if self.closed:
                    return None
                desk.busy, self._look = True, False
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

    def _claimer_for(self, desk: Desk) -> Claimer | None:
        return None if self.closed or self.paused or desk.lost else self.claimer

    def straight_on(self, desk: Desk) -> Claimer | None:
        """The claimer, if this thread may claim its run's next step without looking at the rest of the queue."""
        return self._claimer_for(desk) if time.monotonic() - desk.since < _SLICE else None

    def settle(
        self,
        desk: Desk,
        work: Callable[[Transaction], T],
        own: Callable[[T], Claim | None] | None = None,
        in_company: bool = False,
    ) -> T:
        """Commits the end of the desk's claim, and with it the next: `own(result)` if any, else the queue's first."""
        claim = desk.claim
        assert claim is not None
        frees_a_slot = self.claimer.terms[claim.definition].concurrency is not None

        def both(tx: Transaction) -> tuple[T, Claim | None, bool]:
            result = work(tx)
            if own is not None and (following := own(result)) is not None:
                return result, following, False
            tx.ready += frees_a_slot
            claimer, ready = self._claimer_for(desk), tx.ready
            following = None if claimer is None else claims.claim_next(tx, claimer)
            if following is not None and following.run != claim.run:
                tx.ready = ready  # what this commit queued is still there, perhaps for another worker
            return result, following, True

        write = self.ledger.write_in_company if in_company else self.ledger.write
        result, desk.next, searched = self.patiently(lambda: write(both))
        desk.settled = True
        if searched:
            desk.since = time.monotonic()
        return result
