"""`Database`: the user's own database, as an app's jobs and submitters use it."""

from __future__ import annotations

import asyncio
import dataclasses
import functools
import inspect
import time
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Concatenate, Generic, Protocol, Unpack, overload

from sqlalchemy import Connection, Engine, MetaData
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session, scoped_session

from orchestrator.app import App, Effect, Job, Run
from orchestrator.app.application import Later, StepOptions
from orchestrator.app.binding import UserDatabase
from orchestrator.app.internals import binding_of, definition_of, submission_of
from orchestrator.app.jobs import F, P, R
from orchestrator.errors import Duration, InvalidInput, seconds
from orchestrator.ledger import Ledger, ids, runs
from orchestrator.ledger.runs import Submission
from orchestrator.sql import commits, tables
from orchestrator.sql.connections import Connections, commit, require_transaction
from orchestrator.sql.outbox import Outbox
from orchestrator.sql.pending_run import PendingRun
from orchestrator.sql.receipts import Receipts
from orchestrator.sql.transactions import TransactionEffect, is_transient
from orchestrator.values import signature_of

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, AsyncSession, async_scoped_session

_CLEAR_EVERY = 60.0
_OUTAGE_RETRIES = 10  # with the default waits, these last about four minutes


class Transaction(Effect[P, R, F], Generic[P, R, F]):
    """An effect that is one transaction of your database, and commits at most once."""

    @property
    def fn(self) -> Callable[Concatenate[Any, P], F]:
        """The plain function, for unit tests. It takes a session first."""
        plain: Callable[Concatenate[Any, P], F] = vars(self)["__wrapped__"].__wrapped__
        return plain


class TransactionDecorator(Protocol):
    @overload
    def __call__(self, fn: Callable[Concatenate[AsyncSession, P], Later[R]], /) -> Transaction[P, R, Later[R]]: ...
    @overload
    def __call__(self, fn: Callable[Concatenate[Session, P], R], /) -> Transaction[P, R, R]: ...


class Database:
    """`engine` is any SQLAlchemy engine, sync or async. It need not be the ledger's database. Nothing is opened yet.

    Workers delete a transaction's receipt once its operation has an outcome and it is older than `keep_receipts`.
    """

    metadata: MetaData

    def __init__(self, app: App, engine: Engine | AsyncEngine, *, keep_receipts: Duration = timedelta(days=1)) -> None:
        if not isinstance(app, App):
            raise InvalidInput(
                f"Database cannot use an object of type {type(app).__name__} as its app", "Write Database(app, engine)."
            )
        keep = seconds(keep_receipts, "keep_receipts")
        self.metadata = MetaData()
        self._app = app
        self._binding = binding_of(app)
        self._connections = Connections(engine)
        declared = tables.declare(self.metadata)
        self._outbox = Outbox(self._binding, self._connections, declared.outbox)
        self._receipts = Receipts(self._binding, self._connections, declared.receipts, keep)
        self._clear_every = min(keep, _CLEAR_EVERY)
        self._clear_at = 0.0
        self._binding.databases.append(UserDatabase(self._relay, self._tend))

    def __repr__(self) -> str:
        return f"<Database {self._connections.engine.url!r} of {self._app.name}>"

    def create_tables(self) -> None:
        """Makes the tables of `metadata` that are missing. Several processes may call it at the same time."""

        def create(connection: Connection) -> None:
            self.metadata.create_all(connection)
            commit(connection)

        for tries_left in reversed(range(len(self.metadata.tables) + 1)):
            try:
                return self._connections.call(create)
            except DBAPIError:  # another process may have made a table since it was found missing
                if not tries_left:
                    raise

    async def create_tables_async(self) -> None:
        """Does what `create_tables` does, without blocking the event loop."""
        await asyncio.to_thread(self.create_tables)

    @overload
    def transaction(
        self, fn: Callable[Concatenate[AsyncSession, P], Later[R]], /, **options: Unpack[StepOptions]
    ) -> Transaction[P, R, Later[R]]: ...
    @overload
    def transaction(
        self, fn: Callable[Concatenate[Session, P], R], /, **options: Unpack[StepOptions]
    ) -> Transaction[P, R, R]: ...
    @overload
    def transaction(self, /, **options: Unpack[StepOptions]) -> TransactionDecorator: ...
    def transaction(self, fn: Any = None, /, **options: Any) -> Any:
        """Declares a function whose writes commit once. It takes a session first, which callers leave out.

        The transaction commits when the function returns, and is rolled back if it raises. Unless `retries` is given,
        it is tried again only when the database cannot be reached or the connection is lost.
        """
        if unknown := options.keys() - StepOptions.__optional_keys__:
            names = ", ".join(sorted(StepOptions.__optional_keys__))
            raise InvalidInput(f"@db.transaction has no option {min(unknown)!r}", f"Its options are: {names}.")
        if fn is None:
            return functools.partial(self.transaction, **options)
        self._check_function(fn)
        if "retries" not in options:
            options = {"retries": _OUTAGE_RETRIES, "retry_on": is_transient, **options}
        effect = TransactionEffect(fn, self._connections, self._receipts)
        declared = self._app.effect(effect.function(), idempotent=True, settle=0, **options)
        declared.reconciler(effect.reconcile)
        effect.definition = definition_of(declared)
        effect.definition.has_receipt = True
        return Transaction(self._binding, effect.definition)

    def _check_function(self, fn: Any) -> None:
        if not callable(fn) or isinstance(fn, Job):
            raise InvalidInput(f"@db.transaction was given {fn!r}", "Put it on a plain function; options go by name.")
        name = getattr(fn, "__name__", "the function")
        if inspect.isgeneratorfunction(fn) or inspect.isasyncgenfunction(fn):
            raise InvalidInput(f"{name} is a generator", "Return a value, such as a list.")
        first = next(iter(signature_of(fn).parameters.values()), None)
        if first is None or first.kind > first.POSITIONAL_OR_KEYWORD or first.annotation in (str, int, "str", "int"):
            raise InvalidInput(f"the transaction {name} does not take its session", "Put `session: Session` first.")
        if self._connections.is_async and not inspect.iscoroutinefunction(fn):
            raise InvalidInput(f"{name} is a plain `def`, but the engine is async", "Write `async def`.")
        if not self._connections.is_async and inspect.iscoroutinefunction(fn):
            raise InvalidInput(f"{name} is an `async def`, but the engine is not async", "Write a plain `def`.")

    def submit(
        self,
        session: Session | scoped_session[Any] | Connection,
        job: Job[P, R],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Run[R]:
        """Submits a run that starts if, and only if, the session's transaction commits.

        Until then, only the run's `id` may be used. Bad arguments raise `InvalidInput`, and write nothing.
        """
        return self._submit(session, self._submission(job, args, kwargs))

    async def submit_async(
        self,
        session: AsyncSession | async_scoped_session[Any] | AsyncConnection,
        job: Job[P, R],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Run[R]:
        """Does what `submit` does, in an async session."""
        from sqlalchemy.ext.asyncio import AsyncConnection, AsyncSession, async_scoped_session

        actual = session() if isinstance(session, async_scoped_session) else session
        if not isinstance(actual, AsyncSession | AsyncConnection):
            hint = "Give an AsyncSession. With a plain Session, call db.submit."
            raise InvalidInput(
                f"submit_async cannot use an object of type {type(session).__name__} as its session", hint
            )
        return await actual.run_sync(self._submit, self._submission(job, args, kwargs))

    def _submission(self, job: Job[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Submission:
        if not isinstance(job, Job):
            raise InvalidInput(f"db.submit was given {job!r} as its job", "Write db.submit(session, job, ...).")
        if binding_of(job) is not self._binding and definition_of(job) not in self._binding.definitions().values():
            raise InvalidInput(f"{job.name} is not a job of {self._app.name}", "Add it with app.include(job).")
        new = submission_of(job, args, kwargs)
        if new.key is not None:
            raise InvalidInput(
                "db.submit takes no `key`, because the run's id is chosen before the ledger is asked",
                "Make the request unique in your own table, and store the run's id beside it.",
            )
        return dataclasses.replace(new, id=ids.random_id("run"))

    def _submit(self, given: Any, new: Submission) -> Run[Any]:
        assert new.id is not None
        session = given() if isinstance(given, scoped_session) else given
        if isinstance(session, Session):
            connection = session.connection({"bind": session.bind or self._connections.engine})
        elif isinstance(session, Connection):
            connection = session
        else:
            hint = "Give a Session. With an AsyncSession, await db.submit_async."
            raise InvalidInput(f"db.submit cannot use an object of type {type(given).__name__} as its session", hint)
        self._connections.require_same_database(connection)
        require_transaction(connection)
        after = tuple(self._whole_id(connection, id) for id in new.after)
        with tables.required():
            self._outbox.add(connection, dataclasses.replace(new, after=after))
        if isinstance(session, Session):
            commits.relay_later(session, connection, self._relay_own, new.id)
        return PendingRun(self._binding, new.id)

    def _whole_id(self, connection: Connection, id: str) -> str:
        """The outbox is read first, because a run leaves it only after it is in the ledger."""
        return id if self._outbox.read(connection, [id]) else self._binding.ledger().query(runs.find, id).id

    def _relay_own(self, submitted: list[str]) -> None:
        for new in self._outbox.relay(submitted):
            if (definition := self._binding.definition(new.definition)) is not None:
                self._binding.warn_if_unserved(self._binding.ledger(), definition, new.local)

    def _relay(self, wanted: Sequence[str]) -> None:
        with tables.required():
            self._outbox.relay(wanted)

    def _tend(self, ledger: Ledger) -> None:
        with tables.required():
            if self._binding.has_ledger(ledger):
                self._outbox.relay_all()
            if time.monotonic() >= self._clear_at and not self._receipts.clear_some(ledger):
                self._clear_at = time.monotonic() + self._clear_every
