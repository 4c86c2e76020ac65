"""Transactions on SQLite: WAL, a sync for every commit, one writing connection for each process."""

from __future__ import annotations

import contextlib
import errno
import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

from orchestrator import system
from orchestrator.errors import LedgerError, LedgerUnavailable
from orchestrator.ledger.commits import SharedCommits, Write
from orchestrator.ledger.database import FORMAT, Ledger, T, Transaction, require_known_format, stored_format
from orchestrator.ledger.sqlite.bell import Bell
from orchestrator.ledger.sqlite.statements import SqliteTransaction
from orchestrator.ledger.sqlite.write_lock import WriteLock

PAGE_SIZE = 2048
# A small log is soon reused, and a sync of bytes that are overwritten is cheaper than one that grows the file.
_WAL_BYTES = 1024 * 1024
_OLDEST = (3, 35)  # the first with RETURNING


def _unfit(how: str) -> LedgerError:
    return LedgerError(
        f"this Python's SQLite {how}; a ledger needs {_OLDEST[0]}.{_OLDEST[1]} or later, with FTS5 and JSON",
        "Use a Python that brings its own, such as uv's or conda-forge's, or use PostgreSQL.",
        code="unfit_sqlite",
    )


class SqliteLedger(Ledger):
    shared = False

    def __init__(self, home: Path, path: Path, migrate: bool = True) -> None:
        if sqlite3.sqlite_version_info < _OLDEST:
            raise _unfit(f"is version {sqlite3.sqlite_version}")
        for place in (home, path):
            if kind := system.network_file_system(place):
                raise LedgerError(
                    f"{place} is on a network file system ({kind}), where SQLite's locks are not safe",
                    "Choose a local folder with --home, or use PostgreSQL.",
                )
        super().__init__(home)
        self.path = path
        self.location = str(path)
        self._start_afresh()
        try:
            if self._stored_format() != (FORMAT, True) and migrate:
                self._migrate()
        except (sqlite3.Error, OSError) as error:
            self.close()
            raise self._explained(error) from None
        except LedgerError:
            self.close()
            raise
        _ledgers.add(self)

    def _start_afresh(self) -> None:
        self._writing = threading.Lock()
        self._writer: sqlite3.Cursor | None = None
        self._readers: list[sqlite3.Connection] = []
        self._lent: set[sqlite3.Connection] = set()
        self._write_lock = WriteLock(Path(f"{self.path}-lock"))
        self._commits = SharedCommits(self._commit)
        self._bell = Bell(Path(f"{self.path}-bells"))
        self._watching = threading.Lock()

    def _connect(self, mode: str = "rw") -> sqlite3.Connection:
        connection = sqlite3.connect(
            f"{self.path.as_uri()}?mode={mode}",
            uri=True,
            timeout=30,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=256,
        )
        try:
            connection.executescript(
                "PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA foreign_keys=ON;"
                f"PRAGMA wal_autocheckpoint={_WAL_BYTES // PAGE_SIZE}; PRAGMA journal_size_limit={16 * _WAL_BYTES}"
            )
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _stored_format(self) -> tuple[int, bool]:
        """The format, or 0 for an empty file; and whether the file is in WAL mode, which a backup is not."""
        if not self.path.exists():
            return 0, False
        with self.read() as tx:
            tables = {name for (name,) in tx.all("SELECT name FROM sqlite_master WHERE type = 'table'")}
            if not tables:
                return 0, False
            if "ledger_format" not in tables:
                raise self._not_a_ledger("it is another program's database")
            stored = stored_format(tx)
            in_wal_mode = tx.value("PRAGMA journal_mode") == "wal"
        require_known_format(stored, self.location)
        return int(stored), in_wal_mode

    def _migrate(self) -> None:
        from orchestrator.ledger.migrations import migrate_sqlite
        from orchestrator.ledger.older_generations import require_none_may_act

        with self._write_lock:
            format, in_wal_mode = self._stored_format()
            if format == FORMAT and in_wal_mode:
                return
            dead = []
            if format:
                with self.read() as tx:
                    dead = require_none_may_act(tx, self)
            if not self.path.exists():
                self.path.touch(0o600)
            with contextlib.closing(self._connect()) as connection:
                connection.execute(f"PRAGMA page_size={PAGE_SIZE}")
                self._switch_to_wal(connection)
                migrate_sqlite(connection, dead)

    def _switch_to_wal(self, connection: sqlite3.Connection) -> None:
        # The switch does not honour the busy timeout, and another first boot may be reading.
        for patience in range(500, -1, -1):
            try:
                (mode,) = connection.execute("PRAGMA journal_mode=WAL").fetchall()[0]
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or not patience:
                    raise
                time.sleep(0.01)
        if mode != "wal":  # SQLite declines without an error
            raise LedgerError(
                f"SQLite cannot keep a write-ahead log for {self.path}",
                "Choose a folder on another local disk with --home, or use PostgreSQL.",
            )

    def _not_a_ledger(self, why: str) -> LedgerError:
        return LedgerError(
            f"{self.path} is not a ledger: {why}",
            "Choose another --home or --database, or put a backup in its place. The file was not changed.",
            code="not_a_ledger",
        )

    def _explained(self, error: BaseException) -> BaseException:
        """The error to show for one from the driver or the OS. Those of a faulty statement pass unchanged."""
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if isinstance(error, OSError) and error.errno not in (errno.ENOSPC, errno.EDQUOT):
            return self._unwritable(self.path.parent, error)
        if isinstance(error, OSError) or code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            return LedgerUnavailable(
                f"cannot write the ledger {self.path}: the disk is full or failing ({error})",
                "Free some space. Nothing that was committed is lost, and workers go on by themselves.",
            )
        if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL):
            return LedgerUnavailable(f"another program has locked the ledger {self.path}", "Close it, and try again.")
        if code == sqlite3.SQLITE_NOTADB:
            return self._not_a_ledger("it is not a database, or its beginning is damaged")
        if code == sqlite3.SQLITE_CORRUPT:
            return LedgerError(
                f"the ledger {self.path} is damaged ({error})",
                "Stop its workers, keep a copy of it, and put a backup in its place.",
                code="damaged_ledger",
            )
        if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
            return LedgerError(
                f"cannot open the ledger {self.path} for writing ({error})",
                "Check its permissions, or choose another --home.",
            )
        if "no such table: json_each" in str(error):  # optional before 3.38
            return _unfit("was built without JSON")
        return _unfit("was built without FTS5") if "no such module: fts5" in str(error) else error

    @contextlib.contextmanager
    def read(self) -> Iterator[Transaction]:
        try:
            try:
                connection = self._readers.pop()
            except IndexError:
                with _no_fork:
                    connection = self._connect()
                    connection.execute("PRAGMA query_only=ON")
            self._lent.add(connection)
            try:
                tx = SqliteTransaction(connection.execute("BEGIN"), time.time(), self.skew)
                try:
                    yield tx
                finally:
                    tx.close_streams()
            finally:
                connection.rollback()
                self._readers.append(connection)
                self._lent.discard(connection)
        except sqlite3.Error as error:
            raise self._explained(error) from None

    def write(self, work: Callable[[Transaction], T]) -> T:
        result: T = self._commits.write(work)
        return result

    def _commit(self, batch: list[Write]) -> None:
        try:
            with self._writing, self._write_lock:
                if self._writer is None:
                    self._writer = self._connect().cursor()
                tx = None
                while tx is None:
                    tx = self._try(self._writer, batch)
        except (sqlite3.Error, OSError) as error:
            raise self._explained(error) from None
        if tx.ready > 0 or tx.news:
            self._bell.ring(tx.news)
        if tx.changed:
            self._tell_watchers(tx.changed)

    def _try(self, cursor: sqlite3.Cursor, batch: list[Write]) -> Transaction | None:
        """Commits the batch, or drops the first write that raises. A savepoint for each would slow every commit."""
        try:
            cursor.execute("BEGIN IMMEDIATE")
            tx = SqliteTransaction(cursor, time.time(), self.skew)
            ready = 0
            for write in batch:
                if write.error is None:
                    try:
                        write.result = write.work(tx)
                    except BaseException as error:
                        write.error = self._explained(error) if isinstance(error, sqlite3.Error) else error
                        return None
                    finally:
                        tx.close_streams()
                    ready, tx.ready = ready + max(tx.ready, 0), 0
            cursor.execute("COMMIT")
            tx.ready = ready
            return tx
        finally:
            if cursor.connection.in_transaction:
                cursor.connection.rollback()

    def listen(self, wake: Callable[[bool], None]) -> AbstractContextManager[None]:
        return self._bell.listen(wake)

    def damage(self) -> list[str]:
        with self.read() as tx:
            found = [text for (text,) in tx.all("PRAGMA integrity_check(20)") if text != "ok"]
            orphans = {(row[0], row[2]) for row in tx.stream("PRAGMA foreign_key_check")}
        return found + [f"rows of {table} refer to missing rows of {parent}" for table, parent in sorted(orphans)]

    def is_gone(self) -> bool:
        return not self.path.exists()

    def close(self) -> None:
        with self._writing:
            self._disconnect()

    def _disconnect(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self._readers.pop().close()
        if self._writer is not None:
            self._writer.connection.close()
            self._writer = None
        self._write_lock.close()


# SQLite keeps its idea of which file locks it holds in memory, and a fork copies that idea but not the locks.
# A child that trusted it could have its WAL deleted under it, so no connection may be open across a fork.
_ledgers: weakref.WeakSet[SqliteLedger] = weakref.WeakSet()
_paused: list[SqliteLedger] = []
_no_fork = threading.Lock()


def _before_fork() -> None:
    _no_fork.acquire()
    _paused.extend(_ledgers)
    for ledger in _paused:
        ledger._writing.acquire()
        deadline = time.monotonic() + 2
        ledger._disconnect()
        while (ledger._lent or ledger._readers) and time.monotonic() < deadline:
            time.sleep(0.001)
            ledger._disconnect()


def _after_fork_in_parent() -> None:
    while _paused:
        _paused.pop()._writing.release()
    _no_fork.release()


def _after_fork_in_child() -> None:
    while _paused:
        ledger = _paused.pop()
        for connection in [*ledger._lent, *ledger._readers]:
            connection.close()
        ledger._start_afresh()
    _no_fork.release()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child)
