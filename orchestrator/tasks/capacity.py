"""How many tasks a worker with `async def` steps may have under way. Without such steps, its threads are the limit.

A claim takes its places in the transaction that makes it, and keeps them until its outcome is committed.
"""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Collection, Iterable
from typing import NamedTuple

from orchestrator.ledger.states import TaskKind
from orchestrator.ledger.tasks import Claim


class Places(NamedTuple):
    threads: int = 0
    async_steps: int = 0
    calls: int = 0  # steps of both kinds and reconcilers, which are the tasks that put load on other systems

    def plus(self, other: Places, times: int = 1) -> Places:
        return Places(self[0] + times * other[0], self[1] + times * other[1], self[2] + times * other[2])

    def fit_in(self, other: Places) -> bool:
        return self[0] <= other[0] and self[1] <= other[1] and self[2] <= other[2]


_NONE, _ADVANCE, _PLAIN, _ASYNC = Places(), Places(1, 0, 0), Places(1, 0, 1), Places(0, 1, 1)


class Capacity:
    def __init__(self, threads: int, async_steps: int | None, async_definitions: Collection[str]) -> None:
        """Without `async_steps`, steps of both kinds together are limited to `threads`."""
        self._limit = Places(threads, async_steps or threads, threads if async_steps is None else sys.maxsize)
        self._async_definitions = async_definitions
        self._guard = threading.Lock()
        self._used = _NONE
        self._held: dict[tuple[int, int], Places] = {}  # by generation and ticket
        self._has_refused = False

    def _need(self, kind: TaskKind, definition: str) -> Places:
        if kind == TaskKind.ADVANCE:
            return _ADVANCE
        return _ASYNC if kind == TaskKind.STEP and definition in self._async_definitions else _PLAIN

    def is_async(self, claim: Claim) -> bool:
        return self._need(claim.kind, claim.definition) is _ASYNC

    def has_room(self, kind: TaskKind, definition: str) -> bool:
        return self._used.plus(self._need(kind, definition)).fit_in(self._limit)

    def reserve(self, ending: Iterable[Claim]) -> Reservation:
        """Begins a write that ends these claims. The claims that it makes may have their places."""
        with self._guard:
            keys = [(claim.generation, claim.ticket) for claim in ending]
            return Reservation({key: self._held.pop(key) for key in keys if key in self._held})

    def admit(self, reservation: Reservation, kind: TaskKind, definition: str) -> bool:
        wanted = reservation.wanted.plus(self._need(kind, definition))
        if not wanted.fit_in(reservation.taken):
            taken = Places(*map(max, wanted, reservation.taken))
            with self._guard:
                used = self._used.plus(taken).plus(reservation.taken, -1)
                if not used.fit_in(self._limit):
                    self._has_refused = True
                    return False
                self._used, reservation.taken = used, taken
        reservation.wanted = wanted
        return True

    def confirm(self, reservation: Reservation, made: Iterable[Claim]) -> bool:
        """Ends a write that has committed. Returns whether a task that was refused may fit now."""
        held = {(claim.generation, claim.ticket): self._need(claim.kind, claim.definition) for claim in made}
        return self._replace(reservation, held)

    def cancel(self, reservation: Reservation) -> None:
        """Ends a write that has failed, so the claims that it was to end keep their places."""
        self._replace(reservation, reservation.ending)

    def release(self, claim: Claim) -> bool:
        """Frees the claim's places, if it still has them. Returns whether a task that was refused may fit now."""
        return (claim.generation, claim.ticket) in self._held and self._replace(self.reserve([claim]), {})

    def _replace(self, reservation: Reservation, held: dict[tuple[int, int], Places]) -> bool:
        kept = _total(held.values())
        with self._guard:
            self._held.update(held)
            if kept != reservation.taken:
                self._used = self._used.plus(kept).plus(reservation.taken, -1)
            may_fit = self._has_refused and not reservation.inherited.fit_in(kept)
            self._has_refused &= not may_fit
        return may_fit


class Reservation:
    """The places of one write. Its work may run again after a rollback, and must call `restart` each time."""

    def __init__(self, ending: dict[tuple[int, int], Places]) -> None:
        self.ending = ending
        self.inherited = self.taken = _total(ending.values())
        self.wanted = _NONE

    def restart(self) -> None:
        self.wanted = _NONE


def _total(places: Collection[Places]) -> Places:
    return functools.reduce(Places.plus, places) if places else _NONE
