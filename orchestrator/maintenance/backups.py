"""Writes a backup: one SQLite file with a snapshot of the ledger, in which every unfinished run is held."""

from __future__ import annotations

import contextlib
import os
import sqlite3
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from orchestrator import system
from orchestrator.errors import LedgerError, Refused
from orchestrator.ledger import generations
from orchestrator.ledger.holds import hold_unfinished
from orchestrator.ledger.ownership import ExitReason
from orchestrator.ledger.states import GenerationState
from orchestrator.storage.database import Ledger
from orchestrator.storage.sqlite import SqliteLedger
from orchestrator.storage.sqlite.transaction import SqliteTransaction

_WHY_HELD = "this ledger is a backup, and the original may have gone further"


class Backup(NamedTuple):
    file: Path
    memory: Path | None
    runs: int
    held: int


def back_up(ledger: Ledger, file: Path) -> Backup:
    """Writes the backup. `file` appears whole or not at all, and no existing file is overwritten."""
    memory, memory_copy = ledger.home / "memory.db", file.parent / f"{file.name.removesuffix('.db')}.memory.db"
    # SQLite would apply another database's leftover journal to the new file.
    for taken in (file, memory_copy, Path(f"{file}-wal"), Path(f"{file}-journal")):
        if os.path.lexists(taken):
            raise _exists(taken)
    try:
        with tempfile.TemporaryDirectory(prefix=".backup-", dir=file.parent) as scratch:
            drafts = {file: Path(scratch, "ledger.db")}
            total, held = _draft(ledger, drafts[file])
            if memory.exists():
                drafts = {memory_copy: Path(scratch, "memory.db"), **drafts}
                with contextlib.closing(_new_database(drafts[memory_copy])) as copy:
                    _snapshot(memory, copy, "rw")  # only a writer can roll back a killed writer's changes
            _publish(drafts)
    except (OSError, sqlite3.Error) as error:
        raise LedgerError(
            f"cannot write the backup {file}: {getattr(error, 'strerror', None) or error}",
            "Name a file in a folder that exists, has room, and is yours to write to.",
        ) from None
    return Backup(file, memory_copy if memory_copy in drafts else None, total, held)


def _exists(path: Path) -> Refused:
    return Refused(f"{path} already exists", "Name a new file: a backup never replaces one.", code="file_exists")


def _new_database(path: Path) -> sqlite3.Connection:
    path.touch(0o600)
    return sqlite3.connect(path, isolation_level=None)


def _draft(ledger: Ledger, path: Path) -> tuple[int, int]:
    """Writes the backup to a temporary path. Returns the number of its runs, and of those that are held."""
    # The copy is not opened as a `Ledger`, which would refuse the network drives that backups often go to.
    with contextlib.closing(_new_database(path)) as copy:
        if isinstance(ledger, SqliteLedger):
            _snapshot(ledger.path, copy, "ro")  # closing a writer could checkpoint without the write lock
        else:
            from orchestrator.maintenance.copier import into_sqlite  # it needs the `postgres` extra

            into_sqlite(ledger, copy)
        copy.execute("BEGIN IMMEDIATE")
        tx = SqliteTransaction(copy.cursor(), time.time(), ledger.skew)
        held = hold_unfinished(tx, _WHY_HELD)
        # End every generation, so that users of the copy never touch their lock files, which are the live ledger's.
        for generation in sorted({row.id for row in generations.unended(tx)} | generations.holding_work(tx)):
            generations.recover(tx, generation, GenerationState.STOPPED, ExitReason.DONE)
        total = tx.value("SELECT COUNT(*) FROM runs")
        copy.execute("COMMIT")
    return total, held


def _snapshot(source: Path, copy: sqlite3.Connection, mode: str) -> None:
    try:
        with contextlib.closing(sqlite3.connect(f"{source.as_uri()}?mode={mode}", uri=True, timeout=30)) as original:
            original.backup(copy)  # it copies all pages in one step, so from one snapshot
        copy.execute("PRAGMA journal_mode=DELETE").fetchall()  # so that the backup has no separate WAL file
        (damage,) = copy.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise
        damage = str(error)
    if damage != "ok":
        raise LedgerError(
            f"{source} is damaged ({' '.join(damage.split())})",
            "No backup was made. Keep your earlier ones.",
            code="damaged_ledger",
        )


def _publish(drafts: dict[Path, Path]) -> None:
    """Gives each draft its final name, in order. If one fails, the earlier ones are removed."""
    with contextlib.ExitStack() as undo:
        for name, draft in drafts.items():
            system.sync(draft)
            try:
                _link(draft, name)
            except FileExistsError:
                raise _exists(name) from None
            undo.callback(name.unlink)
            system.sync(name.parent)
        undo.pop_all()


def _link(draft: Path, name: Path) -> None:
    try:
        os.link(draft, name)
    except FileExistsError:
        raise
    except OSError:  # a file system without hard links
        name.touch(0o600, exist_ok=False)
        os.replace(draft, name)
