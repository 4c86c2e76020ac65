"""The effect and the reconciler that `@db.transaction` makes of a function.

The code here is synchronous. With an async engine it runs in one of SQLAlchemy's greenlets, on the step's own task.
"""

from __future__ import annotations

import asyncio
import functools
import random
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, event
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session
from sqlalchemy.util import await_only

from orchestrator import extension
from orchestrator.errors import InvalidInput, StepStopped
from orchestrator.reconcile import Found
from orchestrator.sql import commits
from orchestrator.sql.connections import Connect, Connections, DatabaseUnreachable, commit
from orchestrator.sql.receipts import Receipts
from orchestrator.tasks.context import Operation, current_step
from orchestrator.values import Codec

if TYPE_CHECKING:
    from orchestrator.workflows.definitions import Definition

_CONFLICT_PATIENCE = 60.0
_CONFLICT_STATES = ("40001", "40P01")  # SQLSTATE: a serialization failure, a deadlock
_MYSQL_CONFLICTS = ((1205,), (1213,))  # a lock's timeout, a deadlock


def is_conflict(error: BaseException) -> bool:
    """Returns whether the database gave up on the transaction only because of another one."""
    if not isinstance(error, DBAPIError) or error.orig is None:
        return False
    cause = error.orig
    return (
        getattr(cause, "sqlstate", getattr(cause, "pgcode", None)) in _CONFLICT_STATES
        or getattr(cause, "sqlite_errorname", "").startswith("SQLITE_BUSY")
        or cause.args[:1] in _MYSQL_CONFLICTS
    )


def is_transient(error: BaseException) -> bool:
    is_cut_off = isinstance(error, DBAPIError) and error.connection_invalidated
    return is_cut_off or isinstance(error, DatabaseUnreachable) or is_conflict(error)


class TransactionEffect:
    definition: Definition  # set once the effect is declared

    def __init__(self, fn: Callable[..., Any], connections: Connections, receipts: Receipts) -> None:
        self._fn = fn
        self._connections = connections
        self._receipts = receipts

    @property
    def _codec(self) -> Codec:
        return self.definition.signature.result

    def function(self) -> Callable[..., Any]:
        """Returns the effect's function. It has the signature of the user's, with an `Operation` for the session."""

        def effect(op: Operation, /, *args: Any, **kwargs: Any) -> Any:
            extension.vouch_not_applied(True)
            return self._attempt(op.key, args, kwargs, self._connections.connect)

        async def async_effect(op: Operation, /, *args: Any, **kwargs: Any) -> Any:
            extension.vouch_not_applied(True)
            return await self._connections.on_running_loop(functools.partial(self._attempt, op.key, args, kwargs))

        return functools.wraps(self._fn)(async_effect if self._connections.is_async else effect)

    def reconcile(self, op: Operation, /, *_: Any, **__: Any) -> Any:
        """Tries to take the receipt, and rolls back. A read would miss a commit that is still under way."""
        owner = self._receipts.owner(extension.step_ledger())
        stored = self._connections.call(lambda connection: self._receipts.take(connection, owner, op.key))
        return extension.NeverStarted() if stored is None else Found(self._codec.load(stored))

    def _attempt(self, key: str, args: tuple[Any, ...], kwargs: dict[str, Any], connect: Connect) -> Any:
        """A conflict, or a pooled connection that turns out to be dead, uses no retry."""
        owner = self._receipts.owner(extension.step_ledger())
        give_up_at, pause = time.monotonic() + _CONFLICT_PATIENCE, 0.005
        while True:
            has_receipt = False
            try:
                with connect() as connection:
                    if (stored := self._receipts.take(connection, owner, key)) is not None:
                        extension.vouch_not_applied(False)
                        return self._codec.load(stored)
                    has_receipt = True
                    value, submitted = self._transact(connection, key, args, kwargs)
            except DBAPIError as error:
                was_dead = error.connection_invalidated and not has_receipt
                if not (was_dead or is_conflict(error)) or time.monotonic() > give_up_at:
                    raise
            else:
                submitted.relay()
                return value
            extension.vouch_not_applied(True)
            current_step().check()
            self._sleep(random.uniform(0, pause))
            pause = min(pause * 2, 0.5)

    def _transact(
        self, connection: Connection, key: str, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Any, commits.Submitted]:
        self._require_claim()
        transaction = connection.get_transaction()
        event.listen(connection, "commit", self._refuse_commit)
        try:
            value, submitted = self._call(connection, args, kwargs)
        finally:
            event.remove(connection, "commit", self._refuse_commit)
        if connection.get_transaction() is not transaction:
            raise self._ended_early()
        self._receipts.store_result(connection, key, self._codec.dump(value))
        extension.vouch_not_applied(False)
        commit(connection)
        return value, submitted

    def _require_claim(self) -> None:
        """This attempt may have been frozen while another one committed, and until that one's receipt was cleared.

        A receipt is cleared only after its operation has ended. So if this attempt holds the key in the database and
        then still has its claim, no other attempt has committed, and none can until this one rolls back.
        """
        if not (await_only(extension.has_claim_async()) if self._connections.is_async else extension.has_claim()):
            raise StepStopped(extension.StopReason.FENCED.value)

    def _sleep(self, seconds: float) -> None:
        await_only(asyncio.sleep(seconds)) if self._connections.is_async else time.sleep(seconds)

    def _call(
        self, connection: Connection, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Any, commits.Submitted]:
        """The session joins the connection's transaction, so its own `commit` only flushes."""
        options: dict[str, Any] = {"join_transaction_mode": "rollback_only", "expire_on_commit": False}
        if self._connections.is_async:
            from sqlalchemy.ext.asyncio import AsyncConnection, AsyncEngine, AsyncSession

            async_session = AsyncSession(AsyncConnection(AsyncEngine(connection.engine), connection), **options)
            session = async_session.sync_session
        else:
            session = Session(connection, **options)
        with session:
            submitted = commits.collect(session)
            if self._connections.is_async:
                value = await_only(self._fn(async_session, *args, **kwargs))
            else:
                value = self._fn(session, *args, **kwargs)
            if not session.is_active:
                raise self._ended_early()
            session.commit()
        return value, submitted

    def _refuse_commit(self, connection: Connection) -> None:
        connection.invalidate()
        raise self._ended_early()

    def _ended_early(self) -> InvalidInput:
        return InvalidInput(
            f"{self.definition.name} ended its transaction and went on, so nothing of it was committed",
            "Return to commit, and raise to roll back. To survive an error, use `with session.begin_nested():`.",
        )
