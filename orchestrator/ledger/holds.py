"""Holding a run for a person. A hold covers the run's whole tree, and never stops reconciliation."""

from __future__ import annotations

from orchestrator.ledger import outcomes, runs, tasks
from orchestrator.ledger.runs import RunRow
from orchestrator.storage.database import Transaction, storable

_TREE = "(n = :root OR root = :root) AND state = 'open'"


def hold(tx: Transaction, run: RunRow, kind: str, because: str) -> None:
    held = tx.all(
        f"""UPDATE runs SET held = :kind, held_because = :because, version = version + 1
        WHERE {_TREE} AND (held IS NULL OR :kind = 'abandoned') RETURNING n""",
        root=run.root,
        kind=kind,
        because=storable(because),
    )
    for (n,) in held:
        tx.changed.append(n)
        tx.execute(
            """UPDATE tasks SET state = 'held'
            WHERE run = :run AND kind <> 'reconcile' AND state IN ('ready', 'suspect', 'delayed')""",
            run=n,
        )


def apply_policy(tx: Transaction, run: RunRow) -> None:
    """Does what the workflow's `on_interrupt` says. A cancellation that has begun is carried on instead."""
    if run.state != "open":
        return
    if run.on_interrupt == "abandon" and run.cancel_order is not None:
        outcomes.end_abruptly(tx, run, "cancelled")
    elif run.on_interrupt == "abandon":
        hold(tx, run, "abandoned", "the process that ran it stopped early, and no other may go on with it")
    elif run.on_interrupt == "hold" and run.cancel_order is None:
        hold(tx, run, "interrupted", "it was interrupted")


def release(tx: Transaction, n: int) -> RunRow:
    """Releases one run."""
    tx.execute("UPDATE runs SET held = NULL, held_because = NULL, version = version + 1 WHERE n = :n", n=n)
    tx.execute(
        f"""UPDATE tasks SET state = CASE WHEN due IS NULL THEN {tasks.READY} ELSE 'delayed' END
        WHERE run = :run AND state = 'held'""",
        run=n,
    )
    tx.news = True
    return runs.get(tx, n)


def release_tree(tx: Transaction, run: RunRow) -> None:
    for (n,) in tx.all(f"SELECT n FROM runs WHERE {_TREE} AND held IS NOT NULL", root=run.root):
        release(tx, n)
