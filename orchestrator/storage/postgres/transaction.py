"""Runs the ledger's statements in a PostgreSQL transaction."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import psycopg

from orchestrator.storage.database import PARAMETERS, Transaction, Values, VersionConflict
from orchestrator.storage.postgres.merging import merged
from orchestrator.storage.postgres.pipeline import Result
from orchestrator.storage.postgres.pool import Session
from orchestrator.storage.rows import Row

_ELEMENTS = r"json_array_elements_text(CAST(\1 AS json))"
# Only an error stops the later statements of a round trip, so this divides by zero if too few rows changed.
_GUARDED = b"WITH changed AS (%s RETURNING 1) SELECT 1 / (COUNT(*) / $%d) AS no_conflict FROM changed"
_ROWS_AT_ONCE = 500  # a statement may have 65,535 parameters
_cursor_numbers = itertools.count()


@functools.lru_cache(maxsize=2000)
def _translate(sql: str) -> tuple[bytes, list[str]]:
    """Returns the statement with numbered parameters, and the parameters' names in that order."""
    sql = re.sub(r"\bTEXTS\((:\w+)\)", f"(SELECT {_ELEMENTS} AS value)", sql)
    sql = re.sub(r"\bNUMBERS\((:\w+)\)", f"(SELECT CAST({_ELEMENTS} AS bigint) AS value)", sql)
    # The weaker lock lets others insert rows that refer to this one.
    sql = sql.replace("FOR UPDATE", "FOR NO KEY UPDATE")
    numbers: dict[str, int] = {}

    def numbered(found: re.Match[str]) -> str:
        if found[0].startswith("'"):
            return found[0]
        return f"${numbers.setdefault(found[1] or str(len(numbers)), len(numbers) + 1)}"

    return PARAMETERS.sub(numbered, sql).encode(), list(numbers)


@functools.lru_cache(maxsize=8)  # these texts are long
def _for_rows(insert: str, count: int) -> bytes:
    head, _, values = insert.rpartition("VALUES")
    return _translate.__wrapped__(f"{head}VALUES{','.join([values] * count)}")[0]


@functools.lru_cache(maxsize=2000)
def _can_be_prepared(sql: str) -> bool:
    return sql.split(None, 1)[0] in ("SELECT", "INSERT", "UPDATE", "DELETE", "WITH")


def _in_order(values: Values, names: list[str]) -> Sequence[Any]:
    return [values[name] for name in names] if isinstance(values, dict) else values


class PostgresTransaction(Transaction):
    dialect = "postgresql"

    def __init__(self, session: Session, now: float, skew: float = 0.0) -> None:
        super().__init__(now, skew)
        self._session = session
        self._pipeline = session.pipeline
        self._guarded = False  # whether a pending statement came from `execute_guarded`

    @property
    def cursor(self) -> psycopg.RawCursor[Row]:
        """Sends the pending statements, and returns psycopg's cursor for one that cannot use the pipeline."""
        self._send_collected()
        self.flush()
        return self._session.cursor

    def flush(self) -> Result | None:
        guarded, self._guarded = self._guarded, False
        try:
            return self._pipeline.send() if self._pipeline.pending else None
        except psycopg.errors.DivisionByZero:
            if guarded:
                raise VersionConflict from None
            raise

    def _execute(self, sql: str, params: dict[str, Any]) -> Any:
        text, names = _translate(sql)
        values = [params[name] for name in names]
        if _can_be_prepared(sql) and self._pipeline.add(text, values):
            return self.flush()
        return self.cursor.execute(text, values)

    def _defer(self, sql: str, values: Values, is_guarded: bool) -> None:
        text, names = _translate(sql)
        if _can_be_prepared(sql):
            self._queue(text, _in_order(values, names), int(is_guarded))
        else:
            self.cursor.execute(text, _in_order(values, names))

    def _defer_for_each(self, sql: str, rows: list[Values], is_guarded: bool) -> None:
        text, names = _translate(sql)
        for statement, values, count in merged(text, [_in_order(row, names) for row in rows]):
            self._queue(statement, values, count * is_guarded)

    def _queue(self, sql: bytes, values: Sequence[Any], must_change: int) -> None:
        if not must_change:
            if not self._pipeline.add(sql, values):
                self.cursor.execute(sql, values)
        elif self._pipeline.add(_GUARDED % (sql, len(values) + 1), [*values, must_change]):
            self._guarded = True
        elif self.cursor.execute(sql, values).rowcount < must_change:
            raise VersionConflict

    def _stream(self, sql: str, params: dict[str, Any]) -> Iterator[Row]:
        text, names = _translate(sql)
        name = f"rows_{next(_cursor_numbers)}".encode()
        cursor = psycopg.RawCursor(self.cursor.connection)
        cursor.execute(b"DECLARE %s NO SCROLL CURSOR FOR %s" % (name, text), [params[n] for n in names], prepare=False)
        while rows := cursor.execute(b"FETCH 2000 FROM " + name, prepare=False).fetchall():
            yield from rows
        cursor.execute(b"CLOSE " + name, prepare=False)

    def _execute_many(self, sql: str, rows: Iterable[Row]) -> None:
        self.cursor.executemany(_translate(sql)[0], rows)

    def insert_many(self, sql: str, rows: list[Row]) -> None:
        """The server prepares a table's constraints and indexes for each statement, which costs more than a row."""
        if len(rows) == 1:
            self.execute_many(sql, rows)
            return
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            self.cursor.execute(_for_rows(sql, len(some)), [value for row in some for value in row], prepare=False)

    def lock(self, name: str) -> None:
        self.execute("SELECT pg_advisory_xact_lock(hashtextextended(:name, 0))", name=name + self._session.suffix)

    def try_lock(self, name: str) -> bool:
        name += self._session.suffix
        return bool(self.value("SELECT pg_try_advisory_xact_lock(hashtextextended(:name, 0))", name=name))
