"""The person's lasting preferences. All chats share them, in one SQLite file that is separate from the ledger."""

from __future__ import annotations

import os
import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from orchestrator.agent.text import clean
from orchestrator.errors import InvalidInput, LedgerError, NotFound, Refused
from orchestrator.system import FileLock

MAX_LENGTH = 2000
_FORMAT = 1
_LOCK_TIMEOUT = 30
_SCHEMA = (
    "CREATE TABLE IF NOT EXISTS memories (id TEXT PRIMARY KEY, text TEXT NOT NULL UNIQUE)",
    "CREATE TABLE IF NOT EXISTS settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    f"PRAGMA user_version = {_FORMAT}",
)


@dataclass(frozen=True)
class Remembered:
    """One memory."""

    id: str
    text: str


class Memory:
    """The file `memory.db` in a ledger's home. It is made by the first write."""

    def __init__(self, home: str | os.PathLike[str]) -> None:
        self._path = Path(home, "memory.db").expanduser()

    @property
    def enabled(self) -> bool:
        if not self._path.exists():
            return True
        with self._open() as database:
            return _enabled(database)

    def switch(self, on: bool) -> None:
        with self._open() as database:
            sql = "INSERT OR REPLACE INTO settings (name, value) VALUES ('memory', ?)"
            database.execute(sql, ("on" if on else "off",))

    def entries(self) -> list[Remembered]:
        """Oldest first. This and `forget` also work while memory is off."""
        if not self._path.exists():
            return []
        with self._open() as database:
            return [Remembered(*row) for row in database.execute("SELECT id, text FROM memories ORDER BY rowid")]

    def add(self, text: str) -> Remembered:
        """Keeps `text` once, however often it is added."""
        text = clean(text).strip()
        if not 0 < len(text) <= MAX_LENGTH:
            raise InvalidInput(f"the memory has {len(text):,} characters", f"Give 1 to {MAX_LENGTH:,}.")
        with self._open() as database:
            if not _enabled(database):
                raise Refused("memory is off", "Turn it on with: orchestrator memory on")
            id = f"mem_{secrets.token_hex(6)}"
            database.execute("INSERT OR IGNORE INTO memories (id, text) VALUES (?, ?)", (id, text))
            return Remembered(*database.execute("SELECT id, text FROM memories WHERE text = ?", (text,)).fetchone())

    def forget(self, id: str) -> Remembered:
        matches = [entry for entry in self.entries() if id and entry.id.startswith(id)]
        if not matches:
            raise NotFound(f"no memory has the id {id!r}", "List them with: orchestrator memory")
        if len(matches) > 1:
            raise InvalidInput(f"{len(matches)} memories have an id that begins with {id!r}", "Give more of it.")
        with self._open() as database:
            database.execute("DELETE FROM memories WHERE id = ?", (matches[0].id,))
        return matches[0]

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with (
                _write_lock(self._path.parent),
                closing(sqlite3.connect(self._path, timeout=_LOCK_TIMEOUT, isolation_level=None)) as database,
            ):
                database.execute("PRAGMA fullfsync = ON")
                database.execute("PRAGMA secure_delete = ON")  # Forgotten text must not stay in the file.
                database.execute("BEGIN IMMEDIATE")
                (found,) = database.execute("PRAGMA user_version").fetchone()
                if found > _FORMAT:
                    raise Refused(f"{self._path} was written by a newer release", "Upgrade the orchestrator.")
                for statement in _SCHEMA if found < _FORMAT else ():
                    database.execute(statement)
                yield database
                database.execute("COMMIT")
        except (sqlite3.Error, OSError) as error:
            hint = "Chat with --no-memory, or move the file away to start afresh."
            raise LedgerError(f"the memory in {self._path} cannot be used: {error}", hint) from None


@contextmanager
def _write_lock(home: Path) -> Iterator[None]:
    """SQLite's own lock is dropped if another thread reads the file, as a step that archives the home does."""
    deadline = time.monotonic() + _LOCK_TIMEOUT
    with closing(FileLock(home / "memory.db-lock")) as lock:
        while not lock.acquire(wait=False):
            if time.monotonic() > deadline:
                raise TimeoutError("another process has locked it")
            time.sleep(0.005)
        yield


def _enabled(database: sqlite3.Connection) -> bool:
    return database.execute("SELECT 1 FROM settings WHERE name = 'memory' AND value = 'off'").fetchone() is None
