"""The outbox: a run is written in the user's transaction, and relayed to the ledger once that has committed.

Every relay reads the rows on a connection of its own, stores their runs, and then deletes them. So only the database
decides what was committed, and a relay that is killed or frozen holds no lock that another one needs.
"""

from __future__ import annotations

import dataclasses
import functools
import json
import time
from collections.abc import Sequence

from pydantic import TypeAdapter
from sqlalchemy import Connection, Table, bindparam, delete, insert, select

from orchestrator.app.binding import Binding
from orchestrator.errors import LedgerError, Refused
from orchestrator.ledger import Ledger, Transaction, relays
from orchestrator.ledger.runs import Submission
from orchestrator.sql.connections import Connections, commit

_ROWS_AT_ONCE = 50
_FIRST_PATIENCE = 2.0
_FIELDS = {field.name for field in dataclasses.fields(Submission)}


class _StaleRows(Exception):
    """The rows were read so long ago that another process may have relayed their runs, and pruned them since."""


@functools.cache
def _adapter() -> TypeAdapter[Submission]:
    return TypeAdapter(Submission)


def _load(stored: str, created_at: float) -> Submission:
    """A delay and a deadline count from the submission, however late it is relayed."""
    fields = json.loads(stored)
    if unknown := fields.keys() - _FIELDS:
        raise Refused(f"{fields.get('id')} has the option {min(unknown)!r} of a newer release", "Upgrade this worker.")
    new, age = _adapter().validate_python(fields), max(time.time() - created_at, 0.0)
    deadline = None if new.deadline is None else max(new.deadline - age, 0.0)
    return dataclasses.replace(new, delay=max(new.delay - age, 0.0), deadline=deadline)


class Outbox:
    def __init__(self, binding: Binding, connections: Connections, table: Table) -> None:
        self._binding = binding
        self._connections = connections
        owned, listed = table.c.owner == bindparam("owner"), table.c.run.in_(bindparam("runs", expanding=True))
        self._insert = insert(table)
        self._all = select(table.c.run).where(owned).order_by(table.c.created_at)
        self._listed = self._all.where(listed).add_columns(table.c.submission, table.c.created_at)
        self._delete = delete(table).where(listed)

    @property
    def owner(self) -> str:
        return self._binding.name + self._binding.sandbox

    def add(self, connection: Connection, new: Submission) -> None:
        stored = json.dumps(_adapter().dump_python(new, mode="json", exclude_defaults=True))
        row = {"run": new.id, "owner": self.owner, "created_at": time.time(), "submission": stored}
        connection.execute(self._insert, row)

    def read(self, connection: Connection, ids: Sequence[str]) -> list[Submission]:
        rows = connection.execute(self._listed, {"owner": self.owner, "runs": ids}).all()
        return [_load(stored, created_at) for _, stored, created_at in rows]

    def relay(self, ids: Sequence[str]) -> list[Submission]:
        """Relays those of these runs that are in the outbox, and returns them."""
        relayed = []
        for start in range(0, len(ids), _ROWS_AT_ONCE):
            relayed += self._relay_batch(ids[start : start + _ROWS_AT_ONCE])
        return relayed

    def relay_all(self) -> None:
        """A row that cannot be relayed holds up no other. Its error is raised at the end."""
        ids = self._connections.call(lambda connection: connection.scalars(self._all, {"owner": self.owner}).all())
        batches = [ids[start : start + _ROWS_AT_ONCE] for start in range(0, len(ids), _ROWS_AT_ONCE)][::-1]
        failure = None
        while batches:
            batch = batches.pop()
            try:
                self._relay_batch(batch)
            except LedgerError:
                raise
            except (ValueError, Refused) as error:
                failure = error
                batches += [[id] for id in reversed(batch)] if len(batch) > 1 else []
        if failure is not None:
            raise failure

    def _relay_batch(self, ids: Sequence[str]) -> list[Submission]:
        patience = _FIRST_PATIENCE
        while True:
            expires_at = time.time() + patience
            found = self._connections.call(lambda connection: self.read(connection, ids))
            if not found:
                return []
            if earlier := {id for new in found for id in new.after}.difference(new.id for new in found):
                self.relay(sorted(earlier))
            try:
                _store(self._binding.ledger(), found, expires_at)
            except _StaleRows:
                patience *= 2
            else:
                self._connections.call(functools.partial(self._remove, relayed=found))
                return found

    def _remove(self, connection: Connection, relayed: Sequence[Submission]) -> None:
        connection.execute(self._delete, {"runs": [new.id for new in relayed]})
        commit(connection)


def _store(ledger: Ledger, found: Sequence[Submission], expires_at: float) -> None:
    def store(tx: Transaction) -> None:
        missing = relays.lock_missing(tx, found)
        if missing and time.time() > expires_at:
            raise _StaleRows
        relays.create(tx, missing)

    ledger.write(store)
