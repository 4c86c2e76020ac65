"""Compares two sorted lists of entries and detects moves, in bounded memory.

Sorting and pairing use a temporary SQLite database, even if the ledger is on PostgreSQL.
"""

from __future__ import annotations

import marshal
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain, groupby
from operator import attrgetter
from typing import Any, NamedTuple

from orchestrator.inventory.model import Change
from orchestrator.inventory.names import normalised
from orchestrator.inventory.store.differences import Finding
from orchestrator.inventory.store.entries import EntryKind
from orchestrator.inventory.walker import Chunk

UNREADABLE = -1


class Item(NamedTuple):
    """What is compared of an entry. A directory is an item only if it is unreadable."""

    path: bytes
    kind: int  # an `EntryKind`, or UNREADABLE
    content: Any  # a file's digest in the form that the `Baseline` reads, or a link's target


def items_of(chunks: Iterable[Chunk]) -> Iterator[Item]:
    for path, rows in chunks:
        for name, kind, _, digest, stamp, child, error, _ in rows:
            if error is not None:
                yield Item(path + name, UNREADABLE, None)
            elif child is None:
                yield tuple.__new__(Item, (path + name, kind, digest or stamp))  # faster than `Item(...)`


class SortedItems:
    """Reads all the items at once. It can then be iterated once, in path order."""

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
                yield Item(path, kind, marshal.loads(content))


class Baseline:
    """Says how to compare the old side's content with a new digest. This base class is for a revision."""

    lists_links = True

    def matches(self, old: Any, new: bytes) -> bool:
        return bool(old == new)

    def old_digest(self, old: Any) -> bytes | None:
        """Returns the digest by which a moved file is recognised."""
        return bytes(old)

    def new_digest(self, new: bytes) -> bytes:
        return new


def compare(
    old: Iterable[Item], new: Iterable[Item], baseline: Baseline, tick: Callable[[], None]
) -> Iterator[Finding]:
    """Yields the differences, in the order of their present paths."""
    with closing(_scratch()) as scratch:
        scratch.execute("CREATE TABLE found (path PRIMARY KEY, change, digest, composed, previous) WITHOUT ROWID")
        scratch.executemany(
            "INSERT INTO found (path, change, digest, composed) VALUES (?, ?, ?, ?)",
            (
                (path, change, digest, None if path.isascii() else normalised(path))
                for change, path, digest in _unpaired(old, new, baseline, tick)
            ),
        )
        for column in ("composed", "digest"):
            _pair(scratch, column, tick)
        sql = "SELECT change, path, previous, CASE WHEN change <> 'removed' THEN digest END FROM found ORDER BY path"
        yield from map(Finding._make, scratch.execute(sql))


def _scratch() -> sqlite3.Connection:
    # A generator holds the connection, and any thread may close that generator.
    connection = sqlite3.connect("", check_same_thread=False)
    connection.execute("PRAGMA journal_mode = OFF")
    return connection


def _join(old: Iterable[Item], new: Iterable[Item]) -> Iterator[tuple[bytes, list[Item], Item | None]]:
    """Yields each path with its old items and its new item. A manifest may list one path several times."""
    rest = iter(new)
    after = next(rest, None)
    for path, befores in groupby(old, attrgetter("path")):
        while after and after.path < path:
            yield after.path, [], after
            after = next(rest, None)
        if after and after.path == path:
            yield path, list(befores), after
            after = next(rest, None)
        else:
            yield path, list(befores), None
    for item in chain([after], rest) if after else ():
        yield item.path, [], item


def _unpaired(
    old: Iterable[Item], new: Iterable[Item], baseline: Baseline, tick: Callable[[], None]
) -> Iterator[tuple[Change, bytes, bytes | None]]:
    """Yields the change, path and digest of each difference. A move is still a removal and an addition here."""
    unread_folders: set[bytes] = set()
    file = EntryKind.FILE
    for count, (path, befores, after) in enumerate(_join(old, new)):
        if not count & 1023:
            tick()
        digest = baseline.new_digest(after.content) if after and after.kind == file else None
        if (after and after.kind == UNREADABLE) or (befores and befores[0].kind == UNREADABLE):
            if path.endswith(b"/"):
                unread_folders.add(path)
            yield "unreadable", path, digest
        elif after and after.kind != file and not baseline.lists_links:
            # Other tools follow links. A scan does not, so it has not read what they listed at or behind this one.
            unread_folders.add(path + b"/")
            if befores:
                yield "unreadable", path, None
        elif after and befores:
            if not all(each.kind == after.kind and baseline.matches(each.content, after.content) for each in befores):
                yield "changed", path, digest
        elif unread_folders and _inside(path, unread_folders):
            yield "unreadable", path, digest
        elif after:
            yield "added", path, digest
        else:
            digests = (baseline.old_digest(each.content) for each in befores if each.kind == file)
            yield "removed", path, next(filter(None, digests), None)


def _inside(path: bytes, folders: set[bytes]) -> bool:
    end = 0
    while end := path.find(b"/", end) + 1:
        if path[:end] in folders:
            return True
    return False


def _pair(scratch: sqlite3.Connection, column: str, tick: Callable[[], None]) -> None:
    """Pairs, in path order, the removed and the added paths that have the same value in `column`."""
    side = f"SELECT {column}, path, digest FROM found WHERE change = ? AND {column} IS NOT NULL ORDER BY 1, 2"

    def pairs() -> Iterator[tuple[bytes, bytes, Change]]:
        added = scratch.execute(side, ("added",))
        new = next(added, None)
        for count, (key, path, digest) in enumerate(scratch.execute(side, ("removed",))):
            if not count & 1023:
                tick()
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
