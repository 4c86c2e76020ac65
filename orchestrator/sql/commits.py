"""Relays the runs that a session has submitted, as soon as its transaction has ended."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, field

from sqlalchemy import Connection, event
from sqlalchemy.orm import Session, SessionTransaction
from sqlalchemy.util import await_only

logger = logging.getLogger("orchestrator")

Relay = Callable[[list[str]], None]
_KEY = "orchestrator.submitted"


@dataclass
class Submitted:
    """The runs that one session has written to outboxes. Some may have been rolled back since."""

    runs: dict[tuple[Relay, Connection], list[str]] = field(default_factory=dict)

    def relay(self) -> None:
        """Never raises an `Exception`, because the caller would take that for the failure of its own commit."""
        runs, self.runs = self.runs, {}
        for (relay, connection), ids in runs.items():
            if not connection.closed and connection.in_transaction():
                continue  # the session had joined a transaction that goes on, so a worker will relay them
            try:
                if connection.dialect.is_async:
                    await_only(asyncio.to_thread(relay, ids))
                else:
                    relay(ids)
            except Exception as error:
                logger.warning("a worker will relay %s if it was committed. This process could not: %s", ids[0], error)


def collect(session: Session) -> Submitted:
    """The caller relays what this session submits, because it commits the session's transaction itself."""
    submitted = session.info[_KEY] = Submitted()
    return submitted


def relay_later(session: Session, connection: Connection, relay: Relay, id: str) -> None:
    if _KEY not in session.info:
        collect(session)
        # Unlike `after_commit`, this comes after the session has given its connection back to the pool.
        event.listen(session, "after_transaction_end", _after_transaction_end)
    session.info[_KEY].runs.setdefault((relay, connection), []).append(id)


def _after_transaction_end(session: Session, transaction: SessionTransaction) -> None:
    if transaction.parent is None and _KEY in session.info:
        session.info[_KEY].relay()
