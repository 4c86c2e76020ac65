"""`continue_as_new`: a run starts over with new arguments, and its history is deleted."""

from __future__ import annotations

from collections.abc import Mapping

from orchestrator.ledger import large_values, operations, outcomes, run_events, runs, steps, tasks
from orchestrator.ledger.runs import RunRow
from orchestrator.storage.database import Transaction


def start_over(tx: Transaction, run: RunRow, arguments: Mapping[str, str]) -> None:
    """The run keeps its id, its key, its events, its pending signals, and the keys of those that it has taken."""
    run_events.store_implied(tx, run.n)
    for task in tasks.of_run(tx, run.n):  # steps that edited code no longer calls
        outcomes.discard_task(tx, task)
    operations.delete_all(tx, run.n)
    for table in ("logs", "waits"):
        tx.execute(f"DELETE FROM {table} WHERE run = :run", run=run.n)
    steps.delete_all(tx, run.n)
    tx.execute("DELETE FROM checkpoints WHERE owner > :first AND owner < :last", first=f"{run.id}/", last=f"{run.id}0")
    tx.execute(
        "DELETE FROM signals WHERE run = :run AND (state = 'set_aside' OR state = 'delivered' AND key IS NULL)",
        run=run.n,
    )
    tx.execute(
        "UPDATE signals SET value = 'null' WHERE run = :run AND state = 'delivered' AND value <> 'null'", run=run.n
    )
    pending = tx.column("SELECT value FROM signals WHERE run = :run AND state = 'pending'", run=run.n)
    large_values.release_others(tx, run.n, pending)
    runs.detach_children(tx, run.n)
    runs.start_over(tx, run.n, large_values.store_arguments(tx, run.n, arguments))
    tasks.queue_advance(tx, run)
