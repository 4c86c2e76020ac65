"""Reads a revision's entries in the order of their paths, in short transactions and bounded memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from orchestrator.errors import NotFound
from orchestrator.extension import Ledger, Transaction
from orchestrator.inventory.store import entries, scans
from orchestrator.inventory.store.entries import PAGE, ROOT, Entry, RawEntry

# A folder's path, and some consecutive entries of that folder.
Chunk = tuple[bytes, list[RawEntry]]

Row = TypeVar("Row", bound=tuple[Any, ...])  # it begins with the columns of an `Entry`

_NAME, _CHILD = Entry._fields.index("name"), Entry._fields.index("child")
_CHUNKS_PER_READ = 200
_PATH_CACHE_BYTES = 8 << 20


@dataclass
class _Level(Generic[Row]):
    folder: int
    path: bytes
    after: bytes = b""
    more: bool = True
    rows: list[Row] = field(default_factory=list)
    taken: int = 0


class Walker(Generic[Row]):
    """A depth-first walk through a revision. `page` gives the rows of a folder after a name."""

    def __init__(self, key: int, number: int, page: Callable[[Transaction, int, int, int, bytes], list[Row]]) -> None:
        self._key, self._number = key, number
        self._page: Callable[[Transaction, int, int, int, bytes], list[Row]] = page
        self._levels: list[_Level[Row]] = [_Level(ROOT, b"")]

    def skip_past(self, tx: Transaction, path: bytes) -> None:
        while path:
            level = self._levels[-1]
            name, slash, path = path.partition(b"/")
            level.after = name + slash
            child = entries.subfolder(tx, self._key, self._number, level.folder, level.after)
            if child is None:
                return
            self._levels.append(_Level(child, level.path + level.after))

    def next_chunks(self, tx: Transaction) -> list[tuple[bytes, list[Row]]]:
        """Returns about a page of entries, or an empty list at the end."""
        chunks: list[tuple[bytes, list[Row]]] = []
        count = 0
        while self._levels and count < PAGE and len(chunks) < _CHUNKS_PER_READ:
            level = self._levels[-1]
            rows, start = level.rows, level.taken
            if start < len(rows):
                stop = next((i for i in range(start, len(rows)) if rows[i][_CHILD] is not None), len(rows) - 1) + 1
                chunks.append((level.path, rows[start:stop]))
                count += stop - start
                level.taken = stop
                if (child := rows[stop - 1][_CHILD]) is not None:
                    self._levels.append(_Level(child, level.path + rows[stop - 1][_NAME]))
            elif level.more:
                rows = self._page(tx, self._key, self._number, level.folder, level.after)
                level.rows, level.taken, level.more = rows, 0, len(rows) == PAGE
                level.after = rows[-1][_NAME] if rows else b""
            else:
                self._levels.pop()
        return chunks

    def chunks(self, ledger: Ledger, after: bytes = b"", sealed: bool = True) -> Iterator[tuple[bytes, list[Row]]]:
        """Yields with no transaction open. Raises `NotFound` if a `sealed` revision is forgotten during the walk."""
        while True:
            with ledger.read() as tx:
                self.skip_past(tx, after)
                chunks = self.next_chunks(tx)
                if sealed and scans.scan_of_revision(tx, self._key, self._number) is None:
                    raise NotFound(
                        f"revision {self._number} was forgotten while it was being read", "Choose a later one."
                    )
            if not chunks:
                return
            after = b""
            yield from chunks


def walk(
    ledger: Ledger, key: int, number: int, *, version: int | None = None, after: bytes = b"", sealed: bool = True
) -> Iterator[Chunk]:
    """Walks a revision. `text_state` is looked up only for an interpreter's `version`."""
    return Walker(key, number, partial(entries.revision_page, version=version)).chunks(ledger, after, sealed)


class FolderPaths:
    """Finds and caches the paths of folders, for rows that come from a query and not from a walk."""

    def __init__(self, key: int) -> None:
        self._key = key
        self._known = {ROOT: b""}
        self._size = 0

    def of(self, tx: Transaction, folder: int) -> bytes:
        if self._size > _PATH_CACHE_BYTES:
            self._known, self._size = {ROOT: b""}, 0
        unknown = []
        while folder not in self._known:
            parent, name = entries.parent_and_name(tx, self._key, folder)
            unknown.append((folder, name))
            folder = parent
        path = self._known[folder]
        for folder, name in reversed(unknown):
            self._known[folder] = path = path + name
            self._size += len(path) + 100
        return path
