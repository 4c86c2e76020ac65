"""Sorts what may not fit in memory. It uses a temporary SQLite database, even if the ledger is on PostgreSQL."""

from __future__ import annotations

import pickle
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import groupby, islice
from typing import Generic, TypeVar

T = TypeVar("T")

_RUN = 1_000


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
            self._database.execute("CREATE TABLE runs (key, items)")
            self._database.executemany("INSERT INTO runs (key, items) VALUES (?, ?)", self._runs(values, key))
        except BaseException:
            self._database.close()
            raise

    def _runs(self, values: Iterable[T], key: Callable[[T], bytes | int]) -> Iterator[tuple[bytes | int, bytes]]:
        for shared, group in groupby(values, key):
            while run := list(islice(group, _RUN)):
                self.count += len(run)
                yield shared, pickle.dumps(run)

    def __iter__(self) -> Iterator[T]:
        with closing(self._database):
            for (run,) in self._database.execute("SELECT items FROM runs ORDER BY key, rowid"):
                yield from pickle.loads(run)
