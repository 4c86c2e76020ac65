"""Transactions on PostgreSQL, with patience for a server that goes away."""

from __future__ import annotations

import contextlib
import os
import random
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import psycopg
from psycopg import errors
from psycopg.pq import TransactionStatus

from orchestrator.errors import LedgerError
from orchestrator.storage.database import FORMAT, Ledger, T, Transaction, require_known_format
from orchestrator.storage.group_commit import GroupCommit, Write
from orchestrator.storage.migrations import Preflight, Statement, migrate_postgres
from orchestrator.storage.postgres.notifier import Notifier
from orchestrator.storage.postgres.pool import Pool, Purpose, Session
from orchestrator.storage.postgres.schemas import find_schema
from orchestrator.storage.postgres.server import PATIENCE, Connection, Server, is_passing
from orchestrator.storage.postgres.statements import PostgresTransaction

# A transaction that changed nothing leaves no receipt, and so waits for no disk: it is as good as not committed.
_RECEIPT = """
    INSERT INTO receipts (session, number, at)
    SELECT :session, :number, :now WHERE pg_current_xact_id_if_assigned() IS NOT NULL
    ON CONFLICT (session) DO UPDATE SET number = excluded.number, at = excluded.at"""
_OLDEST_SERVER = 13
_URGENT_PAUSE = 0.1  # in which other urgent writes get the reserved connection


class _Lost(Exception):
    """The connection broke, or could not be made, and the transaction is known not to have committed."""


class _NotConnected(_Lost):
    """No connection could be had, which says nothing about those that are open."""


class _Unanswered(Exception):
    """The connection broke during a commit."""


class PostgresLedger(Ledger):
    shared = True

    def __init__(self, home: Path, url: str, preflight: Preflight | None) -> None:
        """Makes or migrates the ledger if need be. With no `preflight`, it leaves the ledger as it is."""
        self._server = Server(url)
        super().__init__(home)
        self.location = self._server.location
        self._start_afresh()
        try:
            self._patiently(lambda: self._open(self._server.connect_first(), preflight))
        except psycopg.Error as error:
            raise self._server.explained(error) from None
        _ledgers.add(self)

    def _start_afresh(self) -> None:
        self._pool = Pool(self._server)
        self._notifier = Notifier(self._server, self._backend)
        self._commits = GroupCommit(self._commit_together)
        self._watching = threading.Lock()

    def _open(self, connection: Connection, preflight: Preflight | None) -> None:
        try:
            if connection.is_pooled:
                self._require_transactions(connection)
            format = self._stored_format(connection)
            if format == FORMAT or preflight is None:
                self._pool.idle.append(Session(connection, self._server.schema))
                return
            self._migrate(connection, format, preflight)
            connection.close()
        except BaseException as error:
            lost = connection.broken and not isinstance(error, LedgerError)
            connection.close()
            if lost:
                raise _Lost from error
            raise

    def _migrate(self, connection: Connection, format: int, preflight: Preflight) -> None:
        self._require_suitable(connection)
        first: Sequence[Statement] = ()
        try:
            if format:
                with self.read() as tx:
                    first = preflight(tx, self)
        finally:
            self.close()  # statements that were prepared for the old tables
        self._choose_schema(connection)
        try:
            migrate_postgres(connection, first)
        except errors.DeadlockDetected as error:  # with a client of the old format
            raise _Lost from error
        except errors.CheckViolation as error:
            if error.diag.table_name != "generations":
                raise
            raise _Lost from error  # an older worker has booted meanwhile, and the next try names it

    def _choose_schema(self, connection: Connection) -> None:
        """Makes a migration put its new tables beside the old."""
        schema = self._server.schema
        if not connection.is_pooled:
            connection.execute(f"SET search_path = {schema.quoted}".encode())
        elif not schema.is_first:
            raise LedgerError(
                f"{self.location} cannot be migrated through a pooler: its schema, {schema.name}, is not the first on"
                " search_path",
                "Run `orchestrator check` once with the server's own address, or put that schema first.",
            )

    def _require_transactions(self, connection: Connection) -> None:
        try:
            connection.execute("BEGIN")
            connection.execute("ROLLBACK")
        except psycopg.Error as error:
            if "statement pooling" not in str(error):
                raise
            raise LedgerError(
                f"the pooler of {self.location} is in statement mode, which allows no transactions",
                "Set its pool_mode to transaction or session, or connect to the server itself.",
            ) from None

    def _stored_format(self, connection: Connection) -> int:
        """Finds the ledger's schema, and reads its format. That is 0 if there is no ledger yet."""
        schema = find_schema(connection)
        if schema is None:
            raise LedgerError(
                f"cannot use the ledger {self.location}: search_path names no schema that this user may use",
                "Make the schema with CREATE SCHEMA, or connect as the user who owns it.",
            )
        self._server.schema = schema
        tables = schema.tables(connection)
        if not tables:
            return 0
        if "ledger_format" not in tables:
            raise LedgerError(
                f"{self.location} is not a ledger: it holds another program's tables, such as {tables[0]}",
                "Give the ledger a database of its own, or a schema: end the URL with ?options=-csearch_path%3DSCHEMA."
                " The database was not changed.",
                code="not_a_ledger",
            )
        (stored,) = connection.execute(f"SELECT max(version_num) FROM {schema.quoted}.ledger_format").fetchall()[0]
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
        # Not with tenacity: it is slow to import at the start, and later no descriptor may be free to import it.
        deadline, pause = None, 0.0
        while True:
            try:
                return call()
            except _Lost as lost:
                if not isinstance(lost, _NotConnected):
                    self.close()  # the idle connections have most likely gone the same way
                deadline = deadline or time.monotonic() + patience
                if time.monotonic() > deadline:
                    raise self._server.explained(lost.__cause__) from None
            time.sleep(random.uniform(0, pause))
            pause = min(pause * 2 + 0.05, 1)

    def _begin(self, purpose: Purpose) -> tuple[Session, PostgresTransaction]:
        try:
            session = self._pool.take(purpose)
        except psycopg.Error as error:
            raise _NotConnected from error
        try:
            return session, PostgresTransaction(session, session.begin(purpose), self.skew)
        except BaseException as error:
            self._pool.give_back(session)
            if isinstance(error, psycopg.Error):
                raise _Lost from error
            raise

    def _backend(self) -> int:
        with self.read() as tx:
            return int(tx.value("SELECT pg_backend_pid()"))

    @contextlib.contextmanager
    def read(self) -> Iterator[Transaction]:
        session, tx = self._patiently(lambda: self._begin("read"))
        try:
            yield tx
        except psycopg.Error as error:
            if is_passing(error) or isinstance(error, errors.InsufficientPrivilege):
                raise self._server.explained(error) from None
            raise
        finally:
            self._pool.give_back(session)

    def write(self, work: Callable[[Transaction], T]) -> T:
        return self._write(work, "write")

    def write_urgently(self, work: Callable[[Transaction], T]) -> T:
        return self._write(work, "urgent")

    def _write(self, work: Callable[[Transaction], T], purpose: Purpose) -> T:
        result, tx = self._patiently(lambda: self._try(work, purpose))
        if (news := tx.notification()) is not None:
            self._notifier.ring_here(news)
        self._committed(tx)
        return result

    def group_commit(self, work: Callable[[Transaction], T]) -> T:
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

    def _try(self, work: Callable[[Transaction], T], purpose: Purpose) -> tuple[T, Transaction]:
        while True:
            session, tx = self._begin(purpose)
            is_reserved = session.is_reserved
            try:
                try:
                    tx.execute_deferred(
                        "SELECT pg_advisory_xact_lock(:session)", session=session.id
                    )  # for `_has_committed`
                    result = work(tx)
                    self._commit(session, tx)
                finally:
                    self._pool.give_back(session)
            except (errors.DeadlockDetected, errors.SerializationFailure):
                continue
            except errors.InsufficientPrivilege as error:
                raise self._server.explained(error) from None
            except psycopg.Error as error:
                if is_reserved and isinstance(error, errors.LockNotAvailable):
                    time.sleep(_URGENT_PAUSE)
                    continue
                if is_passing(error):
                    raise _Lost from error
                raise
            except _Unanswered as error:
                if not self._has_committed(session, purpose):
                    raise _Lost from error
            return result, tx

    def _commit(self, session: Session, tx: PostgresTransaction) -> None:
        # The commit goes by itself: if its answer is lost, the server must already hold this transaction's lock.
        tx.flush()
        if session.connection.pgconn.transaction_status == TransactionStatus.INERROR:
            raise LedgerError("a statement failed inside a write, and its error was swallowed", "Report this.")
        session.commits += 1
        tx.execute_deferred(_RECEIPT, session=session.id, number=session.commits, now=tx.now)
        session.pipeline.waiting.append(b"COMMIT")
        if (news := tx.notification()) is not None:
            # After the commit: the server lets transactions that notify wait for the disk only one at a time.
            session.pipeline.waiting.append(self._notifier.statement(news).encode())
        try:
            session.pipeline.send(interruptible=False)  # what follows a Ctrl-C must not race with this commit
        except psycopg.Error as error:
            session.connection.close()
            raise _Unanswered(str(error)) from None

    def _has_committed(self, session: Session, purpose: Purpose) -> bool:
        """Guessing either way could repeat or lose work, so this waits for as long as the server is away.

        It goes by the receipt, not the transaction's id: after a crash the server may give that id to another.
        """

        def look() -> bool:
            other, tx = self._begin(purpose)
            try:
                # The lock is free once the transaction has ended. Until then its commit may be on its way.
                tx.execute_deferred("SELECT pg_advisory_xact_lock(:session)", session=session.id)
                number = tx.value("SELECT number FROM receipts WHERE session = :session", session=session.id)
                return bool(number == session.commits)
            except psycopg.Error as error:
                raise _Lost from error
            finally:
                self._pool.give_back(other)

        return self._patiently(look, patience=float("inf"))

    def listen(self, wake: Callable[[bool], None]) -> AbstractContextManager[None]:
        return self._notifier.listen(wake)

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
