"""A run's sleeps and waits for signals that have no outcome yet, kept so that no advance must walk them."""

from __future__ import annotations


class OpenWaits:
    def __init__(self) -> None:
        self.sleeps: set[int] = set()
        self.unheard: set[int] = set()  # recorded waits for a signal that the code has not come to
        self.listening: dict[str, set[int]] = {}  # those that it has come to, by the signal's name
        self._names: dict[int, str] = {}

    def __len__(self) -> int:
        return len(self.sleeps) + len(self.unheard) + len(self._names)

    def add(self, position: int, kind: str) -> None:
        (self.sleeps if kind == "sleep" else self.unheard).add(position)

    def listen(self, position: int, name: str) -> None:
        if position in self.unheard:
            self.unheard.remove(position)
            self._names[position] = name
            self.listening.setdefault(name, set()).add(position)

    def discard(self, position: int) -> None:
        self.sleeps.discard(position)
        self.unheard.discard(position)
        if (name := self._names.pop(position, None)) is not None:
            self.listening[name].remove(position)
            if not self.listening[name]:
                del self.listening[name]
