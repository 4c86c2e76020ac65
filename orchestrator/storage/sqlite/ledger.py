"""Transactions on SQLite: WAL, a sync for every commit, one writing connection for each process."""

from __future__ import annotations

import atexit
import contextlib
import errno
import functools
import logging
import os
import re
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import cast

from orchestrator import system
from orchestrator.errors import LedgerError, LedgerUnavailable
from orchestrator.storage.database import FORMAT, Ledger, T, Transaction, require_known_format, stored_format
from orchestrator.storage.group_commit import GroupCommit, Write
from orchestrator.storage.migrations import Preflight, Statement, migrate_sqlite
from orchestrator.storage.sqlite.files import Connection, LedgerFiles
from orchestrator.storage.sqlite.notifier import Notifier
from orchestrator.storage.sqlite.statements import SqliteTransaction
from orchestrator.storage.sqlite.write_lock import WriteLock

logger = logging.getLogger("orchestrator")

PAGE_SIZE = 2048
# A small log is soon reused, and a sync of bytes that are overwritten is cheaper than one that grows the file.
_WAL_BYTES = 1024 * 1024
_OLDEST = (3, 35)  # the first with RETURNING
_SETTINGS = (
    "PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA foreign_keys=ON;"
    f"PRAGMA wal_autocheckpoint={_WAL_BYTES // PAGE_SIZE}; PRAGMA journal_size_limit={16 * _WAL_BYTES}"
)
# SQLite 3.44 checks a full-text index by means of an INSERT, which a connection that only reads may not run.
_UNCHECKED_INDEX = r"unable to validate the inverted index for FTS5 table main\.(\w+): attempt to write a readonly.*"


def _unfit(how: str) -> LedgerError:
    return LedgerError(
        f"this Python's SQLite {how}; a ledger needs {_OLDEST[0]}.{_OLDEST[1]} or later, with FTS5 and JSON",
        "Use a Python that brings its own, such as uv's or conda-forge's, or use PostgreSQL.",
        code="unfit_sqlite",
    )


def _check_file_systems(*places: Path) -> None:
    kinds = {place: system.file_system(place) for place in places}
    for place, kind in kinds.items():
        if kind in system.NETWORK_MOUNTS:
            raise LedgerError(
                f"{place} is on a network file system ({kind}), where SQLite's locks are not safe",
                "Choose a local folder with --home, or use PostgreSQL.",
            )
    if shared := [place for place, kind in kinds.items() if kind in system.HOST_MOUNTS]:
        _warn_of_host_mount(shared[0], kinds[shared[0]])


@functools.cache  # once in a process
def _warn_of_host_mount(place: Path, kind: str) -> None:
    logger.warning(
        "%s is in a folder that is shared with the host (%s). Locks and syncs may not reach the other side, so the "
        "ledger can be damaged if it is opened from both, or can lose commits in a crash. "
        "Put the home on a named volume or on this system's own disk, or use PostgreSQL.",
        place,
        kind,
    )


def _lacks_descriptors() -> bool:
    """Whether fewer are free than a new connection takes."""
    with contextlib.ExitStack() as opened:
        try:
            for _ in range(4):
                opened.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        except OSError as error:
            return error.errno in system.OUT_OF_DESCRIPTORS
    return False


class SqliteLedger(Ledger):
    shared = False

    def __init__(self, home: Path, path: Path, preflight: Preflight | None) -> None:
        """Makes or migrates the ledger if need be. With no `preflight`, it leaves the ledger as it is."""
        if sqlite3.sqlite_version_info < _OLDEST:
            raise _unfit(f"is version {sqlite3.sqlite_version}")
        _check_file_systems(home, path)
        super().__init__(home)
        self.path = path
        self.location = str(path)
        self._write_lock = WriteLock(Path(f"{path}-lock"))
        self._files = LedgerFiles(path, _SETTINGS, self._write_lock)
        self._start_afresh()
        try:
            if self._stored_format() != (FORMAT, True) and preflight:
                self._migrate(preflight)
                self._stored_format()  # so that the files are known, and watched, from now on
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
        self._readers: list[Connection] = []
        self._lent: set[Connection] = set()
        self._commits = GroupCommit(self._commit)
        self._notifier = Notifier(Path(f"{self.path}-bells"))
        self._watching = threading.Lock()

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

    def _migrate(self, preflight: Preflight) -> None:
        with self._write_lock:
            format, in_wal_mode = self._stored_format()
            if format == FORMAT and in_wal_mode:
                return
            first: Sequence[Statement] = ()
            if format:
                with self.read() as tx:
                    first = preflight(tx, self)
            if not self.path.exists():
                self._files.create()
            connection = self._files.connect()
            try:
                connection.execute(f"PRAGMA page_size={PAGE_SIZE}")
                self._switch_to_wal(connection)
                migrate_sqlite(connection, first)
            finally:
                self._files.disconnect(connection)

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
        if isinstance(error, OSError) and error.errno in system.OUT_OF_DESCRIPTORS:
            return self._out_of_descriptors("too many open files")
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
            return self._cannot_open(error)
        if "no such table: json_each" in str(error):  # optional before 3.38
            return _unfit("was built without JSON")
        return _unfit("was built without FTS5") if "no such module: fts5" in str(error) else error

    def _cannot_open(self, error: BaseException) -> LedgerError:
        """SQLite does not say why, and descriptors may have come free since it failed."""
        if _lacks_descriptors():
            return self._out_of_descriptors("too many open files")
        if self._files.should_open():
            return self._out_of_descriptors(f"{error}, probably because too many files were open")
        return self._files.loss() or LedgerError(
            f"cannot open the ledger {self.path} for writing ({error})",
            "Check its permissions, or choose another --home.",
        )

    def _out_of_descriptors(self, why: str) -> LedgerUnavailable:
        return LedgerUnavailable(
            f"cannot open the ledger {self.path}: {why}",
            "Close some, or raise `ulimit -n`. Nothing that was committed is lost, and workers go on by themselves.",
        )

    def _failure(self, error: BaseException) -> BaseException:
        """The error to raise for a read or a write that failed. Closes the connections that may be unfit."""
        # A file that SQLite could not open for writing is opened again for reading, and then stays read-only.
        if self.is_gone() or getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_READONLY:
            self._close_without_waiting()
        return self._files.loss() or self._explained(error)

    def _reader(self) -> Connection:
        try:
            self._files.verify()
            try:
                return self._readers.pop()
            except IndexError:
                with _no_fork:
                    return self._files.connect(reader=True)
        except (sqlite3.Error, OSError, LedgerError) as error:
            raise self._failure(error) from None

    @contextlib.contextmanager
    def read(self) -> Iterator[Transaction]:
        connection = self._reader()
        self._lent.add(connection)
        try:
            try:
                connection.pin_snapshot()
                tx = SqliteTransaction(connection.execute("BEGIN"), time.time(), self.skew)
                try:
                    yield tx
                finally:
                    tx.close_streams()
            finally:
                connection.rollback()
                connection.unpin_snapshot()
                # One with no pin was opened before the file was in WAL mode.
                if connection.pin is None or self._files.lost is not None:
                    self._files.disconnect(connection)
                else:
                    self._readers.append(connection)
                self._lent.discard(connection)
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def write(self, work: Callable[[Transaction], T]) -> T:
        result: T = self._commits.write(work)
        return result

    def _commit(self, batch: list[Write]) -> None:
        try:
            with self._writing:
                if self._writer is None:
                    self._writer = self._files.connect().cursor()
                with self._write_lock:
                    self._files.verify()  # a write through old files could damage the new ones
                    tx = None
                    while tx is None:
                        tx = self._try(self._writer, batch)
            self._files.verify()  # a commit to a deleted file is not durable
        except (sqlite3.Error, OSError, LedgerError) as error:
            raise self._failure(error) from None
        if (news := tx.notification()) is not None:
            self._notifier.ring(news)
        self._committed(tx)

    def _try(self, cursor: sqlite3.Cursor, batch: list[Write]) -> Transaction | None:
        """Commits the batch, or drops the first write that raises. A savepoint for each would slow every commit."""
        try:
            cursor.execute("BEGIN IMMEDIATE")
            tx = SqliteTransaction(cursor, time.time(), self.skew)
            for write in batch:
                if write.error is None:
                    try:
                        write.result = write.work(tx)
                    except BaseException as error:
                        if getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_READONLY:
                            raise  # the connection is at fault, not this write
                        write.error = self._explained(error) if isinstance(error, sqlite3.Error) else error
                        return None
                    finally:
                        tx.close_streams()
            cursor.execute("COMMIT")
            return tx
        finally:
            if cursor.connection.in_transaction:
                cursor.connection.rollback()

    def listen(self, wake: Callable[[bool], None]) -> AbstractContextManager[None]:
        return self._notifier.listen(wake)

    def damage(self) -> list[str]:
        with self.read() as tx:
            lines = [text for (text,) in tx.all("PRAGMA integrity_check(20)") if text != "ok"]
            orphans = {(row[0], row[2]) for row in tx.stream("PRAGMA foreign_key_check")}
        found: list[str] = []
        for line in lines:
            unchecked = re.fullmatch(_UNCHECKED_INDEX, line)
            found += self._index_damage(unchecked[1]) if unchecked else [line]
        return found + [f"rows of {table} refer to missing rows of {parent}" for table, parent in sorted(orphans)]

    def _index_damage(self, table: str) -> list[str]:
        try:
            self.write(lambda tx: tx.execute(f"INSERT INTO {table} ({table}) VALUES ('integrity-check')"))
        except LedgerError as error:
            if error.code != "damaged_ledger":
                raise
            return [f"malformed inverted index for FTS5 table main.{table}"]
        return []

    def is_gone(self) -> bool:
        if self._files.loss() is None:
            return False
        self._close_without_waiting()  # no process can open the ledger's present files until this one lets go
        return True

    def close(self) -> None:
        with self._writing:
            self._disconnect()

    def _close_without_waiting(self) -> None:
        """Does nothing while a thread writes, since that thread may be waiting for a frozen process."""
        if self._writing.acquire(blocking=False):
            try:
                self._disconnect()
            finally:
                self._writing.release()

    def _disconnect(self) -> None:
        idle = [] if self._writer is None else [cast(Connection, self._writer.connection)]
        self._writer = None
        with contextlib.suppress(IndexError):
            while True:
                idle.append(self._readers.pop())
        self._files.disconnect(*idle)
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
        ledger._files.forget_inherited()
        ledger._notifier.forget_inherited()
        ledger._write_lock = ledger._files.write_lock = WriteLock(Path(f"{ledger.path}-lock"))
        ledger._start_afresh()
    _no_fork.release()


@atexit.register
def _close_at_exit() -> None:
    # The last process to leave folds the WAL into the database, which our own locks would prevent.
    for ledger in list(_ledgers):
        ledger._close_without_waiting()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child)
