"""Explains why a SQLite ledger cannot be used, as a `LedgerError` with a cause and a hint."""

from __future__ import annotations

import contextlib
import errno
import functools
import logging
import os
import sqlite3
from pathlib import Path

from orchestrator import system
from orchestrator.errors import LedgerError, LedgerUnavailable
from orchestrator.storage.database import Ledger
from orchestrator.storage.sqlite.files import LedgerFiles

_OLDEST = (3, 35)  # the first version with RETURNING


def error_code(error: BaseException) -> int:
    """Returns SQLite's primary result code, or 0 for an error that did not come from SQLite."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def require_supported(*places: Path) -> None:
    """Refuses an old version of SQLite, and places on a network file system."""
    if sqlite3.sqlite_version_info < _OLDEST:
        raise _unsupported(f"is version {sqlite3.sqlite_version}")
    kinds = {place: system.file_system(place) for place in places}
    for place, kind in kinds.items():
        if kind in system.NETWORK_MOUNTS:
            raise LedgerError(
                f"{place} is on a network file system ({kind}), where SQLite's locks are not safe",
                "Choose a local folder with --home, or use PostgreSQL.",
            )
    if shared := [place for place, kind in kinds.items() if kind in system.HOST_MOUNTS]:
        _warn_of_host_mount(shared[0], kinds[shared[0]])


@functools.cache  # so that a process warns only once
def _warn_of_host_mount(place: Path, kind: str) -> None:
    logging.getLogger("orchestrator").warning(
        f"{place} is in a folder that is shared with the host ({kind}). Locks and syncs may not reach the other side, "
        "so the ledger can be damaged if it is opened from both, or can lose commits in a crash. "
        "Put the home on a named volume or on this system's own disk, or use PostgreSQL."
    )


def _unsupported(how: str) -> LedgerError:
    return LedgerError(
        f"this Python's SQLite {how}; a ledger needs {_OLDEST[0]}.{_OLDEST[1]} or later, with FTS5 and JSON",
        "Use a Python that brings its own, such as uv's or conda-forge's, or use PostgreSQL.",
        code="unfit_sqlite",
    )


def not_a_ledger(path: Path, why: str) -> LedgerError:
    return LedgerError(
        f"{path} is not a ledger: {why}",
        "Choose another --home or --database, or put a backup in its place. The file was not changed.",
        code="not_a_ledger",
    )


def translate(error: BaseException, files: LedgerFiles) -> BaseException:
    """Translates an error from SQLite or the OS. The error of a faulty statement is returned unchanged."""
    path, code = files.path, error_code(error)
    if isinstance(error, OSError) and error.errno in system.OUT_OF_DESCRIPTORS:
        return _out_of_descriptors(path)
    if isinstance(error, OSError) and error.errno not in (errno.ENOSPC, errno.EDQUOT):
        return Ledger.unwritable(path.parent, error)
    if isinstance(error, OSError) or code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return LedgerUnavailable(
            f"cannot write the ledger {path}: the disk is full or failing ({error})",
            "Free some space. Nothing that was committed is lost, and workers go on by themselves.",
        )
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_PROTOCOL):
        return files.locked_error()
    if code == sqlite3.SQLITE_NOTADB:
        return not_a_ledger(path, "it is not a database, or its beginning is damaged")
    if code == sqlite3.SQLITE_CORRUPT:
        return LedgerError(
            f"the ledger {path} is damaged ({error})",
            "Stop its workers, keep a copy of it, and put a backup in its place.",
            code="damaged_ledger",
        )
    if code in (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY, sqlite3.SQLITE_PERM):
        # SQLite does not say why it failed, and some descriptors may have become free since then.
        if _lacks_descriptors():
            return _out_of_descriptors(path)
        if files.look_usable():
            return _out_of_descriptors(path, f"{error}, probably because too many files were open")
        hint = "Check its permissions, or choose another --home."
        return files.lost_error() or LedgerError(f"cannot open the ledger {path} for writing ({error})", hint)
    if "no such table: json_each" in str(error):  # JSON was optional before version 3.38
        return _unsupported("was built without JSON")
    return _unsupported("was built without FTS5") if "no such module: fts5" in str(error) else error


def _lacks_descriptors() -> bool:
    """Returns whether fewer file descriptors are free than a new connection needs."""
    with contextlib.ExitStack() as opened:
        try:
            for _ in range(4):
                opened.callback(os.close, os.open(os.devnull, os.O_RDONLY))
        except OSError as error:
            return error.errno in system.OUT_OF_DESCRIPTORS
    return False


def _out_of_descriptors(path: Path, why: str = "too many open files") -> LedgerUnavailable:
    return LedgerUnavailable(
        f"cannot open the ledger {path}: {why}",
        "Close some, or raise `ulimit -n`. Nothing that was committed is lost, and workers go on by themselves.",
    )
