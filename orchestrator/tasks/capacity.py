"""How many tasks a worker may have under way.

A claim takes its places in the transaction that makes it, and keeps them until its outcome is committed.

Quick tasks run one after another, so a commit claims more of them than it has threads for. The first takes a thread's
place, and the others are prefetched. Each of those gets the place as it begins, from the one that has returned.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterable

from orchestrator.ledger.claims import Room
from orchestrator.ledger.states import TaskKind
from orchestrator.ledger.tasks import Claim

# There are four kinds of places. They are added up at every step, so each has 20 bits of one integer.
Places = int
_KINDS = _THREAD, _ASYNC_STEP, _CALL, _PREFETCHED = 1, 1 << 20, 1 << 40, 1 << 60  # calls put load on other systems
_MOST = (1 << 19) - 1
_TOP_BITS = sum(_KINDS) << 19
_ADVANCE, _PLAIN, _ASYNC = _THREAD, _THREAD + _CALL, _ASYNC_STEP + _CALL

PREFETCH = 4  # the tasks that a worker may prefetch for each thread beyond its first
_MOST_PREFETCHED = 64  # a larger batch saves no more time

Key = tuple[int, int]  # a claim's generation and ticket
TaskTest = Callable[[TaskKind, str], bool]


def _short_of(have: Places, wanted: Places) -> Places:
    """Returns one place of each kind of which more are wanted than there are."""
    return (~((have | _TOP_BITS) - wanted) & _TOP_BITS) >> 19


def _times(have: Places, need: Places) -> int:
    return min(have // place & _MOST for place in _KINDS if need & place)


class Capacity:
    def __init__(self, threads: int, async_steps: int | None, async_definitions: Collection[str]) -> None:
        """Without `async_steps`, steps of both kinds together are limited to `threads`."""
        self._free = threads * _THREAD + (threads if async_steps is None else _MOST) * _CALL
        self._free += (async_steps or threads) * _ASYNC_STEP if async_definitions else 0
        self._free += min((threads - 1) * PREFETCH, _MOST_PREFETCHED) * _PREFETCHED
        self._async_definitions = async_definitions
        self._guard = threading.Lock()
        self._held: dict[Key, Places] = {}
        self._has_refused = False

    def need(self, kind: TaskKind, definition: str) -> Places:
        if kind == "advance":
            return _ADVANCE
        return _ASYNC if definition in self._async_definitions and kind == "step" else _PLAIN

    def is_async(self, kind: TaskKind, definition: str) -> bool:
        return self.need(kind, definition) == _ASYNC

    def has_room(self, kind: TaskKind, definition: str) -> bool:
        return not _short_of(self._free, self.need(kind, definition))

    def reserve(self, ending: Iterable[Key], may_prefetch: TaskTest | None = None) -> Reservation:
        """Begins a write that ends these claims. The claims that it makes may have their places."""
        held = {}
        for key in ending:
            held[key] = self._held.pop(key, 0)
        return Reservation(self, held, may_prefetch)

    def is_prefetched(self, key: Key) -> bool:
        return self._held.get(key) == _PREFETCHED

    def seat(self, claim: Claim, returned: Iterable[Key]) -> bool:
        """Gives a prefetched task the place of one that has `returned`, or a free one. Returns whether it could."""
        key, need, held = (claim.generation, claim.ticket), self.need(claim.kind, claim.definition), self._held
        for other in returned:
            if held.get(other) == need and held.pop(other, 0):  # the watchdog may release it at any time
                held[key], held[other] = need, _PREFETCHED
                return True
        if not self.take(need):
            return False
        held[key] = need
        with self._guard:
            self._free += _PREFETCHED
        return True

    def room_beside(self, unused: Places, *needs: Places) -> int:
        """Returns how many tasks of any one of these needs fit. If none does, the next free place is announced."""
        with self._guard:
            room = max(_times(unused + self._free, need) for need in needs)
            self._has_refused |= not room
        return room

    def take(self, places: Places) -> bool:
        with self._guard:
            if _short_of(self._free, places):
                self._has_refused = True
                return False
            self._free -= places
        return True

    def confirm(self, reservation: Reservation, made: Iterable[Claim]) -> bool:
        """Ends a write that has committed. Returns whether a task that was refused may fit now."""
        for claim, places in zip(made, reservation.admitted, strict=True):
            self._held[claim.generation, claim.ticket] = places
        kept = reservation.used
        return kept != reservation.taken and self._free_rest(reservation, kept)

    def cancel(self, reservation: Reservation) -> None:
        """Ends a write that has failed, so the claims that it was to end keep their places."""
        self._held.update(reservation.ending)
        self._free_rest(reservation, sum(reservation.ending.values()))

    def release(self, key: Key) -> bool:
        """Frees the claim's places, if it still has them. Returns whether a task that was refused may fit now."""
        return key in self._held and self._free_rest(self.reserve([key]), 0)

    def _free_rest(self, reservation: Reservation, kept: Places) -> bool:
        with self._guard:
            self._free += reservation.taken - kept
            may_fit = self._has_refused and bool(_short_of(kept, sum(reservation.ending.values())))
            self._has_refused &= not may_fit
        return may_fit


class Reservation(Room):
    """The places of one write. Its work may run again after a rollback, and must call `restart` each time."""

    __slots__ = ("_capacity", "_leaders", "_may_prefetch", "admitted", "ending", "taken", "used")

    def __init__(self, capacity: Capacity, ending: dict[Key, Places], may_prefetch: TaskTest | None) -> None:
        self.ending = ending
        self.taken = sum(ending.values())
        self._capacity = capacity
        self._may_prefetch = may_prefetch
        self.restart()

    def restart(self) -> None:
        self.admitted: list[Places] = []  # for each claim, in order
        self.used = 0
        self._leaders: set[Places] = set()  # the places of the quick tasks among them, which others may follow

    def is_full(self) -> bool:
        needs = (_ADVANCE, _ASYNC, _PREFETCHED) if self._leaders else (_ADVANCE, _ASYNC)
        return not self._capacity.room_beside(self.taken - self.used, *needs)

    def count(self, kind: TaskKind, definition: str) -> int:
        need, unused = self._capacity.need(kind, definition), self.taken - self.used
        room = self._capacity.room_beside(unused, need)
        if self._may_prefetch and self._may_prefetch(kind, definition) and (room or need in self._leaders):
            room += self._capacity.room_beside(unused, _PREFETCHED)
        return room

    def admit(self, kind: TaskKind, definition: str) -> bool:
        need = self._capacity.need(kind, definition)
        if not (self._may_prefetch and self._may_prefetch(kind, definition)):
            return self._use(need)
        if need in self._leaders:
            return self._use(_PREFETCHED) or self._use(need)
        if is_admitted := self._use(need):
            self._leaders.add(need)
        return is_admitted

    def retract(self) -> None:
        self.used -= self.admitted.pop()

    def _use(self, places: Places) -> bool:
        wanted = self.used + places
        if lacking := _short_of(self.taken, wanted):
            if not self._capacity.take(lacking):
                return False
            self.taken += lacking
        self.used = wanted
        self.admitted.append(places)
        return True
