"""Receipts. A transaction inserts one under its operation's key, so the database lets only one attempt commit."""

from __future__ import annotations

import functools
import hashlib
import time
from collections.abc import Sequence

from sqlalchemy import Connection, Table, bindparam, delete, insert, select, update
from sqlalchemy.exc import IntegrityError

from orchestrator.app.binding import Binding
from orchestrator.ledger import Ledger, operations
from orchestrator.sql import tables
from orchestrator.sql.connections import Connections, commit, require_transaction

_NO_RESULT = "null"
_ROWS_AT_ONCE = 500


class Receipts:
    def __init__(self, binding: Binding, connections: Connections, table: Table, keep: float) -> None:
        self._binding = binding
        self._connections = connections
        self._keep = keep
        key = table.c.operation_key
        self._insert = insert(table)
        self._select = select(table.c.result).where(key == bindparam("key"))
        self._update = update(table).where(key == bindparam("key"))
        old = select(key).where(table.c.owner == bindparam("owner"), table.c.created_at < bindparam("before"))
        self._old = old.where(key.not_in(bindparam("open", expanding=True))).limit(_ROWS_AT_ONCE)
        self._delete = delete(table).where(key.in_(bindparam("keys", expanding=True)))

    def owner(self, ledger: Ledger) -> str:
        """Only the ledger that has a receipt's operation may clear it. That is another if the app was included."""
        if self._binding.has_ledger(ledger):
            return self._binding.name + self._binding.sandbox
        return f"{self._binding.name}|{hashlib.sha256(ledger.location.encode(errors='replace')).hexdigest()[:16]}"

    def take(self, connection: Connection, owner: str, key: str) -> str | None:
        """Begins a transaction with a new receipt, and returns None. If there is one already, returns its result.

        The insert waits for any other attempt's transaction to end, so neither answer can be overtaken by a commit.
        """
        row = {"operation_key": key, "owner": owner, "created_at": time.time(), "result": _NO_RESULT}
        require_transaction(connection)
        try:
            with tables.required():
                connection.execute(self._insert, row)
        except IntegrityError:
            connection.rollback()
            if (result := connection.scalar(self._select, {"key": key})) is None:
                raise
            return str(result)
        return None

    def store_result(self, connection: Connection, key: str, result: str) -> None:
        if result != _NO_RESULT:
            connection.execute(self._update, {"key": key, "result": result})

    def clear_some(self, ledger: Ledger) -> bool:
        """Deletes old receipts whose operation has an outcome, and returns whether there may be more.

        An attempt that is still alive cannot use the freed key: see `_require_claim` in `transactions.py`.
        """
        old = {"owner": self.owner(ledger), "before": time.time() - self._keep, "open": _open_keys(ledger)}
        keys = self._connections.call(lambda connection: connection.scalars(self._old, old).all())
        # This second look is the one that counts, because an operation may have begun since the first.
        if unneeded := keys and sorted(set(keys).difference(_open_keys(ledger))):
            self._connections.call(functools.partial(self._remove, keys=unneeded))
        return len(keys) == _ROWS_AT_ONCE

    def _remove(self, connection: Connection, keys: Sequence[str]) -> None:
        connection.execute(self._delete, {"keys": keys})
        commit(connection)


def _open_keys(ledger: Ledger) -> list[str]:
    return [operation.key for operation in ledger.query(operations.all_open)]
