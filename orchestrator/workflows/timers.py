"""The timers of a workflow's event loop, such as that of `asyncio.timeout`. Each is recorded as a sleep of its own.

No branch awaits a timer, so it is not matched as calls are. It is known by its branch, its length, the effect before
it, and how many equal timers came first. One that is cancelled is dropped, and a replay makes and cancels it again.
"""

from __future__ import annotations

from orchestrator.ledger.history import TIMER, NewCall, Recorded
from orchestrator.ledger.states import CallKind
from orchestrator.workflows.branches import Branch, digest
from orchestrator.workflows.loop import Timer
from orchestrator.workflows.unmatched_calls import DROPPED


class Timers:
    def __init__(self) -> None:
        self.new: dict[str, tuple[Timer, str, float]] = {}  # by identity, with its branch's path and its length
        self.waiting: dict[int, Timer] = {}  # by position
        self._positions: dict[str, int] = {}  # by identity: those that are waiting, or recorded and not yet made
        self._counts: dict[str, int] = {}

    def __bool__(self) -> bool:
        return bool(self.new or self.waiting)

    def add_recorded(self, row: Recorded) -> None:
        if row.matching != DROPPED:
            self._positions[row.identity] = row.position
            if row.identity in self.new:  # another worker recorded it first
                self.waiting[row.position] = self.new.pop(row.identity)[0]

    def start(self, branch: Branch, timer: Timer, seconds: float) -> int | None:
        """Returns the timer's position, if it is recorded."""
        key = digest(f"{TIMER}\n{branch.recorded_path}\n{float(seconds)}\n{branch.last_effect}")
        number = self._counts[key] = self._counts.get(key, 0) + 1
        timer.identity = f"{key}#{number}"
        if (position := self._positions.get(timer.identity)) is not None:
            self.waiting[position] = timer
        else:
            self.new[timer.identity] = (timer, branch.path, float(seconds))
        return position

    def remove(self, timer: Timer) -> int | None:
        """Forgets a timer that has fired or was cancelled. Returns its position, if it is recorded."""
        timer.on_cancel = None
        self.new.pop(timer.identity, None)
        if (position := self._positions.pop(timer.identity, None)) is not None:
            del self.waiting[position]
        return position

    def clear(self) -> None:
        for timer in [*self.waiting.values(), *(each[0] for each in self.new.values())]:
            self.remove(timer)

    def record(self, identity: str, position: int) -> NewCall:
        """Gives a new timer its position."""
        timer, path, seconds = self.new.pop(identity)
        self.waiting[position], self._positions[identity] = timer, position
        arguments, text = {"seconds": repr(seconds)}, f'{{"seconds":{seconds!r}}}'
        options = {"seconds": seconds}
        return NewCall(position, CallKind.SLEEP, TIMER, None, identity, path, 0, arguments, text, "", options)
