"""Sorts what may not fit in memory. It uses a temporary SQLite database, even if the ledger is on PostgreSQL."""

from __future__ import annotations

import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import groupby, islice
from typing import Generic, TypeVar

T = TypeVar("T")

_BATCH = 1_000


def database() -> sqlite3.Connection:
    # A generator holds the connection, and any thread may close that generator.
    connection = sqlite3.connect("", check_same_thread=False)
    connection.execute("PRAGMA journal_mode = OFF")
    return connection


class Sorted(Generic[T]):
    """Reads all the values at once. It can then be iterated once, by `key`, with equal keys in their first order.

    Plain tuples are several times faster here than named ones.
    """

    def __init__(self, values: Iterable[T], key: Callable[[T], bytes | int]) -> None:
        self.count = 0
        self._database = database()
        try:
            self._database.execute("CREATE TABLE batches (key, items)")
            self._database.executemany("INSERT INTO batches (key, items) VALUES (?, ?)", self._batches(values, key))
        except BaseException:
            self._database.close()
            raise

    def _batches(self, values: Iterable[T], key: Callable[[T], bytes | int]) -> Iterator[tuple[bytes | int, bytes]]:
        for shared, group in groupby(values, key):
            while batch := list(islice(group, _BATCH)):
                self.count += len(batch)
                yield shared, pickle.dumps(batch)

    def __iter__(self) -> Iterator[T]:
        with closing(self._database):
            for (batch,) in self._database.execute("SELECT items FROM batches ORDER BY key, rowid"):
                yield from pickle.loads(batch)
