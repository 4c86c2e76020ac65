"""The ledger on PostgreSQL: a small pool, `LISTEN`, and patience with a server that goes away."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import re
import threading
import time
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import psycopg
import sqlalchemy
import tenacity
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy.dialects.postgresql.base import PGDialect

from orchestrator.errors import InvalidInput, LedgerError, LedgerUnavailable
from orchestrator.ledger.database import FORMAT, Ledger, Row, T, Transaction

Connection = psycopg.Connection[Row]

_PATIENCE = 30.0  # seconds for which a call waits for the server; workers then call again
_IDLE_CONNECTIONS = 12
_DEFAULTS = {
    "application_name": "orchestrator",
    "client_encoding": "utf8",
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}
_CLOCK = "CAST(extract(epoch FROM clock_timestamp()) AS float8)"
_BEGIN_READ = f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SET LOCAL jit = off; SELECT {_CLOCK}".encode()
# The queue swings between empty and huge, so a plan made while it was empty must still use its indexes.
# The timeout frees the row locks of a worker that froze, or was cut off, inside a write.
_BEGIN_WRITE = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL jit = off; SET LOCAL enable_seqscan = off;"
    f"SET LOCAL idle_in_transaction_session_timeout = 10000; SELECT {_CLOCK}, pg_current_xact_id()"
).encode()
_DIALECT = PGDialect(paramstyle="numeric_dollar")  # type: ignore[no-untyped-call]
_cursor_numbers = itertools.count()


@functools.lru_cache(maxsize=2000)
def _compiled(sql: str) -> tuple[bytes, list[str]]:
    elements = r"json_array_elements_text(CAST(\1 AS json))"
    sql = re.sub(r"\bTEXTS\((:\w+)\)", f"(SELECT {elements} AS value)", sql)
    sql = re.sub(r"\bNUMBERS\((:\w+)\)", f"(SELECT CAST({elements} AS bigint) AS value)", sql)
    # The weaker lock lets others insert rows that refer to this one.
    compiled = sqlalchemy.text(sql.replace("FOR UPDATE", "FOR NO KEY UPDATE")).compile(dialect=_DIALECT)
    return str(compiled).encode(), list(compiled.positiontup or ())


class PostgresTransaction(Transaction):
    dialect = "postgresql"

    def __init__(self, connection: Connection, now: float) -> None:
        super().__init__(now)
        self._connection = connection
        self._cursor = psycopg.RawCursor(connection)

    def _execute(self, sql: str, params: dict[str, Any]) -> Any:
        text, names = _compiled(sql)
        return self._cursor.execute(text, [params[name] for name in names])

    def stream(self, sql: str, /, **params: Any) -> Iterator[Row]:
        text, names = _compiled(sql)
        name = f"rows_{next(_cursor_numbers)}".encode()
        cursor = psycopg.RawCursor(self._connection)
        cursor.execute(b"DECLARE %s NO SCROLL CURSOR FOR %s" % (name, text), [params[n] for n in names], prepare=False)
        while rows := cursor.execute(b"FETCH 2000 FROM " + name, prepare=False).fetchall():
            yield from rows
        cursor.execute(b"CLOSE " + name, prepare=False)

    def many(self, sql: str, rows: Iterable[Row]) -> None:
        numbers = itertools.count(1)
        self._cursor.executemany(re.sub(r"\?", lambda _: f"${next(numbers)}", sql).encode(), rows)

    def lock(self, name: str) -> None:
        self.run("SELECT pg_advisory_xact_lock(hashtextextended(:name, 0))", name=name)


class _Lost(Exception):
    """The connection broke, or could not be made, and the transaction is known not to have committed."""


def _is_passing(error: psycopg.Error) -> bool:
    """Whether the connection or the server's state is at fault, and not the statement."""
    state = error.sqlstate
    if state is None:
        return isinstance(error, psycopg.OperationalError | psycopg.InterfaceError)
    return state[:2] in ("08", "53", "57") or state == "25P03"


class PostgresLedger(Ledger):
    shared = True

    def __init__(self, home: Path, url: str) -> None:
        try:
            given = conninfo_to_dict(url)
        except psycopg.Error:
            given = {"host": "@"}
        # A password with a bare @ or / spills into the fields that messages show.
        if "@" in f"{given.get('host')}{given.get('dbname')}" or not re.fullmatch(
            r"[\d,]*", str(given.get("port", ""))
        ):
            raise InvalidInput(
                "the PostgreSQL URL cannot be read",
                "Write postgresql://USER:PASSWORD@HOST:PORT/NAME, with any @, / or % in the password percent-encoded.",
            )
        super().__init__(home)
        self._settings: dict[str, Any] = {**_DEFAULTS, **given}
        port = f":{given['port']}" if "port" in given else ""
        self.location = f"postgresql://{given.get('host', '')}{port}/{given.get('dbname', '')}"
        self._start_afresh()
        try:
            if self._stored_format() != FORMAT:
                from orchestrator.ledger.migrations import migrate_postgres

                with self.connect() as connection:
                    migrate_postgres(connection)
        except (psycopg.Error, sqlalchemy.exc.DBAPIError) as error:
            raise self._unavailable(getattr(error, "orig", error)) from None
        _ledgers.add(self)

    def _start_afresh(self) -> None:
        self._idle: list[Connection] = []
        self._listeners: list[Callable[[bool], None]] = []
        self._hearing = False
        self._watching = threading.Lock()
        self._sender = os.urandom(4).hex()

    def connect(self) -> Connection:
        connection = psycopg.connect(**self._settings, autocommit=True, prepare_threshold=2)
        # A server may be set to answer before its commit is on disk. A stricter setting is left alone.
        connection.execute(
            "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
        )
        return connection

    def _stored_format(self) -> int:
        connection = self.connect()
        self._idle.append(connection)
        try:
            rows = connection.execute("SELECT version_num FROM ledger_format").fetchall()
        except errors.UndefinedTable:
            return 0
        self._require_known(rows[0][0])
        return int(rows[0][0])

    def _unavailable(self, error: BaseException | None) -> LedgerUnavailable:
        why = str(error).strip().partition("\n")[0]
        if password := self._settings.get("password"):
            why = why.replace(password, "***")
        return LedgerUnavailable(
            f"cannot use the ledger {self.location}: {why}",
            "Check that the server is up, that the database exists, and ORCHESTRATOR_DATABASE.",
        )

    def _patiently(self, call: Callable[[], T], patience: float = _PATIENCE) -> T:
        try:
            return call()
        except _Lost:
            self.close()
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Lost),
            wait=tenacity.wait_random_exponential(0.05, 1),
            stop=tenacity.stop_after_delay(patience),
            reraise=True,
        )
        try:
            return retrying(call)
        except _Lost as lost:
            raise self._unavailable(lost.__cause__) from None

    def _begin(self, statement: bytes) -> tuple[Connection, list[bytes]]:
        connection = None
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self.connect()
            result = connection.pgconn.exec_(statement)
            if not result.ntuples:
                raise psycopg.OperationalError(result.get_error_message() or "the connection was lost")
            return connection, [result.get_value(0, column) or b"" for column in range(result.nfields)]
        except psycopg.Error as error:
            if connection is not None:
                connection.close()
            raise _Lost from error

    def _give_back(self, connection: Connection) -> None:
        with contextlib.suppress(psycopg.Error):
            if connection.pgconn.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                # Not `rollback()`, which would also forget the prepared statements.
                connection.pgconn.exec_(b"ROLLBACK")
        healthy = connection.pgconn.transaction_status == psycopg.pq.TransactionStatus.IDLE
        if healthy and len(self._idle) < _IDLE_CONNECTIONS:
            self._idle.append(connection)
        else:
            connection.close()

    @contextlib.contextmanager
    def read(self) -> Iterator[Transaction]:
        connection, (now,) = self._patiently(lambda: self._begin(_BEGIN_READ))
        try:
            yield PostgresTransaction(connection, float(now) + self.skew)
        except psycopg.Error as error:
            if _is_passing(error):
                raise self._unavailable(error) from None
            raise
        finally:
            self._give_back(connection)

    def write(self, work: Callable[[Transaction], T]) -> T:
        result, tx = self._patiently(lambda: self._try(work))
        if tx.ready > 0 or tx.news:
            for wake in self._listeners:
                wake(tx.news)
        if tx.changed:
            self._tell_watchers(tx.changed)
        return result

    def _try(self, work: Callable[[Transaction], T]) -> tuple[T, Transaction]:
        while True:
            connection, (now, number) = self._begin(_BEGIN_WRITE)
            try:
                tx = PostgresTransaction(connection, float(now) + self.skew)
                result = work(tx)
                notify = f"NOTIFY orchestrator, '{tx.news:d}{self._sender}';" if tx.ready > 0 or tx.news else ""
                self._commit(connection, f"{notify}COMMIT".encode(), number.decode())
                return result, tx
            except (errors.DeadlockDetected, errors.SerializationFailure):
                continue
            except psycopg.Error as error:
                if _is_passing(error):
                    raise _Lost from error
                raise
            finally:
                self._give_back(connection)

    def _commit(self, connection: Connection, statement: bytes, number: str) -> None:
        try:
            answer = connection.pgconn.exec_(statement)
            if answer.command_status == b"COMMIT":
                return
            if answer.command_status == b"ROLLBACK":
                raise LedgerError("a statement failed inside a write, and its error was swallowed", "Report this.")
            why = answer.get_error_message()
        except psycopg.Error as error:
            why = str(error)
        connection.close()
        # The answer was lost, not necessarily the commit. Guessing either way could repeat or lose work,
        # so this waits for as long as the server is away.
        if not self._patiently(lambda: self._has_committed(number), patience=float("inf")):
            raise _Lost from psycopg.OperationalError(why)

    def _has_committed(self, number: str) -> bool:
        try:
            with self.connect() as connection:
                status = connection.execute("SELECT pg_xact_status(CAST(%s AS xid8))", [number]).fetchall()[0][0]
        except errors.InvalidParameterValue:  # "in the future": a crash took the transaction with it
            return False
        except psycopg.Error as error:
            raise _Lost from error
        if status == "in progress":
            raise _Lost
        return bool(status == "committed")

    @contextlib.contextmanager
    def listen(self, wake: Callable[[bool], None]) -> Iterator[None]:
        with self._watching:
            self._listeners = [*self._listeners, wake]
            if not self._hearing:
                self._hearing = True
                threading.Thread(target=self._hear, name="orchestrator-listen", daemon=True).start()
        try:
            yield
        finally:
            with self._watching:
                self._listeners = [other for other in self._listeners if other is not wake]

    def _hear(self) -> None:
        while True:
            try:
                with self.connect() as connection:
                    connection.execute("LISTEN orchestrator")
                    for wake in self._listeners:
                        wake(True)
                    while self._listeners:
                        for notice in connection.notifies(timeout=1):
                            for wake in self._listeners if notice.payload[1:] != self._sender else ():
                                wake(notice.payload[:1] == "1")
            except psycopg.Error:
                time.sleep(0.5)
            with self._watching:
                if not self._listeners:
                    self._hearing = False
                    return

    def damage(self) -> list[str]:
        """The server guards its own pages and constraints."""
        return []

    def close(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self._idle.pop().close()


_ledgers: weakref.WeakSet[PostgresLedger] = weakref.WeakSet()
_inherited: list[Connection] = []


def _after_fork_in_child() -> None:
    for ledger in _ledgers:
        # Kept, never used and never closed: closing would end the parent's sessions.
        _inherited.extend(ledger._idle)
        ledger._start_afresh()


os.register_at_fork(after_in_child=_after_fork_in_child)
