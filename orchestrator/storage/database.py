"""The interface of both databases: snapshots to read, durable writes, and notifications of change.

A statement is written once, with `:name` parameters. Each database rewrites only `FOR UPDATE [SKIP LOCKED]`, and
`TEXTS(:list)` or `NUMBERS(:list)`, which turn a JSON list into a table with the column `value`.
A statement may also be built with SQLAlchemy Core, as `storage/expressions.py` describes.
"""

from __future__ import annotations

import contextlib
import contextvars
import os
import re
import threading
import time
from abc import ABC, abstractmethod
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeAlias, TypeVar

from orchestrator.errors import LedgerError
from orchestrator.storage.events import Event, EventType
from orchestrator.storage.rows import R, Row, converter

if TYPE_CHECKING:
    from sqlalchemy import ClauseElement

P = ParamSpec("P")
T = TypeVar("T")
Query: TypeAlias = "str | ClauseElement"
Values = dict[str, Any] | Row  # of a statement with `:name` parameters, or with `?`

# Finds `?`, and `:name` with the name as its group. It also finds each quoted text, in which neither is a parameter.
PARAMETERS = re.compile(r"'[^']*'|(?<![:\w]):([A-Za-z_]\w*)|\?")

# The ledger's format version is the revision of its latest migration.
FORMAT = 2


def storable(text: str) -> str:
    """Escapes what a text column of either database cannot hold."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


class VersionConflict(Exception):
    """A statement given to `Transaction.execute_guarded` changed no row. The transaction is rolled back."""


class Transaction(ABC):
    """A transaction is valid only inside `Ledger.read` or `Ledger.write`."""

    dialect: str
    is_shared = False  # whether other threads' writes follow in it, and may wait for locks
    last_lock = ""  # the highest name so far, for a caller that takes some locks in the order of their names
    _collected: dict[tuple[int, str, bool], list[Values]]  # by `independent`: by stage, statement and `is_guarded`

    def __init__(self, now: float, skew: float = 0.0) -> None:
        self.now = now + skew
        self.steady = time.monotonic() + skew  # `ledger/clock.py` says when this is used
        self.events: list[Event] = []
        self.marks: set[Any] = set()  # the work that is left for `Ledger.before_commit`
        # How much the present item of `independent` has deferred. It is None once that item has needed an answer.
        self._stage: int | None = None

    @abstractmethod
    def _execute(self, sql: str, params: dict[str, Any]) -> Any: ...

    @abstractmethod
    def _stream(self, sql: str, params: dict[str, Any]) -> Iterator[Row]: ...

    @abstractmethod
    def _defer(self, sql: str, values: Values, is_guarded: bool) -> None: ...

    @abstractmethod
    def _defer_for_each(self, sql: str, rows: list[Values], is_guarded: bool) -> None: ...

    @abstractmethod
    def _execute_many(self, sql: str, rows: Iterable[Row]) -> None: ...

    def _ready(self, sql: Query, params: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        """Returns the text of a statement that needs an answer, once all earlier ones are on their way."""
        if self._stage is not None:
            self._send_collected()
        if isinstance(sql, str):
            return sql, params
        from orchestrator.storage.expressions import compiled

        text, bound = compiled(self.dialect, sql)
        return text, bound | params

    def execute(self, sql: Query, /, **params: Any) -> int:
        """Returns the number of rows that the statement changed."""
        return int(self._execute(*self._ready(sql, params)).rowcount)

    def execute_deferred(self, sql: str, /, **params: Any) -> None:
        """Runs a statement whose answer is not needed. It may be sent to the database together with a later one."""
        (self._defer if self._stage is None else self._collect)(sql, params, False)

    def execute_guarded(self, sql: str, /, **params: Any) -> None:
        """Like `execute_deferred`, for one row. If that is missing, `VersionConflict` is raised before the commit."""
        (self._defer if self._stage is None else self._collect)(sql, params, True)

    def independent(self, items: Sequence[T]) -> Iterable[T]:
        """Yields the items. The statements that are deferred for them are run for all of them at once.

        So what an item defers before it first needs an answer must not depend on what the other items defer.
        """
        return items if len(items) < 2 or self._stage is not None else self._collecting(items)

    def _collecting(self, items: Sequence[T]) -> Iterator[T]:
        self._collected = defaultdict(list)
        for item in items:
            self._stage = 0
            yield item
        self._send_collected()

    def _collect(self, sql: str, values: Values, is_guarded: bool) -> None:
        stage = self._stage = self._stage + 1  # type: ignore[operator]  # it is not None here
        self._collected[stage, sql, is_guarded].append(values)

    def _send_collected(self) -> None:
        if self._stage is None:
            return
        collected, self._collected, self._stage = self._collected, defaultdict(list), None
        for key in sorted(collected):
            self._defer_for_each(key[1], collected[key], key[2])

    def all(self, sql: Query, /, **params: Any) -> list[Row]:
        rows: list[Row] = self._execute(*self._ready(sql, params)).fetchall()
        return rows

    def one(self, sql: Query, /, **params: Any) -> Row | None:
        return rows[0] if (rows := self.all(sql, **params)) else None

    def exists(self, sql: Query, /, **params: Any) -> bool:
        return bool(self.all(sql, **params))

    def column(self, sql: Query, /, **params: Any) -> list[Any]:
        return [row[0] for row in self.all(sql, **params)]

    def value(self, sql: Query, /, **params: Any) -> Any:
        return rows[0][0] if (rows := self.all(sql, **params)) else None

    def rows(self, row_type: type[R], sql: Query, /, **params: Any) -> list[R]:
        """Returns the query's rows as `row_type`, a `NamedTuple` with one field for each column."""
        return list(map(converter(row_type), self.all(sql, **params)))

    def row(self, row_type: type[R], sql: Query, /, **params: Any) -> R | None:
        return converter(row_type)(rows[0]) if (rows := self.all(sql, **params)) else None

    def stream(self, sql: Query, /, **params: Any) -> Iterator[Row]:
        """Yields the rows in bounded memory."""
        return self._stream(*self._ready(sql, params))

    def emit(self, type: EventType, subject: int, detail: Any = None) -> None:
        self.events.append((type, subject, detail))

    def execute_many(self, sql: str, rows: Iterable[Row]) -> None:
        """Runs a statement with `?` parameters once for each row. For a list of one, it is deferred."""
        if isinstance(rows, list) and len(rows) == 1:
            (self._defer if self._stage is None else self._collect)(sql, rows[0], False)
        else:
            self._execute_many(self._ready(sql, {})[0], rows)

    def insert_many(self, sql: str, rows: list[Row]) -> None:
        """Like `execute_many`, for an `INSERT` that ends with its `VALUES`. It may put many rows in one statement."""
        self.execute_many(sql, rows)

    @abstractmethod
    def lock(self, name: str) -> None:
        """Waits for other transactions that took `name`, and keeps them waiting until this one ends."""

    def try_lock(self, name: str) -> bool:
        """Like `lock`, but returns False if another transaction has the lock, so it cannot deadlock."""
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
    before_commit: Callable[[Transaction], None]  # ends each write that has left marks
    report: Callable[[Ledger, Event], None] | None = None  # is given each `reported` event once it is committed

    def __init__(self, home: Path) -> None:
        self.home = home
        self.skew = 0.0  # added to the clock, so that tests can skip time
        # Each is called after every commit of this process, so it must be quick, and must not raise.
        self.observers: dict[object, Callable[[Transaction], None]] = {}
        self._clock_offset = 0.0  # how far a database server's clock is ahead of this machine's
        self._watchers: dict[int, list[threading.Event]] = {}
        self._watching = threading.Lock()
        self._unreported: deque[Event] = deque()
        try:
            home.parent.mkdir(parents=True, exist_ok=True)
            home.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise self.unwritable(home, error) from None

    @staticmethod
    def unwritable(path: Path, error: OSError) -> LedgerError:
        why = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        return LedgerError(
            f"cannot write to {path}: {why}",
            "Choose a folder that you can write to, with --home or ORCHESTRATOR_HOME.",
        )

    def now(self) -> float:
        """Returns the time that a transaction would have, without opening one."""
        return time.time() + self._clock_offset + self.skew

    @abstractmethod
    def read(self) -> AbstractContextManager[Transaction]:
        """Opens a snapshot. It delays no writer."""

    def query(self, look: Callable[Concatenate[Transaction, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        """Calls `look` with a snapshot and these arguments."""
        with self.read() as tx:
            return look(tx, *args, **kwargs)

    @abstractmethod
    def write(self, work: Callable[[Transaction], T]) -> T:
        """Runs `work` in a transaction that is durable when this returns.

        `work` may run on another thread, and again after a rollback, so it must touch only the database.
        """

    def group_commit(self, work: Callable[[Transaction], T]) -> T:
        """Like `write`, but may share a transaction with other threads. `work` should seldom wait for a lock."""
        return self.write(work)

    def write_urgently(self, work: Callable[[Transaction], T]) -> T:
        """Like `write`, but gets through while the process's other writes wait. A heartbeat needs that."""
        return self.write(work)

    @abstractmethod
    def listen(self, wake: Callable[[bool], None]) -> AbstractContextManager[None]:
        """Calls `wake(urgent)` soon after any process commits events that workers must hear of."""

    @abstractmethod
    def damage(self) -> list[str]:
        """Returns what the database's own integrity check finds."""

    @abstractmethod
    def close(self) -> None:
        """Closes idle connections. Later use opens new ones."""

    def is_gone(self) -> bool:
        """Returns whether the files were removed since this was opened."""
        return not os.path.isdir(self.home)

    @contextlib.contextmanager
    def watch(self, run: int) -> Iterator[threading.Event]:
        """Yields a flag that is set when this process commits a `watched` event for the run."""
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
        if self.observers:
            for observe in list(self.observers.values()):
                observe(tx)
        for type, subject, detail in tx.events:
            if type.reported:
                self._unreported.append((type, subject, detail))
            elif type.watched and subject in self._watchers:
                with self._watching:
                    for flag in self._watchers.get(subject, ()):
                        flag.set()

    def _reporting(self, result: T) -> T:
        """Ends a write. No lock is held any more, so `report` may take its time, and may itself use the ledger."""
        while self._unreported:
            try:
                event = self._unreported.popleft()
            except IndexError:  # another thread has taken it
                break
            if self.report is not None:
                contextvars.Context().run(self.report, self, event)  # it is no part of the step that may be running
        return result
