"""Reads a revision's entries in the order of their paths, in short transactions and bounded memory."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from orchestrator.errors import NotFound
from orchestrator.extension import Ledger, Transaction
from orchestrator.inventory.store import entries, scans
from orchestrator.inventory.store.entries import PAGE, ROOT, Entry, RawEntry

# A folder's path, and some consecutive entries of that folder.
Chunk = tuple[bytes, list[RawEntry]]

_CHILD = Entry._fields.index("child")
_CHUNKS_PER_READ = 200
_PATH_CACHE_BYTES = 8 << 20


@dataclass
class _Level:
    folder: int
    path: bytes
    after: bytes = b""
    more: bool = True
    rows: list[RawEntry] = field(default_factory=list)
    taken: int = 0


class Walker:
    """A depth-first walk through a revision. `text_state` is looked up only for an interpreter's `version`."""

    def __init__(self, key: int, number: int, version: int | None = None) -> None:
        self._key, self._number, self._version = key, number, version
        self._levels = [_Level(ROOT, b"")]

    def skip_past(self, tx: Transaction, path: bytes) -> None:
        while path:
            level = self._levels[-1]
            name, slash, path = path.partition(b"/")
            level.after = name + slash
            child = entries.subfolder(tx, self._key, self._number, level.folder, level.after)
            if child is None:
                return
            self._levels.append(_Level(child, level.path + level.after))

    def next_chunks(self, tx: Transaction) -> list[Chunk]:
        """Returns about a page of entries, or an empty list at the end."""
        chunks: list[Chunk] = []
        count = 0
        while self._levels and count < PAGE and len(chunks) < _CHUNKS_PER_READ:
            level = self._levels[-1]
            rows, start = level.rows, level.taken
            if start < len(rows):
                stop = next((i for i in range(start, len(rows)) if rows[i][_CHILD] is not None), len(rows) - 1) + 1
                chunks.append((level.path, rows[start:stop]))
                count += stop - start
                level.taken = stop
                if (last := Entry._make(rows[stop - 1])).child is not None:
                    self._levels.append(_Level(last.child, level.path + last.name))
            elif level.more:
                rows = entries.revision_page(tx, self._key, self._number, level.folder, level.after, self._version)
                level.rows, level.taken, level.more = rows, 0, len(rows) == PAGE
                level.after = Entry._make(rows[-1]).name if rows else b""
            else:
                self._levels.pop()
        return chunks


def walk(
    ledger: Ledger, key: int, number: int, *, version: int | None = None, after: bytes = b"", sealed: bool = True
) -> Iterator[Chunk]:
    """Yields with no transaction open. Raises `NotFound` if a `sealed` revision is forgotten during the walk."""
    walker = Walker(key, number, version)
    while True:
        with ledger.read() as tx:
            walker.skip_past(tx, after)
            chunks = walker.next_chunks(tx)
            if sealed and scans.scan_of_revision(tx, key, number) is None:
                raise NotFound(f"revision {number} was forgotten while it was being read", "Choose a later one.")
        if not chunks:
            return
        after = b""
        yield from chunks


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
