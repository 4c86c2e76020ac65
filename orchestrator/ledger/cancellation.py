"""Asking a run to stop."""

from __future__ import annotations

from orchestrator.errors import Refused
from orchestrator.ledger import holds, outcomes, runs, tasks
from orchestrator.ledger.runs import RunRow
from orchestrator.storage.database import Transaction


def cancel(tx: Transaction, n: int, force: bool = False) -> None:
    """Cancels the run and its descendants. With `force` they end at once, and open operations stay declared."""
    run = runs.lock(tx, n)
    if run.state == "cancelled":
        return
    if run.state != "open":
        raise Refused(f"{run.id} has already {run.state}", "There is nothing to cancel.", code="run_ended")
    tx.news = True
    tx.execute("UPDATE runs SET takeup = NULL WHERE n = :n", n=n)
    if force or run.held == "abandoned":
        outcomes.end_abruptly(tx, run, "cancelled")
    elif run.cancel_order is None:
        # Parents first, so that each sees its own cancellation before the end of its child.
        for each in runs.subtree(tx, n):
            if each.state == "open" and each.cancel_order is None:
                _begin(tx, each)
    elif run.held:
        holds.release_tree(tx, run)


def _begin(tx: Transaction, run: RunRow) -> None:
    if not run.calls:  # it has done nothing, so there is nothing to clean up
        outcomes.end_abruptly(tx, run, "cancelled")
        return
    tx.execute("UPDATE runs SET cancel_order = version + 1, version = version + 1 WHERE n = :n", n=run.n)
    run = holds.release(tx, run.n)
    for task in tasks.of_run(tx, run.n):
        if task.kind == "advance":
            if task.state == "parked":
                tasks.put_back(tx, run, task._replace(interruptions=0))
        elif outcomes.keep_for_operation(tx, run, task):
            continue
        elif task.started_at is not None:
            tx.execute("UPDATE tasks SET cancelled = 1 WHERE id = :id", id=task.id)
        else:
            outcomes.settle(tx, run, task, "cancelled")
    for (position,) in tx.all("DELETE FROM waits WHERE run = :run RETURNING position", run=run.n):
        outcomes.record(tx, run, position, "cancelled", None)
    if run.kind == "workflow":
        tasks.mark_advance(tx, run)
