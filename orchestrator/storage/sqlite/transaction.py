"""Runs the ledger's statements in a SQLite transaction."""

from __future__ import annotations

import functools
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import Any

from orchestrator.storage.database import PARAMETERS, Transaction, Values, VersionConflict
from orchestrator.storage.rows import Row


@functools.lru_cache(maxsize=2000)
def _translate(sql: str) -> tuple[str, Callable[[Any], Values]]:
    """Returns the statement, and a function that gives its values. sqlite3 binds them faster by position."""
    sql = re.sub(r"\s+FOR UPDATE( SKIP LOCKED)?", "", sql)
    sql = re.sub(r"\b(?:TEXTS|NUMBERS)\((:\w+)\)", r"json_each(\1)", sql)
    names = [name for name in PARAMETERS.findall(sql) if name]
    if len(names) < 2:
        return sql, lambda values: values
    return PARAMETERS.sub(lambda found: "?" if found[1] else found[0], sql), itemgetter(*names)


class SqliteTransaction(Transaction):
    dialect = "sqlite"
    _streams: tuple[sqlite3.Cursor, ...] = ()

    def __init__(self, cursor: sqlite3.Cursor, now: float, skew: float = 0.0) -> None:
        super().__init__(now, skew)
        self._cursor = cursor

    def _execute(self, sql: str, params: dict[str, Any]) -> sqlite3.Cursor:
        text, bound = _translate(sql)
        return self._cursor.execute(text, bound(params))

    def _stream(self, sql: str, params: dict[str, Any]) -> Iterator[Row]:
        text, bound = _translate(sql)
        rows = self._cursor.connection.execute(text, bound(params))
        self._streams += (rows,)
        return rows

    def close_streams(self) -> None:
        """A stream with unread rows would outlive the transaction, and keep its connection on this snapshot."""
        for rows in self._streams:
            rows.close()

    def _defer(self, sql: str, values: Values, is_guarded: bool) -> None:
        text, bound = _translate(sql)
        if not self._cursor.execute(text, bound(values)).rowcount and is_guarded:
            raise VersionConflict

    def _defer_for_each(self, sql: str, rows: list[Values], is_guarded: bool) -> None:
        text, bound = _translate(sql)
        if self._cursor.executemany(text, map(bound, rows)).rowcount < len(rows) and is_guarded:
            raise VersionConflict

    def _execute_many(self, sql: str, rows: Iterable[Row]) -> None:
        self._cursor.executemany(sql, rows)

    def lock(self, name: str) -> None:
        """Does nothing, because SQLite has only one writer at a time."""
