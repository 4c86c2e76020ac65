"""Transactions on PostgreSQL, with patience for a server that goes away."""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import psycopg
from psycopg import errors
from psycopg.pq import TransactionStatus

from orchestrator.errors import LedgerError
from orchestrator.ledger.commits import SharedCommits, Write
from orchestrator.ledger.database import FORMAT, Ledger, T, Transaction, require_known_format
from orchestrator.ledger.postgres.bell import Bell
from orchestrator.ledger.postgres.pool import Pool, Session
from orchestrator.ledger.postgres.server import PATIENCE, Connection, Server, is_passing
from orchestrator.ledger.postgres.statements import PostgresTransaction

_BEGIN_READ = (
    b"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;"
    b"SET LOCAL enable_seqscan = on; SET LOCAL idle_in_transaction_session_timeout = 0"
)
_BEGIN_WRITE = b"BEGIN ISOLATION LEVEL READ COMMITTED"
# A transaction that changed nothing leaves no receipt, and so waits for no disk: it is as good as not committed.
_RECEIPT = """
    INSERT INTO receipts (session, number, at)
    SELECT :session, :number, :now WHERE pg_current_xact_id_if_assigned() IS NOT NULL
    ON CONFLICT (session) DO UPDATE SET number = excluded.number, at = excluded.at"""
# Those of the schema in use, apart from any that an extension has brought.
_TABLES = """
    SELECT relname FROM pg_class c JOIN pg_namespace s ON s.oid = relnamespace
    WHERE nspname = current_schema() AND relkind IN ('r', 'p') AND NOT EXISTS (
        SELECT 1 FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e')"""
_OLDEST_SERVER = 13


class _Lost(Exception):
    """The connection broke, or could not be made, and the transaction is known not to have committed."""


class _Unanswered(Exception):
    """The connection broke during a commit."""


class PostgresLedger(Ledger):
    shared = True

    def __init__(self, home: Path, url: str, migrate: bool = True) -> None:
        self._server = Server(url)
        super().__init__(home)
        self.location = self._server.location
        self._start_afresh()
        try:
            self._patiently(lambda: self._open(self._server.connect_first(), migrate))
        except psycopg.Error as error:
            raise self._server.explained(error) from None
        _ledgers.add(self)

    def _start_afresh(self) -> None:
        self._pool = Pool(self._server)
        self._bell = Bell(self._server)
        self._commits = SharedCommits(self._commit_together)
        self._watching = threading.Lock()

    def _open(self, connection: Connection, migrate: bool) -> None:
        try:
            format = self._stored_format(connection)
            if format == FORMAT or not migrate:
                self._pool.idle.append(Session(connection))
                return
            self._migrate(connection, format)
            connection.close()
        except BaseException as error:
            lost = connection.broken
            connection.close()
            if lost:
                raise _Lost from error
            raise

    def _migrate(self, connection: Connection, format: int) -> None:
        from orchestrator.ledger.migrations import migrate_postgres
        from orchestrator.ledger.older_generations import require_none_may_act

        self._require_suitable(connection)
        dead = []
        try:
            if format:
                with self.read() as tx:
                    dead = require_none_may_act(tx, self)
        finally:
            self.close()  # statements that were prepared for the old tables
        try:
            migrate_postgres(connection, dead)
        except errors.DeadlockDetected as error:  # with a client of the old format
            raise _Lost from error
        except errors.CheckViolation as error:
            if error.diag.table_name != "generations":
                raise
            raise _Lost from error  # an older worker has booted meanwhile, and the next try names it

    def _stored_format(self, connection: Connection) -> int:
        tables = sorted(name for (name,) in connection.execute(_TABLES))
        if not tables:
            return 0
        if "ledger_format" not in tables:
            raise LedgerError(
                f"{self.location} is not a ledger: it holds another program's tables, such as {tables[0]}",
                "Give the ledger a database of its own, or a schema: end the URL with ?options=-csearch_path%3DSCHEMA."
                " The database was not changed.",
                code="not_a_ledger",
            )
        (stored,) = connection.execute("SELECT max(version_num) FROM ledger_format").fetchall()[0]
        require_known_format(str(stored), self.location)
        return int(stored)

    def _require_suitable(self, connection: Connection) -> None:
        if connection.info.server_version < _OLDEST_SERVER * 10_000:
            raise LedgerError(f"the server of {self.location} is too old", f"Use PostgreSQL {_OLDEST_SERVER} or later.")
        if (encoding := connection.info.parameter_status("server_encoding")) not in ("UTF8", "SQL_ASCII"):
            raise LedgerError(
                f"{self.location} has the encoding {encoding}, which cannot hold every text",
                "Make the database with: createdb --encoding=UTF8 --template=template0 NAME",
            )

    def _patiently(self, call: Callable[[], T], patience: float = PATIENCE) -> T:
        try:
            return call()
        except _Lost:
            self.close()  # the idle connections have most likely gone the same way
        import tenacity

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Lost),
            wait=tenacity.wait_random_exponential(0.05, 1),
            stop=tenacity.stop_after_delay(patience),
            reraise=True,
        )
        try:
            return retrying(call)
        except _Lost as lost:
            raise self._server.explained(lost.__cause__) from None

    def _begin(self, statement: bytes) -> tuple[Session, PostgresTransaction]:
        """Sends nothing if it can help it: the beginning travels with the transaction's first statement."""
        try:
            session = self._pool.take()
            try:
                now = session.now()
            except BaseException:
                self._pool.give_back(session)
                raise
        except psycopg.Error as error:
            raise _Lost from error
        session.flights.waiting.append(statement)
        return session, PostgresTransaction(session, now, self.skew)

    @contextlib.contextmanager
    def read(self) -> Iterator[Transaction]:
        session, tx = self._patiently(lambda: self._begin(_BEGIN_READ))
        try:
            yield tx
        except psycopg.Error as error:
            if is_passing(error) or isinstance(error, errors.InsufficientPrivilege):
                raise self._server.explained(error) from None
            raise
        finally:
            self._pool.give_back(session)

    def write(self, work: Callable[[Transaction], T]) -> T:
        result, tx = self._patiently(lambda: self._try(work))
        if tx.ready > 0 or tx.news:
            self._bell.ring_here(tx.news)
        if tx.changed:
            self._tell_watchers(tx.changed)
        return result

    def write_in_company(self, work: Callable[[Transaction], T]) -> T:
        result: T = self._commits.write(work)
        return result

    def _commit_together(self, batch: list[Write]) -> None:
        def run_all(tx: Transaction) -> None:
            for each in batch:
                each.result = each.work(tx)

        try:
            self.write(run_all)
        except Exception as error:
            if len(batch) == 1 or isinstance(error, LedgerError):
                raise
            # The statements travelled together, so only trying each alone tells whose failed.
            for each in batch:
                try:
                    each.result = self.write(each.work)
                except Exception as own:
                    each.error = own

    def _try(self, work: Callable[[Transaction], T]) -> tuple[T, Transaction]:
        while True:
            session, tx = self._begin(_BEGIN_WRITE)
            try:
                try:
                    tx.put("SELECT pg_advisory_xact_lock(:session)", session=session.id)  # for `_has_committed`
                    result = work(tx)
                    self._commit(session, tx)
                finally:
                    self._pool.give_back(session)
            except (errors.DeadlockDetected, errors.SerializationFailure):
                continue
            except errors.InsufficientPrivilege as error:
                raise self._server.explained(error) from None
            except psycopg.Error as error:
                if is_passing(error):
                    raise _Lost from error
                raise
            except _Unanswered as error:
                if not self._has_committed(session):
                    raise _Lost from error
            return result, tx

    def _commit(self, session: Session, tx: PostgresTransaction) -> None:
        # The commit goes by itself: if its answer is lost, the server must already hold this transaction's lock.
        tx.flush()
        if session.connection.pgconn.transaction_status == TransactionStatus.INERROR:
            raise LedgerError("a statement failed inside a write, and its error was swallowed", "Report this.")
        session.commits += 1
        tx.put(_RECEIPT, session=session.id, number=session.commits, now=tx.now)
        session.flights.waiting.append(b"COMMIT")
        if tx.ready > 0 or tx.news:
            # After the commit: the server lets transactions that notify wait for the disk only one at a time.
            session.flights.waiting.append(self._bell.statement(tx.news).encode())
        try:
            session.flights.send(interruptible=False)  # what follows a Ctrl-C must not race with this commit
        except psycopg.Error as error:
            session.connection.close()
            raise _Unanswered(str(error)) from None

    def _has_committed(self, session: Session) -> bool:
        """Guessing either way could repeat or lose work, so this waits for as long as the server is away.

        It goes by the receipt, not the transaction's id: after a crash the server may give that id to another.
        """

        def look() -> bool:
            try:
                with self._server.connect() as connection:
                    # The lock is free once the transaction has ended. Until then its commit may be on its way.
                    connection.execute("SELECT pg_advisory_xact_lock(%s)", [session.id])
                    receipt = connection.execute("SELECT number FROM receipts WHERE session = %s", [session.id])
                    return receipt.fetchall() == [(session.commits,)]
            except psycopg.Error as error:
                raise _Lost from error

        return self._patiently(look, patience=float("inf"))

    def listen(self, wake: Callable[[bool], None]) -> AbstractContextManager[None]:
        return self._bell.listen(wake)

    def damage(self) -> list[str]:
        """The server guards its own pages and constraints."""
        return []

    def close(self) -> None:
        self._pool.close()


_ledgers: weakref.WeakSet[PostgresLedger] = weakref.WeakSet()
_inherited: list[Pool] = []


def _after_fork_in_child() -> None:
    for ledger in _ledgers:
        # Kept, never used and never closed: closing would end the parent's sessions.
        _inherited.append(ledger._pool)
        ledger._start_afresh()


os.register_at_fork(after_in_child=_after_fork_in_child)
