"""Sending several prepared statements in one round trip, which is most of what a small statement costs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.adapt import Transformer
from psycopg.pq import Escaping, ExecStatus
from psycopg.pq.abc import PGresult

from orchestrator.ledger.database import Row
from orchestrator.ledger.postgres.server import Connection

_MOST_PREPARED = 300
_LONGEST_LITERAL = 8192
_INFERRED, _BOOLEAN, _BYTEA, _BIGINT, _INTEGER, _FLOAT = 0, 16, 17, 20, 23, 701  # PostgreSQL's type numbers


class Answer:
    """The result of a flight's last statement, with as much of a cursor as a transaction uses."""

    def __init__(self, result: PGresult, connection: Connection) -> None:
        self._result = result
        self._connection = connection

    @property
    def rowcount(self) -> int:
        return self._result.command_tuples or 0

    def fetchall(self) -> list[Row]:
        if not self._result.ntuples:
            return []
        loader = Transformer(self._connection)
        loader.set_pgresult(self._result)
        return loader.load_rows(0, self._result.ntuples, tuple)


class Flights:
    """One connection's statements that are waiting to be sent."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._quoted = Escaping(connection.pgconn).escape_literal
        self._prepared: dict[tuple[bytes, tuple[int, ...]], bytes] = {}
        self.waiting: list[bytes] = []

    def add(self, sql: bytes, values: Sequence[Any]) -> bool:
        """False for a statement that is better left to psycopg: a rare one, or one with a long or unusual value."""
        typed = [self._literal(value) for value in values]
        if None in typed:
            return False
        types, literals = zip(*typed, strict=True) if typed else ((), ())
        name = self._prepared.get((sql, types))
        if name is None:
            if len(self._prepared) >= _MOST_PREPARED:
                return False
            name = b"flight_%d" % len(self._prepared)
            _checked(self._connection.pgconn.prepare(name, sql, types))
            self._prepared[sql, types] = name
        self.waiting.append(b"EXECUTE %s(%s)" % (name, b",".join(literals)) if literals else b"EXECUTE " + name)
        return True

    def _literal(self, value: Any) -> tuple[int, bytes] | None:
        kind = type(value)
        if kind is int:
            return _INTEGER if abs(value) < 2**31 else _BIGINT, b"'%d'" % value
        if kind is str and len(value) <= _LONGEST_LITERAL and "\0" not in value:
            return _INFERRED, self._quoted(value.encode())
        if value is None:
            return _INFERRED, b"NULL"
        if kind is float or kind is bool:
            return _FLOAT if kind is float else _BOOLEAN, b"'%r'" % value
        if kind is bytes and len(value) <= _LONGEST_LITERAL:
            return _BYTEA, self._quoted(b"\\x" + value.hex().encode())
        return None

    def send(self) -> Answer:
        text, self.waiting = b";".join(self.waiting), []
        return Answer(_checked(self._connection.pgconn.exec_(text)), self._connection)


def _checked(result: PGresult) -> PGresult:
    if result.status in (ExecStatus.COMMAND_OK, ExecStatus.TUPLES_OK):
        return result
    error = psycopg.errors.error_from_result(result)
    # An error with no code is libpq's own: the connection broke.
    raise error if error.sqlstate else psycopg.OperationalError(result.error_message.decode(errors="replace"))
