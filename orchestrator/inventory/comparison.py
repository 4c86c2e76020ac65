"""Compares two sorted lists of entries, and pairs moves, in bounded memory.

Sorting and pairing use a private SQLite file that vanishes when it is closed, whatever the ledger is.
"""

from __future__ import annotations

import heapq
import marshal
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import groupby
from operator import itemgetter
from typing import Any

from orchestrator.inventory.model import Change
from orchestrator.inventory.names import normalised
from orchestrator.inventory.store.differences import Finding
from orchestrator.inventory.store.entries import DIRECTORY, FILE, SYMLINK, Entry
from orchestrator.inventory.walker import Stretch

UNREADABLE = -1
# A path, its kind or UNREADABLE, and its content: a digest, or a link's target. Folders appear only if unreadable.
Item = tuple[bytes, int, Any]


def item_of(path: bytes, entry: Entry) -> Item | None:
    name, kind, _, digest, stamp, _, error, _ = entry
    if error is not None:
        return path + name, UNREADABLE, None
    return None if kind == DIRECTORY else (path + name, kind, stamp if kind == SYMLINK else digest)


def items_of(stretches: Iterable[Stretch]) -> Iterator[Item]:
    return (item for path, rows in stretches for row in rows if (item := item_of(path, row)))


class Sorted:
    """Takes in all the items at once, and gives them back in path order."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._scratch = _scratch()
        try:
            self._scratch.execute("CREATE TABLE items (path, kind, content)")
            rows = ((path, kind, marshal.dumps(content)) for path, kind, content in items)
            self._scratch.executemany("INSERT INTO items (path, kind, content) VALUES (?, ?, ?)", rows)
        except BaseException:
            self._scratch.close()
            raise

    def __iter__(self) -> Iterator[Item]:
        with closing(self._scratch):
            for path, kind, content in self._scratch.execute("SELECT * FROM items ORDER BY path"):
                yield path, kind, marshal.loads(content)


class Baseline:
    """How the old side is to be read. As it stands, that side is a revision."""

    lists_links = True

    def matches(self, old: Any, new: bytes) -> bool:
        return bool(old == new)

    def old_digest(self, old: Any) -> bytes | None:
        """The digest by which a file is known when it has moved."""
        return bytes(old)

    def new_digest(self, new: bytes) -> bytes:
        return new


def compare(
    old: Iterable[Item], new: Iterable[Item], baseline: Baseline, pulse: Callable[[], None]
) -> Iterator[Finding]:
    """The differences, in the order of their present paths."""
    with closing(_scratch()) as scratch:
        scratch.execute("CREATE TABLE found (path PRIMARY KEY, change, digest, composed, previous) WITHOUT ROWID")
        scratch.executemany(
            "INSERT INTO found (path, change, digest, composed) VALUES (?, ?, ?, ?)",
            (
                (path, change, digest, None if path.isascii() else normalised(path))
                for change, path, digest in _unpaired(old, new, baseline, pulse)
            ),
        )
        for column in ("composed", "digest"):
            _pair(scratch, column, pulse)
        yield from scratch.execute(
            "SELECT change, path, previous, CASE WHEN change <> 'removed' THEN digest END FROM found ORDER BY path"
        )


def _scratch() -> sqlite3.Connection:
    # A generator that holds one may be closed by any thread.
    connection = sqlite3.connect("", check_same_thread=False)
    connection.execute("PRAGMA journal_mode = OFF")
    return connection


def _unpaired(
    old: Iterable[Item], new: Iterable[Item], baseline: Baseline, pulse: Callable[[], None]
) -> Iterator[tuple[Change, bytes, bytes | None]]:
    unseen_folders: set[bytes] = set()
    both = heapq.merge(((*item, 0) for item in old), ((*item, 1) for item in new), key=itemgetter(0))
    for count, (path, group) in enumerate(groupby(both, itemgetter(0))):
        if not count & 1023:
            pulse()
        # A manifest may list one path several times.
        befores = list(group)
        after = befores.pop() if befores[-1][3] else None
        digest = baseline.new_digest(after[2]) if after and after[1] == FILE else None
        if (after and after[1] == UNREADABLE) or (befores and befores[0][1] == UNREADABLE):
            if path.endswith(b"/"):
                unseen_folders.add(path)
            yield "unreadable", path, digest
        elif after and after[1] != FILE and not baseline.lists_links:
            # Other tools follow links. We do not, so what they listed there is beyond our reach.
            unseen_folders.add(path + b"/")
            if befores:
                yield "unreadable", path, None
        elif after and befores:
            if not all(kind == after[1] and baseline.matches(content, after[2]) for _, kind, content, _ in befores):
                yield "changed", path, digest
        elif unseen_folders and _inside(path, unseen_folders):
            yield "unreadable", path, digest
        elif after:
            yield "added", path, digest
        else:
            digests = (baseline.old_digest(content) for _, kind, content, _ in befores if kind == FILE)
            yield "removed", path, next(filter(None, digests), None)


def _inside(path: bytes, folders: set[bytes]) -> bool:
    end = 0
    while end := path.find(b"/", end) + 1:
        if path[:end] in folders:
            return True
    return False


def _pair(scratch: sqlite3.Connection, column: str, pulse: Callable[[], None]) -> None:
    """Joins removed and added paths that are equal in `column`, each in path order."""
    side = f"SELECT {column}, path, digest FROM found WHERE change = ? AND {column} IS NOT NULL ORDER BY 1, 2"

    def pairs() -> Iterator[tuple[bytes, bytes, Change]]:
        added = scratch.execute(side, ("added",))
        new = next(added, None)
        for count, (key, path, digest) in enumerate(scratch.execute(side, ("removed",))):
            if not count & 1023:
                pulse()
            while new and new[0] < key:
                new = next(added, None)
            if new and new[0] == key:
                yield new[1], path, "moved" if new[2] == digest else "changed"
                new = next(added, None)
        added.close()

    scratch.execute("CREATE TABLE IF NOT EXISTS pairs (path, previous, change)")
    scratch.executemany("INSERT INTO pairs (path, previous, change) VALUES (?, ?, ?)", pairs())
    scratch.executemany(
        "UPDATE found SET previous = ?, change = ? WHERE path = ?",
        scratch.execute("SELECT previous, change, path FROM pairs"),
    )
    scratch.execute("DELETE FROM found WHERE path IN (SELECT previous FROM pairs)")
    scratch.execute("DELETE FROM pairs")
