"""Cancelling a run, at a person's word or at its deadline, and cancelling single calls of a workflow."""

from __future__ import annotations

from orchestrator.errors import Refused
from orchestrator.ledger import holds, outcomes, runs, steps, tasks, waits
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.states import (
    CancelCause,
    HoldReason,
    JobKind,
    RunState,
    StepState,
    TaskCause,
    TaskKind,
    TaskState,
)
from orchestrator.storage.database import Transaction

_DEADLINES_AT_ONCE = 200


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
            if task.state == TaskState.PARKED and task.cause != TaskCause.ANCESTOR:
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


def cancel_overdue(tx: Transaction) -> None:
    """Cancels a batch of the runs whose deadline has passed."""
    for n in sorted(runs.overdue(tx, _DEADLINES_AT_ONCE)):
        if not runs.lock(tx, n).held:
            _cancel_for(tx, n, CancelCause.DEADLINE)


def _cancel_for(tx: Transaction, n: int, cause: CancelCause) -> bool:
    """Returns False if the run has ended, or is being cancelled already."""
    run = runs.lock(tx, n)
    if run.state != RunState.OPEN or run.cancel_order is not None:
        return False
    runs.set_cancel_cause(tx, n, cause)
    cancel(tx, n)
    return True


def cancel_call(tx: Transaction, run: RunRow, position: int) -> bool:
    """Ends a call at once, but for an effect in flight and a child, which are told to stop and may end later.

    Every replay may ask again, which changes nothing. Returns whether there is anything new for the workflow to see.
    """
    if (task := tasks.at(tx, run.n, position)) is not None:
        if task.cancelled or outcomes.cancel_open_effect(tx, run, task):
            return False
        outcomes.discard_task(tx, task)
    elif (child := runs.child_at(tx, run.n, position)) is not None:
        return _cancel_for(tx, child.n, CancelCause.PARENT)
    elif not waits.remove(tx, run.n, position):
        steps.cancel_delivery(tx, run.n, position)
        return waits.put_back(tx, run.n, [position])
    outcomes.end_call(tx, run, position, StepState.CANCELLED)
    return True
