"""The ledger on SQLite. It uses WAL mode, syncs every commit, and has one writing connection in each process."""

from __future__ import annotations

import atexit
import contextlib
import os
import re
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import cast

from orchestrator.errors import LedgerError
from orchestrator.storage.database import FORMAT, Ledger, T, Transaction, require_known_format, stored_format
from orchestrator.storage.events import is_urgent, wakes_workers
from orchestrator.storage.group_commit import GroupCommit, Write
from orchestrator.storage.migrations import Preflight, migrate_sqlite
from orchestrator.storage.sqlite.errors import error_code, not_a_ledger, require_supported, translate
from orchestrator.storage.sqlite.files import Connection, LedgerFiles
from orchestrator.storage.sqlite.notifier import Notifier
from orchestrator.storage.sqlite.transaction import SqliteTransaction

PAGE_SIZE = 2048
# A small WAL is reused sooner, and syncing overwritten bytes is faster than syncing a file that has grown.
_WAL_BYTES = 1024 * 1024
_SETTINGS = (
    "PRAGMA synchronous=FULL; PRAGMA fullfsync=ON; PRAGMA foreign_keys=ON;"
    f"PRAGMA wal_autocheckpoint={_WAL_BYTES // PAGE_SIZE}; PRAGMA journal_size_limit={16 * _WAL_BYTES}"
)
# SQLite 3.44 checks a full-text index with an INSERT, which a read-only connection may not run.
_UNCHECKED_INDEX = r"unable to validate the inverted index for FTS5 table main\.(\w+): attempt to write a readonly.*"


class SqliteLedger(Ledger):
    shared = False

    def __init__(self, home: Path, path: Path, preflight: Preflight | None) -> None:
        """Makes or migrates the ledger if need be. With no `preflight`, it leaves the ledger as it is."""
        require_supported(home, path)
        super().__init__(home)
        self.path = path
        self.location = str(path)
        self._files = LedgerFiles(path, _SETTINGS)
        self._reset()
        try:
            if self._stored_format() != (FORMAT, True) and preflight:
                self._migrate(preflight)
                self._stored_format()  # this read records the files' identities, so that their loss is noticed
        except (sqlite3.Error, OSError, LedgerError) as error:
            self.close()
            raise translate(error, self._files) from None
        _ledgers.add(self)

    def _reset(self) -> None:
        """Makes the state that a forked child must not share with its parent."""
        self._writing = threading.Lock()
        self._writer: sqlite3.Cursor | None = None
        self._idle_readers: list[Connection] = []
        self._busy_readers: set[Connection] = set()
        self._commits = GroupCommit(self._commit)
        self._notifier = Notifier(Path(f"{self.path}-bells"))
        self._watching = threading.Lock()

    def _stored_format(self) -> tuple[int, bool]:
        """Returns the format (0 for an empty file), and whether the file is in WAL mode. A backup is not."""
        if not self.path.exists():
            return 0, False
        with self.read() as tx:
            tables = tx.column("SELECT name FROM sqlite_master WHERE type = 'table'")
            if not tables:
                return 0, False
            if "ledger_format" not in tables:
                raise not_a_ledger(self.path, "it is another program's database")
            stored = stored_format(tx)
            in_wal_mode = tx.value("PRAGMA journal_mode") == "wal"
        require_known_format(stored, self.location)
        return int(stored), in_wal_mode

    def _migrate(self, preflight: Preflight) -> None:
        with self._files.write_lock:
            format, in_wal_mode = self._stored_format()
            if format == FORMAT and in_wal_mode:
                return
            first = self.query(preflight, self) if format else []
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
        import tenacity

        # This statement ignores the busy timeout, and another process that starts now may be reading the file.
        is_busy = tenacity.retry_if_exception(lambda error: error_code(error) == sqlite3.SQLITE_BUSY)
        stop, wait = tenacity.stop_after_attempt(500), tenacity.wait_fixed(0.01)
        retry = tenacity.Retrying(retry=is_busy, stop=stop, wait=wait, reraise=True)
        mode = retry(lambda: connection.execute("PRAGMA journal_mode=WAL").fetchall()[0][0])
        if mode != "wal":  # SQLite declines without an error
            raise LedgerError(
                f"SQLite cannot keep a write-ahead log for {self.path}",
                "Choose a folder on another local disk with --home, or use PostgreSQL.",
            )

    def _handle_error(self, error: BaseException) -> BaseException:
        """Closes the connections that the error may have made unusable, and returns the error to raise."""
        # If SQLite cannot open a file for writing, it opens it for reading. That connection then stays read-only.
        if self.is_gone() or error_code(error) == sqlite3.SQLITE_READONLY:
            self.close(wait=False)
        return self._files.lost_error() or translate(error, self._files)

    def _reader(self) -> Connection:
        try:
            self._files.verify()
            try:
                return self._idle_readers.pop()
            except IndexError:
                with _no_fork:
                    return self._files.connect(reader=True)
        except (sqlite3.Error, OSError, LedgerError) as error:
            raise self._handle_error(error) from None

    @contextlib.contextmanager
    def read(self) -> Iterator[Transaction]:
        connection = self._reader()
        self._busy_readers.add(connection)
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
                # A connection with no pin was opened before the file was in WAL mode.
                if connection.pin is None or self._files.lost_file is not None:
                    self._files.disconnect(connection)
                else:
                    self._idle_readers.append(connection)
                self._busy_readers.discard(connection)
        except sqlite3.Error as error:
            raise self._handle_error(error) from None

    def write(self, work: Callable[[Transaction], T]) -> T:
        return self._reporting(self._commits.write(work))

    def _commit(self, batch: list[Write]) -> None:
        try:
            with self._writing:
                if self._writer is None:
                    self._writer = self._files.connect().cursor()
                with self._files.write_lock:
                    self._files.verify()  # a write through replaced files could damage the new ones
                    while (tx := self._try_commit(self._writer, batch)) is None:
                        pass
            self._files.verify()  # a commit to a deleted file is not durable
        except (sqlite3.Error, OSError, LedgerError) as error:
            raise self._handle_error(error) from None
        if wakes_workers(tx.events):
            self._notifier.notify(is_urgent(tx.events))
        self._committed(tx)

    def _try_commit(self, cursor: sqlite3.Cursor, batch: list[Write]) -> Transaction | None:
        """Commits the writes that have not failed yet. If one fails now, this rolls them all back and returns None.

        A savepoint for each write would avoid the repetition, but would slow every commit.
        """
        try:
            cursor.execute("BEGIN IMMEDIATE")
            tx = SqliteTransaction(cursor, time.time(), self.skew)
            for write in batch:
                if write.error is None:
                    try:
                        write.result = write.work(tx)
                        if tx.marks:
                            self.before_commit(tx)
                    except BaseException as error:
                        if error_code(error) == sqlite3.SQLITE_READONLY:
                            raise  # the connection is at fault, not this write
                        write.error = translate(error, self._files) if isinstance(error, sqlite3.Error) else error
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
        if self._files.lost_error() is None:
            return False
        self.close(wait=False)  # no process can open the new files until this one has closed the old ones
        return True

    def close(self, wait: bool = True) -> None:
        """Without `wait`, this does nothing while a thread writes. That thread may be waiting for a frozen process."""
        if self._writing.acquire(blocking=wait):
            try:
                self._disconnect()
            finally:
                self._writing.release()

    def _disconnect(self) -> None:
        idle = [] if self._writer is None else [cast(Connection, self._writer.connection)]
        self._writer = None
        with contextlib.suppress(IndexError):
            while True:
                idle.append(self._idle_readers.pop())
        self._files.disconnect(*idle)
        self._files.write_lock.close()


# No connection may be open during a fork. The child would inherit SQLite's record of its file locks, but not the
# locks themselves, so another process could delete the WAL while the child uses it.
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
        while (ledger._busy_readers or ledger._idle_readers) and time.monotonic() < deadline:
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
        ledger._reset()
    _no_fork.release()


@atexit.register
def _close_at_exit() -> None:
    # The last process to exit moves the WAL's contents into the database. Our own locks would prevent that.
    for ledger in list(_ledgers):
        ledger.close(wait=False)


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork_in_parent, after_in_child=_after_fork_in_child)
