"""A run's sleeps and waits for signals that have no outcome yet, kept so that no advance must walk them."""

from __future__ import annotations


class OpenWaits:
    def __init__(self) -> None:
        self.positions: set[int] = set()
        self.sleeps: set[int] = set()
        self.unheard: set[int] = set()  # recorded waits for a signal that the code has not come to
        self.listening: dict[str, set[int]] = {}  # those that it has come to, by the signal's name
        self._names: dict[int, str] = {}

    def add(self, position: int, kind: str) -> None:
        self.positions.add(position)
        (self.sleeps if kind == "sleep" else self.unheard).add(position)

    def listen(self, position: int, name: str) -> None:
        if position in self.unheard:
            self.unheard.remove(position)
            self._names[position] = name
            self.listening.setdefault(name, set()).add(position)

    def remove(self, position: int) -> None:
        self.positions.remove(position)
        self.sleeps.discard(position)
        self.unheard.discard(position)
        if (name := self._names.pop(position, None)) is not None:
            self.listening[name].remove(position)
            if not self.listening[name]:
                del self.listening[name]
