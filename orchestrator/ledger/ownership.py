"""Runs that a foreground process executes. While its generation owns a run, no other claims that run's tasks."""

from __future__ import annotations

import json
from enum import Enum, auto

from orchestrator.ledger import holds, runs, tasks
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.states import BlockReason, HoldReason, InterruptPolicy, RunState
from orchestrator.storage.database import Transaction


class ExitReason(Enum):
    """Why a generation ended."""

    DONE = auto()
    LEFT_EARLY = auto()  # the caller of a foreground run raised an exception
    CTRL_C = auto()
    CRASHED = auto()


def left_behind(tx: Transaction, takeup: str, fresh: bool) -> RunRow | None:
    """Returns the latest run of an equal call whose caller is gone and never saw its end.

    With `fresh` it returns None, and no later call takes up any of those runs.
    """
    tx.lock(f"takeup {takeup}")
    left = tx.column("SELECT n FROM runs WHERE takeup = :takeup AND owner IS NULL ORDER BY n", takeup=takeup)
    for n in left if fresh else ():
        runs.forbid_takeup(tx, n)
    return runs.lock(tx, left[-1]) if left and not fresh else None


def age(tx: Transaction, n: int) -> float:
    return float(tx.now - tx.value("SELECT created_at FROM runs WHERE n = :n", n=n))


def adopt(tx: Transaction, n: int, generation: int) -> bool:
    """Takes a run over, unless another process owns it or has claimed one of its tasks."""
    run = runs.lock(tx, n)
    if run.owner is not None or (run.on_interrupt == InterruptPolicy.ABANDON and run.state == RunState.OPEN):
        return run.owner == generation
    family = [each for each in runs.subtree(tx, n) if each.state == RunState.OPEN or each.n == n]
    if tx.exists(
        "SELECT 1 FROM tasks WHERE state = 'claimed' AND run IN (SELECT value FROM NUMBERS(:runs) AS r) LIMIT 1",
        runs=json.dumps([each.n for each in family]),
    ):
        return False
    for each in family:
        _set_owner(tx, each, generation)
        # This code may match the history. Unblock the run now, or the caller would report the old mismatch.
        advance = tasks.at(tx, each.n, 0)
        if advance is not None and advance.blocked == BlockReason.HISTORY_MISMATCH:
            tasks.requeue(tx, each._replace(owner=generation), advance)
    return True


def _set_owner(tx: Transaction, run: RunRow, owner: int | None) -> None:
    runs.set_owner(tx, run.n, owner)
    if run.state == RunState.OPEN or tasks.of_run(tx, run.n):
        tasks.repin(tx, run._replace(owner=owner))


def note_end_seen(tx: Transaction, n: int) -> None:
    """If the run has ended, its caller has seen that, so an equal call starts a new run."""
    if tx.exists("SELECT 1 FROM runs WHERE n = :n AND state <> 'open' FOR UPDATE", n=n):
        runs.forbid_takeup(tx, n)


def release(tx: Transaction, generation: int, reason: ExitReason) -> None:
    """Frees the runs of a generation that has ended."""
    for n in tx.column("SELECT n FROM runs WHERE owner = :owner ORDER BY n", owner=generation):
        run = runs.lock(tx, n)
        _set_owner(tx, run, None)
        if run.state != RunState.OPEN:
            continue
        if reason != ExitReason.DONE:
            tasks.note_interrupted(tx, n)
        if reason in (ExitReason.CRASHED, ExitReason.LEFT_EARLY) or run.on_interrupt == InterruptPolicy.ABANDON:
            holds.apply_policy(tx, run._replace(owner=None))
        elif reason == ExitReason.CTRL_C:
            holds.hold(tx, run, HoldReason.CTRL_C, "it was stopped with Ctrl-C")
