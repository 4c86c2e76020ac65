"""Runs a SQLAlchemy Core statement in one of the ledger's transactions, on either database.

The statement is compiled to SQL text, which the transaction runs like any other. So rows come as the driver gives
them, with none of SQLAlchemy's type conversions. The tables are in `storage/schema.py`.

Compiling is slow, so build a statement that runs often only once, with `bindparam`. Pass its values as `params`.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql.base import PGDialect
from sqlalchemy.dialects.sqlite.base import SQLiteDialect

from orchestrator.storage.database import Transaction
from orchestrator.storage.rows import R, Row

DIALECTS: dict[str, sa.Dialect] = {kind.name: kind(paramstyle="named") for kind in (SQLiteDialect, PGDialect)}


def inline(value: str) -> sa.ColumnElement[str]:
    """Writes a constant into the SQL. Use it for a state, because a partial index is used only for a literal."""
    return sa.literal(value, sa.Text, literal_execute=True)


@functools.lru_cache(maxsize=64)
def _compile(dialect: str, statement: sa.ClauseElement) -> tuple[str, dict[str, Any]]:
    compiled = statement.compile(dialect=DIALECTS[dialect], compile_kwargs={"render_postcompile": True})
    return str(compiled), dict(compiled.params or {})


def execute(tx: Transaction, statement: sa.ClauseElement, **params: Any) -> int:
    """Returns the number of rows that the statement changed."""
    sql, bound = _compile(tx.dialect, statement)
    return tx.execute(sql, **bound | params)


def rows(tx: Transaction, row_type: type[R], statement: sa.ClauseElement, **params: Any) -> list[R]:
    """Returns the statement's rows as `row_type`, a `NamedTuple` with one field for each column."""
    sql, bound = _compile(tx.dialect, statement)
    return tx.rows(row_type, sql, **bound | params)


def values(tx: Transaction, statement: sa.ClauseElement, **params: Any) -> list[Any]:
    """Returns the first column of each row."""
    sql, bound = _compile(tx.dialect, statement)
    return tx.column(sql, **bound | params)


def value(tx: Transaction, statement: sa.ClauseElement) -> Any:
    """Returns the first column of the first row, or None if there is no row."""
    return next(iter(values(tx, statement)), None)


def count(tx: Transaction, query: sa.Select[Any]) -> int:
    """Returns the number of rows that the query would return."""
    return int(value(tx, sa.select(sa.func.count()).select_from(query.subquery())))


def stream(tx: Transaction, statement: sa.ClauseElement, **params: Any) -> Iterator[Row]:
    """Yields the statement's rows in bounded memory."""
    sql, bound = _compile(tx.dialect, statement)
    return tx.stream(sql, **bound | params)
