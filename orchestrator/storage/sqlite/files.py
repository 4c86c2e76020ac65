"""Opens a process's connections to a ledger's files, keeps their locks in place, and notices if a file is lost.

SQLite uses POSIX locks. A process loses all of its POSIX locks on a file when any of its code closes that file, as a
step that archives the home does. So this module takes the important locks a second time, as open-file-description
locks, at the offsets of SQLite's WAL format. Writes and checkpoints need no second lock: `WriteLock` covers both.
"""

from __future__ import annotations

import contextlib
import os
import sqlite3
import threading
import time
import zlib
from pathlib import Path

from orchestrator import system
from orchestrator.errors import LedgerError, LedgerUnavailable
from orchestrator.storage.sqlite import descriptors
from orchestrator.storage.sqlite.descriptors import FileId, file_id
from orchestrator.storage.sqlite.write_lock import WriteLock

# In the database. While these bytes are locked, no process thinks that it is the last one and deletes the WAL.
_SHARED = (0x40000002, 510)
# In the -shm file. While this byte is locked, no process thinks that it is the first one and empties that file.
_IN_USE = (128, 1)
# In the -shm file. Read mark 0 keeps checkpoints from starting. Mark 1 is never later than a snapshot that begins
# while it is locked, so it limits a checkpoint to what that snapshot sees, and it keeps the WAL from being reused.
_MARKS_0_AND_1, _MARK_1 = (123, 2), (124, 1)
# In the database, beyond SQLite's bytes. Each process locks one byte, its tag, which identifies its WAL and -shm files.
_TAGS_START, _TAGS_END = 1 << 40, (1 << 40) + (1 << 32) + 2

_BUSY_TIMEOUT = 30.0
_STALE_TIMEOUT = 3.0  # for other processes to close lost files; a worker notices the loss within a second
_FOLDER_CLOCK_TICK = 0.05


def _lock_shared(fd: int, span: tuple[int, int], timeout: float) -> bool | None:
    """Returns False if the time ran out, and None if this system has no such locks."""
    deadline = time.monotonic() + timeout
    while (taken := system.share_range(fd, *span)) is False and time.monotonic() < deadline:
        time.sleep(0.001)
    return taken


class Connection(sqlite3.Connection):
    pin: int | None = None  # a reader's own descriptor of the -shm file

    def pin_snapshot(self) -> None:
        """Protects the snapshot of the read that begins next, even if SQLite's own read lock is dropped."""
        # Mark 0 is busy during a checkpoint, and a read must not wait for a process that is frozen in one.
        if self.pin is not None and system.share_range(self.pin, *_MARKS_0_AND_1) is False:
            _lock_shared(self.pin, _MARK_1, 1.0)

    def unpin_snapshot(self) -> None:
        if self.pin is not None:
            system.release_ranges(self.pin)


class LedgerFiles:
    """A ledger's files. The process is "attached" to them while it has any connection to them in WAL mode."""

    def __init__(self, path: Path, settings: str) -> None:
        self.path = path
        self.write_lock = WriteLock(Path(f"{path}-lock"))
        self._uri, self._folder = path.as_uri(), str(path.parent)
        self._database, self._wal, self._shm = str(path), f"{path}-wal", f"{path}-shm"
        self._settings = settings
        self._known: dict[str, FileId | None] = {}
        self._birth: str | None = None  # identifies the database while detached, when its inode may be reused
        self.lost_file: str | None = None
        self._folder_state: tuple[int, int] | None = None
        self._folder_state_since = 0.0
        self._verified_state: tuple[int, int] | None = None
        self._connections: set[Connection] = set()
        self._attachment: contextlib.ExitStack | None = None  # closing it releases our locks
        self._anchor: Connection | None = None
        self._locks_work = False
        self._guard = threading.Lock()

    def create(self) -> None:
        """Makes an empty database. The caller holds the write lock."""
        for leftover in (self._wal, self._shm):  # a process may still have those of a deleted database open
            Path(leftover).unlink(missing_ok=True)
        self.path.touch(0o600)

    def connect(self, reader: bool = False) -> Connection:
        with self._guard:
            self.verify()
            if self._attachment is None:
                self._attach()
            connection = self._open("rw", self._settings + ("; PRAGMA query_only=ON" if reader else ""))
            self._connections.add(connection)
        try:
            if reader and self._attachment is not None:
                connection.pin = descriptors.acquire(self._shm)
            self.verify()
        except BaseException:
            self.disconnect(connection)
            raise
        return connection

    def _open(self, mode: str, script: str, timeout: float = _BUSY_TIMEOUT) -> Connection:
        connection = sqlite3.connect(
            f"{self._uri}?mode={mode}",
            uri=True,
            timeout=timeout,
            isolation_level=None,
            check_same_thread=False,
            cached_statements=256,
            factory=Connection,
        )
        try:
            connection.executescript(script)
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _attach(self) -> None:
        with contextlib.ExitStack() as held:
            database = descriptors.acquire(self._database)
            held.callback(descriptors.release, database)
            if not self._is_in_wal_mode(database):
                return
            if (shared := _lock_shared(database, _SHARED, _BUSY_TIMEOUT)) is False:
                raise self.locked_error()
            self._wait_for_stale_processes(database)
            # This connection closes last. It is read-only, so it cannot checkpoint or delete files that replaced ours.
            anchor = held.enter_context(contextlib.closing(self._open("ro", "PRAGMA user_version")))
            shm = descriptors.acquire(self._shm)
            held.callback(descriptors.release, shm)
            _lock_shared(shm, _IN_USE, _BUSY_TIMEOUT)
            system.share_range(database, self._tag(), 1)
            known = {self._database: file_id(database), self._wal: file_id(self._wal), self._shm: file_id(shm)}
            self._known, self._birth = {**known, **self._known}, None
            self._anchor, self._locks_work, self._attachment = anchor, bool(shared), held.pop_all()

    def locked_error(self) -> LedgerUnavailable:
        return LedgerUnavailable(f"another program has locked the ledger {self.path}", "Close it, and try again.")

    def _is_in_wal_mode(self, database: int) -> bool:
        has_wal = False
        with contextlib.suppress(FileNotFoundError):
            has_wal = os.stat(self._wal).st_size > 0
        header = os.pread(database, 19, 0)  # read second, because a new ledger's header is written before its WAL
        if has_wal and header.startswith(b"SQLite format 3") and header[18:] == b"\1":
            raise LedgerError(
                f"{self._database} was replaced, and {self._wal} belongs to the database that was there before",
                "Stop every worker and client, then move that file and the -shm file away. Nothing was changed.",
                code="foreign_wal",
            )
        # A kill during the switch to WAL mode leaves a journal, which SQLite must roll back first.
        return header[18:] == b"\2" and (has_wal or not os.path.exists(f"{self._database}-journal"))

    def _tag(self) -> int:
        inodes = [found and found[1] for found in map(file_id, (self._wal, self._shm))]
        return _TAGS_START + 1 + zlib.crc32(repr(inodes).encode())

    def _wait_for_stale_processes(self, database: int) -> None:
        """Waits until no process uses another WAL or -shm file with this database, which would damage it."""
        deadline = time.monotonic() + _STALE_TIMEOUT
        while True:
            tag = self._tag()
            others = (_TAGS_START, tag - _TAGS_START), (tag + 1, _TAGS_END - tag)
            if not any(system.is_range_locked(database, *span) for span in others):
                return
            if time.monotonic() > deadline:
                raise LedgerUnavailable(
                    f"{self._wal} or its -shm file was deleted or replaced, and a process still has the old one open",
                    "Stop that process without `kill -9`, so that it can save what the old file holds.",
                )
            time.sleep(0.01)

    def verify(self) -> None:
        if (error := self.lost_error()) is not None:
            raise error

    def lost_error(self) -> LedgerError | None:
        """Returns an error if a path no longer leads to the file that this process opened. The loss is permanent."""
        if self.lost_file is None:
            try:
                if (name := self._find_lost()) is not None:
                    self.lost_file = name
            except OSError:  # a folder that cannot be searched has lost nothing
                return None
            if self.lost_file is None:
                return None
        return LedgerError(
            f"{self.lost_file} was deleted, moved or replaced while this process was using the ledger",
            "Start the process again. It will use the ledger that is there now, which may lack the earlier runs.",
            code="ledger_gone",
        )

    def _find_lost(self) -> str | None:
        """Every transaction calls this. It usually checks only the folder, whose ctime changes when an entry does."""
        try:
            folder = os.stat(self._folder)
        except (FileNotFoundError, NotADirectoryError):
            return self._database if self._known else None
        state = folder.st_ino, folder.st_ctime_ns
        if state == self._verified_state:
            return None
        known, birth, now = self._known, self._birth, time.monotonic()
        for name, expected in known.items():
            if file_id(name) != expected and (name == self._database or known is self._known):
                return name
        if birth is not None and birth != self._birth_time():
            return self._database
        if self.write_lock.is_displaced():
            return f"{self._database}-lock"
        # A second change within one tick of the folder's clock would leave its ctime the same.
        if state != self._folder_state:
            self._folder_state_since, self._folder_state = time.monotonic(), state
        elif now - self._folder_state_since > _FOLDER_CLOCK_TICK and folder.st_ctime_ns % 10**9:
            self._verified_state = state
        return None

    def _birth_time(self) -> str | None:
        return system.birth_time(self.path, os.stat(self._database))

    def look_usable(self) -> bool:
        """Returns whether these files were opened before, are still there, and may be written."""
        present = [name for name in (self._folder, self._database, self._wal, self._shm) if os.path.exists(name)]
        writable = all(os.access(name, os.R_OK | os.W_OK) for name in present)
        return bool(self._known) and writable and self.lost_error() is None

    def disconnect(self, *connections: Connection) -> None:
        """Closes the connections, and detaches if they were the last. It never waits for the write lock."""
        if connections and self.lost_error() is not None:
            self._save_deleted_wal(connections[0])
        for connection in connections:
            connection.close()
            if connection.pin is not None:
                descriptors.release(connection.pin)
            self._connections.discard(connection)
        if self._guard.acquire(blocking=False):  # otherwise another thread is connecting
            try:
                if not self._connections:
                    self._detach()
            finally:
                self._guard.release()

    def _save_deleted_wal(self, connection: Connection) -> None:
        """Checkpoints a deleted WAL, whose commits would be lost. Our locks prove that no newer WAL has been used."""
        with contextlib.suppress(sqlite3.Error, OSError):
            if self._locks_work and file_id(self._database) == self._known[self._database] and not file_id(self._wal):
                connection.executescript("PRAGMA query_only=OFF; PRAGMA busy_timeout=1000; PRAGMA wal_checkpoint(FULL)")

    def _detach(self) -> None:
        if (held := self._attachment) is not None:
            intact = self.lost_error() is None
            self._forget_all_but_the_database()
            held.close()
            if intact:
                # If no other process is attached, closing a writable connection checkpoints and deletes the WAL.
                with contextlib.suppress(sqlite3.Error):
                    self._open("rw", self._settings, timeout=0).close()
        descriptors.close_unused()

    def _forget_all_but_the_database(self) -> None:
        self._attachment, self._anchor, self._locks_work = None, None, False
        self._known = {self._database: self._known[self._database]}
        with contextlib.suppress(OSError):
            self._birth = self._birth_time()

    def forget_inherited(self) -> None:
        """Runs in a forked child. The parent keeps its locks."""
        self.write_lock = WriteLock(Path(f"{self.path}-lock"))
        self._guard = threading.Lock()
        while self._connections:
            connection = self._connections.pop()
            connection.pin = None
            connection.close()
        if self._anchor is not None:
            self._anchor.close()
            self._forget_all_but_the_database()
