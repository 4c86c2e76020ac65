"""Holding a run until a person resumes it. A hold covers the run's whole tree, and never stops a reconciliation."""

from __future__ import annotations

from orchestrator.ledger import outcomes, runs, tasks
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.states import HoldReason, InterruptPolicy, RunState
from orchestrator.storage.database import Transaction


def hold(tx: Transaction, run: RunRow, reason: HoldReason, because: str) -> None:
    for n in runs.hold_tree(tx, run.root, reason, because):
        tasks.hold(tx, n)


def apply_policy(tx: Transaction, run: RunRow) -> None:
    """Does what the workflow's `on_interrupt` says. A run that is being cancelled is never held."""
    if run.state != RunState.OPEN:
        return
    if run.on_interrupt == InterruptPolicy.ABANDON and run.cancel_order is not None:
        outcomes.abort_run(tx, run, RunState.CANCELLED)
    elif run.on_interrupt == InterruptPolicy.ABANDON:
        hold(tx, run, HoldReason.ABANDONED, "the process that ran it stopped early, and no other may go on with it")
    elif run.on_interrupt == InterruptPolicy.HOLD and run.cancel_order is None:
        hold(tx, run, HoldReason.INTERRUPTED, "it was interrupted")


def release(tx: Transaction, n: int) -> RunRow:
    runs.release(tx, n)
    tasks.release(tx, n)
    return runs.get(tx, n)


def release_tree(tx: Transaction, run: RunRow) -> None:
    for n in runs.held_in_tree(tx, run.root):
        release(tx, n)
