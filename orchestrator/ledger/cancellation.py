"""Cancelling a run."""

from __future__ import annotations

from orchestrator.errors import Refused
from orchestrator.ledger import holds, outcomes, runs, tasks, waits
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.states import HoldReason, JobKind, RunState, StepState, TaskKind, TaskState
from orchestrator.storage.database import Transaction


def cancel(tx: Transaction, n: int, force: bool = False) -> None:
    """Cancels the run and its descendants. With `force` they end at once, and their open operations stay open."""
    run = runs.lock(tx, n)
    if run.state == RunState.CANCELLED:
        return
    if run.state != RunState.OPEN:
        raise Refused(f"{run.id} has already {run.state}", "There is nothing to cancel.", code="run_ended")
    runs.forbid_takeup(tx, n)
    if force or run.held == HoldReason.ABANDONED:
        outcomes.abort_run(tx, run, RunState.CANCELLED)
    elif run.cancel_order is None:
        # Parents go first, so that each sees its own cancellation before the end of its child.
        for each in runs.subtree(tx, n):
            if each.state == RunState.OPEN and each.cancel_order is None:
                _begin(tx, each)
    elif run.held:
        holds.release_tree(tx, run)


def _begin(tx: Transaction, run: RunRow) -> None:
    if not run.calls:  # it has done nothing, so there is nothing to clean up
        outcomes.abort_run(tx, run, RunState.CANCELLED)
        return
    runs.request_cancel(tx, run.n)
    run = holds.release(tx, run.n)
    for task in tasks.of_run(tx, run.n):
        if task.kind == TaskKind.ADVANCE:
            if task.state == TaskState.PARKED:
                tasks.requeue(tx, run, task._replace(interruptions=0))
        elif outcomes.cancel_open_effect(tx, run, task):
            continue
        elif task.started_at is not None:
            tasks.request_cancel(tx, task)
        else:
            outcomes.end_step(tx, run, task, StepState.CANCELLED)
    waits.cancel_all(tx, run)
    if run.kind == JobKind.WORKFLOW:
        tasks.queue_advance(tx, run)
