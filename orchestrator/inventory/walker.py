"""Reads a revision's entries in the order of their paths, in short transactions and bounded memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from orchestrator.errors import NotFound
from orchestrator.inventory.store import entries, scans
from orchestrator.inventory.store.entries import PAGE, ROOT, Entry

if TYPE_CHECKING:
    from orchestrator.extension import Ledger, Transaction

# Entries that follow each other in one folder, with that folder's path.
Stretch = tuple[bytes, list[Entry]]

_STRETCHES_AT_ONCE = 200
_REMEMBERED_PATH_BYTES = 8 << 20


@dataclass
class _Level:
    folder: int
    path: bytes
    after: bytes = b""
    more: bool = True
    rows: list[Entry] = field(default_factory=list)
    taken: int = 0


class Walk:
    """A place in a revision. Texts are looked up for the interpreter `version`, if there is one."""

    def __init__(self, key: int, number: int, version: int | None = None) -> None:
        self._key, self._number, self._version = key, number, version
        self._levels = [_Level(ROOT, b"")]

    def skip_through(self, tx: Transaction, path: bytes) -> None:
        while path:
            level = self._levels[-1]
            name, slash, path = path.partition(b"/")
            level.after = name + slash
            child = entries.child_of(tx, self._key, self._number, level.folder, level.after)
            if child is None:
                return
            self._levels.append(_Level(child, level.path + level.after))

    def take(self, tx: Transaction) -> list[Stretch]:
        """The next page or so. Empty at the end."""
        stretches: list[Stretch] = []
        count = 0
        while self._levels and count < PAGE and len(stretches) < _STRETCHES_AT_ONCE:
            level = self._levels[-1]
            rows, start = level.rows, level.taken
            if start < len(rows):
                stop = next((i for i in range(start, len(rows)) if rows[i][5] is not None), len(rows) - 1) + 1
                stretches.append((level.path, rows[start:stop]))
                count += stop - start
                level.taken = stop
                name, _, _, _, _, child, _, _ = rows[stop - 1]
                if child is not None:
                    self._levels.append(_Level(child, level.path + name))
            elif level.more:
                level.rows = entries.page(tx, self._key, self._number, level.folder, level.after, self._version)
                level.taken, level.more = 0, len(level.rows) == PAGE
                level.after = level.rows[-1][0] if level.rows else b""
            else:
                self._levels.pop()
        return stretches


def stretches(
    ledger: Ledger, key: int, number: int, *, version: int | None = None, after: bytes = b"", sealed: bool = True
) -> Iterator[Stretch]:
    """No transaction is open while the caller has control. Raises `NotFound` if a sealed one is forgotten meanwhile."""
    walk = Walk(key, number, version)
    while True:
        with ledger.read() as tx:
            walk.skip_through(tx, after)
            taken = walk.take(tx)
            if sealed and scans.sealing_scan(tx, key, number) is None:
                raise NotFound(f"revision {number} was forgotten while it was being read", "Choose a later one.")
        if not taken:
            return
        after = b""
        yield from taken


class Paths:
    """The paths of folders, for rows that are not found by walking."""

    def __init__(self, key: int) -> None:
        self._key = key
        self._known = {ROOT: b""}
        self._size = 0

    def of(self, tx: Transaction, folder: int) -> bytes:
        if self._size > _REMEMBERED_PATH_BYTES:
            self._known, self._size = {ROOT: b""}, 0
        unknown = []
        while folder not in self._known:
            parent, name = entries.place_of(tx, self._key, folder)
            unknown.append((folder, name))
            folder = parent
        path = self._known[folder]
        for folder, name in reversed(unknown):
            self._known[folder] = path = path + name
            self._size += len(path) + 100
        return path
