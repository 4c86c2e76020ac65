"""What both databases offer: snapshots to read, durable writes, and word that something changed.

Statements are written once, with `:name` marks. Each database rewrites only these:
`FOR UPDATE [SKIP LOCKED]`, and `TEXTS(:list)` or `NUMBERS(:list)`, a JSON list as a table with the column `value`.
"""

from __future__ import annotations

import contextlib
import os
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, TypeVar

from orchestrator.errors import LedgerError
from orchestrator.storage.rows import R, Row, converter

T = TypeVar("T")

# The ledger's format version is the revision of its latest migration.
FORMAT = 2


def storable(text: str) -> str:
    """Text for a column of either database."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


class VersionConflict(Exception):
    """A statement given to `Transaction.must` changed no row. The transaction is rolled back."""


class Transaction(ABC):
    """Valid only inside `Ledger.read` or `Ledger.write`."""

    dialect: str

    def __init__(self, now: float, skew: float = 0.0) -> None:
        self.now = now + skew
        self.steady = time.monotonic() + skew  # see `clock`
        self.ready = 0  # tasks made ready, less those claimed
        self.news = False  # something else that workers must look at: a timer, a stop, a free slot
        self.changed: list[int] = []  # runs that ended or stopped, for whoever waits on them

    @abstractmethod
    def _execute(self, sql: str, params: dict[str, Any]) -> Any: ...

    def execute(self, sql: str, /, **params: Any) -> int:
        """The number of rows that the statement changed."""
        count: int = self._execute(sql, params).rowcount
        return count

    def execute_deferred(self, sql: str, /, **params: Any) -> None:
        """A statement whose answer is not needed, so that it may travel to the server with a later one."""
        self._execute(sql, params)

    def execute_guarded(self, sql: str, /, **params: Any) -> None:
        """Like `put`, but unless it changes a row, the write raises `VersionConflict`, now or later."""
        if not self._execute(sql, params).rowcount:
            raise VersionConflict

    def all(self, sql: str, /, **params: Any) -> list[Row]:
        rows: list[Row] = self._execute(sql, params).fetchall()
        return rows

    def one(self, sql: str, /, **params: Any) -> Row | None:
        rows = self._execute(sql, params).fetchall()
        return rows[0] if rows else None

    def value(self, sql: str, /, **params: Any) -> Any:
        rows = self._execute(sql, params).fetchall()
        return rows[0][0] if rows else None

    def rows(self, row_type: type[R], sql: str, /, **params: Any) -> list[R]:
        """The query's rows as `row_type`, a `NamedTuple` with one field for each column."""
        return list(map(converter(row_type), self._execute(sql, params).fetchall()))

    def row(self, row_type: type[R], sql: str, /, **params: Any) -> R | None:
        rows = self._execute(sql, params).fetchall()
        return converter(row_type)(rows[0]) if rows else None

    def notification(self) -> bool | None:
        """What to tell the listeners once this commits: see `Ledger.listen`. None means nothing."""
        return self.news if self.news or self.ready > 0 else None

    @abstractmethod
    def stream(self, sql: str, /, **params: Any) -> Iterator[Row]:
        """Rows in bounded memory."""

    @abstractmethod
    def execute_many(self, sql: str, rows: Iterable[Row]) -> None:
        """One statement, with `?` marks, for each row."""

    @abstractmethod
    def lock(self, name: str) -> None:
        """Waits for other transactions that took `name`, and keeps them waiting until this one ends."""

    def try_lock(self, name: str) -> bool:
        """`lock`, but False at once if another transaction has it. So it cannot be part of a deadlock."""
        return True


def stored_format(tx: Transaction) -> str:
    return str(tx.value("SELECT MAX(version_num) FROM ledger_format"))


def require_known_format(stored: str, location: str) -> None:
    if not stored.isdigit() or int(stored) > FORMAT:
        raise LedgerError(
            f"the ledger {location} has format {stored}, from a newer release; this one reads up to {FORMAT}",
            "Upgrade durable-orchestrator. The ledger was not changed.",
            code="newer_ledger",
        )


class Ledger(ABC):
    """One database and its home folder. Safe to use from any thread, and after a fork."""

    shared: bool  # whether workers on other hosts may use it
    location: str  # for messages; never holds a password

    def __init__(self, home: Path) -> None:
        self.home = home
        self.skew = 0.0  # added to the clock, so that tests can skip time
        self._watchers: dict[int, list[threading.Event]] = {}
        self._watching = threading.Lock()
        try:
            home.parent.mkdir(parents=True, exist_ok=True)
            home.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise self._unwritable(home, error) from None

    @staticmethod
    def _unwritable(path: Path, error: OSError) -> LedgerError:
        why = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        return LedgerError(
            f"cannot write to {path}: {why}",
            "Choose a folder that you can write to, with --home or ORCHESTRATOR_HOME.",
        )

    @abstractmethod
    def read(self) -> AbstractContextManager[Transaction]:
        """One snapshot. It holds up no writer."""

    @abstractmethod
    def write(self, work: Callable[[Transaction], T]) -> T:
        """Runs `work` in a transaction that is durable when this returns.

        `work` may run on another thread, and again after a rollback, so it must touch only the database.
        """

    def group_commit(self, work: Callable[[Transaction], T]) -> T:
        """`write`, for work that seldom waits for a lock, and so may share a transaction with other threads' work."""
        return self.write(work)

    def write_urgently(self, work: Callable[[Transaction], T]) -> T:
        """`write`, for a heartbeat and its like, which must get through while the process's other writes wait."""
        return self.write(work)

    @abstractmethod
    def listen(self, wake: Callable[[bool], None]) -> AbstractContextManager[None]:
        """Calls `wake(news)` soon after any process leaves a task ready (False) or has other news (True)."""

    @abstractmethod
    def damage(self) -> list[str]:
        """What the database's own integrity check finds."""

    @abstractmethod
    def close(self) -> None:
        """Closes idle connections. Later use opens new ones."""

    def is_gone(self) -> bool:
        """Whether the files were removed since this was opened."""
        return not os.path.isdir(self.home)

    @contextlib.contextmanager
    def watch(self, run: int) -> Iterator[threading.Event]:
        """An event that is set when this process ends or stops the run."""
        event = threading.Event()
        with self._watching:
            self._watchers.setdefault(run, []).append(event)
        try:
            yield event
        finally:
            with self._watching:
                self._watchers[run].remove(event)
                if not self._watchers[run]:
                    del self._watchers[run]

    def _committed(self, tx: Transaction) -> None:
        with self._watching:
            for run in tx.changed:
                for event in self._watchers.get(run, ()):
                    event.set()
