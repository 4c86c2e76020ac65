"""Running the ledger's statements on PostgreSQL."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

import psycopg

from orchestrator.ledger.database import Row, Transaction

_ELEMENTS = r"json_array_elements_text(CAST(\1 AS json))"
_MARKS = re.compile(r"'[^']*'|(?<![:\w]):([A-Za-z_]\w*)|\?")
_cursor_numbers = itertools.count()


@functools.lru_cache(maxsize=2000)
def _compiled(sql: str) -> tuple[bytes, list[str]]:
    """The statement with numbered marks, and the name that each number stands for."""
    sql = re.sub(r"\bTEXTS\((:\w+)\)", f"(SELECT {_ELEMENTS} AS value)", sql)
    sql = re.sub(r"\bNUMBERS\((:\w+)\)", f"(SELECT CAST({_ELEMENTS} AS bigint) AS value)", sql)
    # The weaker lock lets others insert rows that refer to this one.
    sql = sql.replace("FOR UPDATE", "FOR NO KEY UPDATE")
    numbers: dict[str, int] = {}

    def numbered(mark: re.Match[str]) -> str:
        if mark[0].startswith("'"):
            return mark[0]
        return f"${numbers.setdefault(mark[1] or str(len(numbers)), len(numbers) + 1)}"

    return _MARKS.sub(numbered, sql).encode(), list(numbers)


class PostgresTransaction(Transaction):
    dialect = "postgresql"

    def __init__(self, cursor: psycopg.RawCursor[Row], now: float) -> None:
        super().__init__(now)
        self.cursor = cursor

    def _execute(self, sql: str, params: dict[str, Any]) -> Any:
        text, names = _compiled(sql)
        return self.cursor.execute(text, [params[name] for name in names])

    def stream(self, sql: str, /, **params: Any) -> Iterator[Row]:
        text, names = _compiled(sql)
        name = f"rows_{next(_cursor_numbers)}".encode()
        cursor = psycopg.RawCursor(self.cursor.connection)
        cursor.execute(b"DECLARE %s NO SCROLL CURSOR FOR %s" % (name, text), [params[n] for n in names], prepare=False)
        while rows := cursor.execute(b"FETCH 2000 FROM " + name, prepare=False).fetchall():
            yield from rows
        cursor.execute(b"CLOSE " + name, prepare=False)

    def many(self, sql: str, rows: Iterable[Row]) -> None:
        text = _compiled(sql)[0]
        if isinstance(rows, list) and len(rows) == 1:  # the usual case, for which a pipeline costs more than it saves
            self.cursor.execute(text, rows[0])
        else:
            self.cursor.executemany(text, rows)

    def lock(self, name: str) -> None:
        self.run("SELECT pg_advisory_xact_lock(hashtextextended(:name, 0))", name=name)
