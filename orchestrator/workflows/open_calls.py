"""A run's recorded calls that have no outcome yet, and what the next decision must tell the ledger about them.

The waits are indexed, so that an advance need not go through them all.
"""

from __future__ import annotations

from collections.abc import Container
from typing import Any

from orchestrator.ledger.history import Decision
from orchestrator.ledger.states import CallKind
from orchestrator.workflows.calls import WAITS, Call


class OpenCalls:
    def __init__(self) -> None:
        self.positions: set[int] = set()  # whether or not the code has made these calls
        self.waits: set[int] = set()  # those that are sleeps, timers or waits for a signal
        self.listening: dict[str, set[int]] = {}  # by signal name: the waits that the code has reached
        self.to_cancel: set[int] = set()
        self.timers_to_drop: set[int] = set()
        self.signals_to_return: list[int] = []
        self._sleeps: set[int] = set()
        self._unheard: set[int] = set()  # waits for a signal that the code has not reached
        self._names: dict[int, str] = {}
        self._parked: set[int] = set()  # steps that must not start until the code calls them
        self._found: list[int] = []  # parked steps that it has called since the last decision

    def add(self, position: int, kind: CallKind) -> None:
        self.positions.add(position)
        if kind in WAITS:
            self.waits.add(position)
            (self._sleeps if kind == CallKind.SLEEP else self._unheard).add(position)

    def add_timer(self, position: int) -> None:
        self.positions.add(position)
        self.waits.add(position)

    def set_parked(self, parked: list[int], reached: Container[int]) -> None:
        self._found = [position for position in parked if position in reached]
        self._parked = set(parked) - set(self._found)

    def reach(self, position: int, call: Call[Any]) -> None:
        """The code has made this call."""
        if position in self._unheard:
            self._unheard.remove(position)
            name = self._names[position] = call.details["signal"]
            self.listening.setdefault(name, set()).add(position)
        elif position in self._parked:
            self._parked.remove(position)
            self._found.append(position)

    def cancel(self, position: int) -> None:
        self.to_cancel.add(position)
        self._stop_listening(position)

    def _stop_listening(self, position: int) -> None:
        if (name := self._names.pop(position, None)) is not None:
            self.listening[name].remove(position)
            if not self.listening[name]:
                del self.listening[name]

    def remove(self, position: int) -> None:
        self.positions.discard(position)
        if position in self.waits:
            self.waits.remove(position)
            self._sleeps.discard(position)
            self._unheard.discard(position)
            self._stop_listening(position)

    def has_one_running(self) -> bool:
        """Whether all but one are waits that the code has reached."""
        return len(self.positions) - len(self.waits) == 1 and not self._unheard

    def add_to(self, decision: Decision) -> None:
        decision.found, self._found = self._found, []
        if self.waits and decision.ending is None:
            decision.has_waits, decision.has_sleeps = True, bool(self._sleeps)
            decision.listening, decision.unheard = self.listening, self._unheard
        if self.to_cancel or self.timers_to_drop or self.signals_to_return:
            decision.cancelled, self.to_cancel = self.to_cancel, set()
            decision.dropped_timers, self.timers_to_drop = self.timers_to_drop, set()
            decision.returned_signals, self.signals_to_return = self.signals_to_return, []
