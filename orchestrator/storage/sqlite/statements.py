"""Running the ledger's statements on SQLite."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

from orchestrator.storage.database import Transaction
from orchestrator.storage.rows import Row


class _Statements(dict[str, str]):
    def __missing__(self, sql: str) -> str:
        text = re.sub(r"\s+FOR UPDATE( SKIP LOCKED)?", "", sql)
        text = re.sub(r"\b(?:TEXTS|NUMBERS)\((:\w+)\)", r"json_each(\1)", text)
        if len(self) < 2000:
            self[sql] = text
        return text


_statements = _Statements()


class SqliteTransaction(Transaction):
    dialect = "sqlite"
    _streams: tuple[sqlite3.Cursor, ...] = ()

    def __init__(self, cursor: sqlite3.Cursor, now: float, skew: float = 0.0) -> None:
        super().__init__(now, skew)
        self._cursor = cursor

    def _execute(self, sql: str, params: dict[str, Any]) -> sqlite3.Cursor:
        return self._cursor.execute(_statements[sql], params)

    def stream(self, sql: str, /, **params: Any) -> Iterator[Row]:
        rows = self._cursor.connection.execute(_statements[sql], params)
        self._streams += (rows,)
        return rows

    def close_streams(self) -> None:
        """One with unread rows would outlive the transaction, and keep its connection on this snapshot."""
        for rows in self._streams:
            rows.close()

    def execute_many(self, sql: str, rows: Iterable[Row]) -> None:
        self._cursor.executemany(sql, rows)

    def lock(self, name: str) -> None:
        """Writers already take turns."""
