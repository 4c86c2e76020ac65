"""Compares two sorted lists of paths and detects moves, in bounded memory."""

from __future__ import annotations

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain
from typing import Any, TypeVar

from orchestrator.inventory import scratch
from orchestrator.inventory.model import Change
from orchestrator.inventory.names import normalised
from orchestrator.inventory.scanner.hasher import constructor
from orchestrator.inventory.store.differences import Finding
from orchestrator.inventory.store.entries import EntryKind
from orchestrator.inventory.versions import UNREADABLE, Version, change_between, digest_of, version_of
from orchestrator.inventory.walker import Chunk

A = TypeVar("A", bound=tuple[Any, ...])
B = TypeVar("B", bound=tuple[Any, ...])

# These are plain tuples, because one is made for each file. The `Any` is whatever the old side wants to have back.
Item = tuple[bytes, Version | None, Any]  # a path and its version
Pair = tuple[bytes, Version | None, Version | None, Any]  # a path, and its old and new versions


def items_of(chunks: Iterable[Chunk]) -> Iterator[Item]:
    for path, rows in chunks:
        for row in rows:
            if version := version_of(row):
                yield path + row[0], version, None


def joined(left: Iterable[A], right: Iterable[B]) -> Iterator[tuple[bytes, A | None, B | None]]:
    """Merges two lists of tuples that begin with a path, and are sorted by it."""
    rest = iter(right)
    other = next(rest, None)
    for one in left:
        path = one[0]
        while other and other[0] < path:
            yield other[0], None, other
            other = next(rest, None)
        if other and other[0] == path:
            yield path, one, other
            other = next(rest, None)
        else:
            yield path, one, None
    for last in chain([other], rest) if other else ():
        yield last[0], None, last


def aligned(old: Iterable[Item], new: Iterable[Item], *, lists_links: bool = True) -> Iterator[Pair]:
    """Pairs the two sides by path. What only one side has inside an unreadable folder is unreadable on the other."""
    unread: set[bytes] = set()
    for path, old_item, new_item in joined(old, new):
        _, before, source = old_item or (path, None, None)
        after = new_item[1] if new_item else None
        if before == UNREADABLE or after == UNREADABLE:
            if path.endswith(b"/"):
                unread.add(path)
        elif not lists_links and after and after.kind != EntryKind.FILE:
            # Other tools follow links. We do not, so we have not read what they listed at or behind this one.
            unread.add(path + b"/")
            after = before and UNREADABLE
        elif unread and (before is None) != (after is None) and _is_inside(path, unread):
            before, after = before or UNREADABLE, after or UNREADABLE
        yield path, before, after, source


def _is_inside(path: bytes, folders: set[bytes]) -> bool:
    end = 0
    while end := path.find(b"/", end) + 1:
        if path[:end] in folders:
            return True
    return False


def compare(old: Iterable[Item], new: Iterable[Item], algorithm: str, tick: Callable[[], None]) -> Iterator[Finding]:
    """Yields the differences, in the order of their present paths."""

    def findings() -> Iterator[Finding]:
        for count, (path, before, after, _) in enumerate(aligned(old, new)):
            if not count & 1023:
                tick()
            if change := change_between(before, after):
                yield Finding(change, path, None, digest_of(after), digest_of(before))

    return with_moves(findings(), algorithm, tick)


def with_moves(findings: Iterable[Finding], algorithm: str, tick: Callable[[], None]) -> Iterator[Finding]:
    """Sorts the findings by path, and makes one of a removal and an addition that have the same name or content."""
    empty = constructor(algorithm)().digest()

    def row(finding: Finding) -> tuple[Any, ...]:
        change, path, _, digest, expected, suspect = finding
        content = digest or expected
        if content == empty:  # all empty files are alike, so only the name can tell that one has moved
            content = empty + path.rpartition(b"/")[2]
        return path, change, digest, expected, suspect, None if path.isascii() else normalised(path), content

    with closing(scratch.database()) as database:
        columns = "change, digest, expected, suspect, composed, content"
        database.execute(f"CREATE TABLE found (path PRIMARY KEY, {columns}, previous) WITHOUT ROWID")
        database.executemany(f"REPLACE INTO found (path, {columns}) VALUES (?, ?, ?, ?, ?, ?, ?)", map(row, findings))
        for column in ("composed", "content"):
            _pair(database, column, tick)
        for *fields, suspect in database.execute(f"SELECT {', '.join(Finding._fields)} FROM found ORDER BY path"):
            yield Finding._make([*fields, bool(suspect)])


def _pair(database: sqlite3.Connection, column: str, tick: Callable[[], None]) -> None:
    """Pairs, in path order, the removed and the added paths that have the same value in `column`."""
    side = f"""SELECT {column}, path, COALESCE(digest, expected) FROM found
        WHERE change = ? AND {column} IS NOT NULL AND NOT suspect ORDER BY 1, 2"""

    def pairs() -> Iterator[tuple[bytes, bytes, Change, bytes | None]]:
        added = database.execute(side, ("added",))
        new = next(added, None)
        for count, (key, path, digest) in enumerate(database.execute(side, ("removed",))):
            if not count & 1023:
                tick()
            while new and new[0] < key:
                new = next(added, None)
            if new and new[0] == key:
                yield new[1], path, "moved" if new[2] == digest else "changed", digest
                new = next(added, None)
        added.close()

    database.execute("CREATE TABLE IF NOT EXISTS pairs (path, previous, change, expected)")
    database.executemany("INSERT INTO pairs (path, previous, change, expected) VALUES (?, ?, ?, ?)", pairs())
    database.executemany(
        "UPDATE found SET previous = ?, change = ?, expected = ? WHERE path = ?",
        database.execute("SELECT previous, change, expected, path FROM pairs"),
    )
    database.execute("DELETE FROM found WHERE path IN (SELECT previous FROM pairs)")
    database.execute("DELETE FROM pairs")
