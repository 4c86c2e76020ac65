"""Sending several statements in one round trip, which is most of what a small statement costs."""

from __future__ import annotations

import contextlib
import itertools
import re
import select
import threading
from collections.abc import Sequence
from typing import Any

import psycopg
from psycopg.adapt import Transformer
from psycopg.pq import ConnStatus, Escaping, ExecStatus
from psycopg.pq.abc import PGresult

from orchestrator.storage.postgres.server import Connection
from orchestrator.storage.rows import Row

_MOST_PREPARED = 300
_LONGEST_LITERAL = 8192
_INFERRED, _BOOLEAN, _BYTEA, _BIGINT, _INTEGER, _FLOAT = 0, 16, 17, 20, 23, 701  # PostgreSQL's type numbers
_TYPE_NAMES = {_BOOLEAN: b"boolean", _BYTEA: b"bytea", _BIGINT: b"bigint", _INTEGER: b"integer", _FLOAT: b"float8"}
_MARKS = re.compile(rb"'[^']*'|\$(\d+)")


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


class Pipeline:
    """One connection's statements that are waiting to be sent."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._quoted = Escaping(connection.pgconn).escape_literal
        self._prepared: dict[tuple[bytes, tuple[int, ...]], bytes] = {}
        self._numbers = itertools.count()  # never reused: Ctrl-C may come between preparing and noting it
        self.waiting: list[bytes] = []

    def add(self, sql: bytes, values: Sequence[Any]) -> bool:
        """False for a statement that is better left to psycopg: a rare one, or one with a long or unusual value."""
        typed = [self._literal(value) for value in values]
        if None in typed:
            return False
        types, literals = zip(*typed, strict=True) if typed else ((), ())
        if self._connection.is_pooled:
            self.waiting.append(_with_values(sql, types, literals))
            return True
        name = self._prepared.get((sql, types))
        if name is None:
            if len(self._prepared) >= _MOST_PREPARED:
                return False
            name = b"statement_%d" % next(self._numbers)
            self._connection.pgconn.send_prepare(name, sql, types)
            _checked(self._last_result())
            self._prepared[sql, types] = name
        self.waiting.append(b"EXECUTE %s(%s)" % (name, b",".join(literals)) if literals else b"EXECUTE " + name)
        return True

    def _literal(self, value: Any) -> tuple[int, bytes] | None:
        kind = type(value)
        if kind is int:
            return _INTEGER if abs(value) < 2**31 else _BIGINT, b"'%d'" % value
        if isinstance(value, str) and len(value) <= _LONGEST_LITERAL and "\0" not in value:
            return _INFERRED, self._quoted(value.encode())
        if value is None:
            return _INFERRED, b"NULL"
        if kind is float or kind is bool:
            return _FLOAT if kind is float else _BOOLEAN, b"'%r'" % value
        if kind is bytes and len(value) <= _LONGEST_LITERAL:
            return _BYTEA, self._quoted(b"\\x" + value.hex().encode())
        return None

    def send(self, interruptible: bool = True) -> Answer:
        text, self.waiting = b";".join(self.waiting), []
        link = self._connection.pgconn
        # libpq's own wait is cheaper, but deaf to signals, which only the main thread handles.
        if interruptible and threading.current_thread() is threading.main_thread():
            link.send_query(text)
            return Answer(_checked(self._last_result()), self._connection)
        return Answer(_checked(link.exec_(text)), self._connection)

    def _last_result(self) -> PGresult:
        """After an interruption the connection is still busy, so the pool closes it."""
        link, last = self._connection.pgconn, None
        try:
            while link.flush():
                self._wait_until(select.POLLIN | select.POLLOUT)
            while link.status == ConnStatus.OK:
                while link.is_busy():
                    self._wait_until(select.POLLIN)
                if (result := link.get_result()) is None:
                    break
                last = result
        except (KeyboardInterrupt, SystemExit):
            # The server would go on, and keep its locks. An older libpq can only cancel with no time limit.
            if psycopg.capabilities.has_cancel_safe():
                with contextlib.suppress(psycopg.Error):
                    self._connection.cancel_safe(timeout=1)
            raise
        if last is None or link.status != ConnStatus.OK:
            raise psycopg.OperationalError(link.error_message.decode(errors="replace"))
        return last

    def _wait_until(self, events: int) -> None:
        link, poll = self._connection.pgconn, select.poll()
        poll.register(link.socket, events)
        poll.poll(100)  # a signal that another thread received does not end the wait
        link.consume_input()


def _with_values(sql: bytes, types: Sequence[int], literals: Sequence[bytes]) -> bytes:
    """The statement with its values in place of its marks, typed as they would be in a prepared one."""
    values = [
        literal if kind == _INFERRED else b"CAST(%s AS %s)" % (literal, _TYPE_NAMES[kind])
        for kind, literal in zip(types, literals, strict=True)
    ]
    # The line break ends any comment, which would otherwise hide the statement that follows.
    return _MARKS.sub(lambda mark: values[int(mark[1]) - 1] if mark[1] else mark[0], sql) + b"\n"


def _checked(result: PGresult) -> PGresult:
    if result.status in (ExecStatus.COMMAND_OK, ExecStatus.TUPLES_OK):
        return result
    error = psycopg.errors.error_from_result(result)
    # An error with no code is libpq's own: the connection broke.
    raise error if error.sqlstate else psycopg.OperationalError(result.error_message.decode(errors="replace"))
