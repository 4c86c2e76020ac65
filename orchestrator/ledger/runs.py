"""A run's row. Every change to a run begins by locking it, so that changes to one run take turns."""

from __future__ import annotations

from typing import NamedTuple

from orchestrator.errors import RunNotFound
from orchestrator.ledger import ids
from orchestrator.storage.database import Transaction, storable


class RunRow(NamedTuple):
    n: int
    id: str
    app: str
    definition: str
    kind: str
    root: int
    parent: int | None
    parent_position: int | None
    state: str
    version: int
    calls: int
    epoch: int
    cancel_order: int | None
    held: str | None
    on_interrupt: str
    owner: int | None
    host: str
    local: int
    priority: int


COLUMNS = ", ".join("COALESCE(root, n)" if name == "root" else name for name in RunRow._fields)
_GET = f"SELECT {COLUMNS} FROM runs WHERE n = :n"
_SUBTREE = f"""
    WITH RECURSIVE below(m) AS (
        SELECT n FROM runs WHERE n = :n UNION ALL SELECT n FROM runs JOIN below ON parent = m
    ) SELECT {COLUMNS} FROM below JOIN runs ON n = m ORDER BY n"""


def short_name(definition: str) -> str:
    return definition.partition("/")[2]


def not_found(text: str) -> RunNotFound:
    return RunNotFound(f"there is no run {text}", "`orchestrator runs` lists the runs of this ledger.")


def find(tx: Transaction, prefix: str) -> RunRow:
    row = tx.one(f"SELECT {COLUMNS} FROM runs WHERE id = :id", id=ids.complete(tx, "runs", "run", prefix))
    if row is None:
        raise not_found(prefix)
    return RunRow._make(row)


def get(tx: Transaction, n: int) -> RunRow:
    row = tx.one(_GET, n=n)
    if row is None:
        raise not_found("of that id any more: it was pruned")
    return RunRow._make(row)


def lock(tx: Transaction, n: int) -> RunRow:
    if tx.dialect == "postgresql":
        if row := tx.one(_GET + " AND root IS NULL FOR UPDATE", n=n):
            return RunRow._make(row)
        # The root first, so that a child that ends and a parent that cancels do not deadlock. Then the child's
        # own row, which is all that the fast path locks.
        tx.execute(
            "SELECT 1 FROM runs WHERE n IN (:n, (SELECT root FROM runs WHERE n = :n)) ORDER BY n FOR UPDATE", n=n
        )
    return get(tx, n)


def subtree(tx: Transaction, n: int) -> list[RunRow]:
    """The run and its descendants, parents first."""
    return [RunRow._make(row) for row in tx.all(_SUBTREE, n=n)]


def next_order(tx: Transaction, n: int) -> int:
    """The place of a new event in the run's one order. It also tells whoever advances the run that there is more."""
    order: int = tx.value("UPDATE runs SET version = version + 1 WHERE n = :n RETURNING version", n=n)
    return order


def warn(tx: Transaction, n: int, warning: str) -> None:
    """Notes what a worker saw wrong with the workflow's code. The run's status shows it until the run ends."""
    tx.execute("UPDATE runs SET warning = :warning WHERE n = :n", n=n, warning=storable(warning))
