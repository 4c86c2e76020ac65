"""An index of a run's open sleeps and waits for signals, so that an advance need not go through them all."""

from __future__ import annotations

from orchestrator.ledger.states import CallKind


class OpenWaits:
    def __init__(self) -> None:
        self.positions: set[int] = set()
        self.sleeps: set[int] = set()
        self.unheard: set[int] = set()  # recorded waits for a signal that the code has not reached
        self.listening: dict[str, set[int]] = {}  # those that it has reached, by signal name
        self._names: dict[int, str] = {}

    def add(self, position: int, kind: CallKind) -> None:
        self.positions.add(position)
        (self.sleeps if kind == CallKind.SLEEP else self.unheard).add(position)

    def listen(self, position: int, name: str) -> None:
        self.unheard.remove(position)
        self._names[position] = name
        self.listening.setdefault(name, set()).add(position)

    def stop_listening(self, position: int) -> None:
        if (name := self._names.pop(position, None)) is not None:
            self.listening[name].remove(position)
            if not self.listening[name]:
                del self.listening[name]

    def remove(self, position: int) -> None:
        self.positions.remove(position)
        self.sleeps.discard(position)
        self.unheard.discard(position)
        self.stop_listening(position)
