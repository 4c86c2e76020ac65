"""Recording how a call ended, and how a run did. The caller has locked the run."""

from __future__ import annotations

import json

from orchestrator.ledger import large_values, runs, tasks
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.tasks import Task
from orchestrator.storage.database import Transaction

OPEN_OPERATION = "(state = 'prepared' OR state = 'uncertain')"


def failure(type: str, message: str, traceback: str = "") -> str:
    """The stored form of an error."""
    if len(traceback) > 32_000:
        traceback = f"{traceback[:8_000]}\n[cut]\n{traceback[-24_000:]}"
    return json.dumps({"type": type, "message": message[:16_000], "traceback": traceback})


def write(tx: Transaction, run: int, position: int, order: int, state: str, outcome: str | None) -> None:
    """Gives a call its outcome and its place in the order, if it is still open, and does no more."""
    tx.execute_deferred(
        """UPDATE steps SET state = :state, outcome = :outcome, ended_order = :order, ended_at = :now
        WHERE run = :run AND position = :position AND state = 'open'""",
        run=run,
        position=position,
        order=order,
        state=state,
        outcome=outcome and large_values.store(tx, run, outcome),
        now=tx.now,
    )


def record(tx: Transaction, run: RunRow, position: int, state: str, outcome: str | None) -> None:
    """Records an outcome together with what must follow it: a mark to advance, or the end of a job of one step."""
    write(tx, run.n, position, runs.next_order(tx, run.n), state, outcome)
    if run.state != "open":
        return
    if run.kind == "workflow":
        tasks.mark_advance(tx, run)
    elif run.cancel_order is not None:
        end(tx, run, "cancelled")
    else:
        end(tx, run, state, outcome)


def settle(tx: Transaction, run: RunRow, task: Task, state: str, outcome: str | None = None) -> None:
    """Takes a step's task off the queue and records its outcome."""
    tasks.remove(tx, task.id)
    record(tx, run, task.position, state, outcome)


def retry_or_fail(tx: Transaction, run: RunRow, task: Task, error: str, retry_in: float | None) -> None:
    if task.cancelled:
        settle(tx, run, task, "cancelled")
    elif retry_in is None:
        settle(tx, run, task, "failed", error)
    else:
        again = task._replace(kind="step", failures=task.failures + 1)
        tasks.put_back(tx, run, again, due=tx.now + retry_in if retry_in else None, cause="retry")


def end(tx: Transaction, run: RunRow, state: str, outcome: str | None = None, detail: str | None = None) -> None:
    """`outcome` is the result of a success, and otherwise the error."""
    result, error = (outcome, None) if state == "succeeded" else (None, outcome)
    tx.execute_deferred(
        """UPDATE runs SET state = :state, result = :result, error = :error, detail = :detail, ended_at = :now,
            held = NULL, held_because = NULL, version = version + 1
        WHERE n = :n""",
        n=run.n,
        state=state,
        result=result and large_values.store(tx, run.n, result),
        error=error,
        detail=detail,
        now=tx.now,
    )
    tx.changed.append(run.n)
    if run.parent is not None and run.parent_position is not None:
        if state == "cancelled":
            state, outcome = "failed", failure("RunCancelled", f"the child run {run.id} was cancelled")
        record(tx, runs.lock(tx, run.parent), run.parent_position, state, outcome)


def end_abruptly(
    tx: Transaction, run: RunRow, state: str, outcome: str | None = None, detail: str | None = None
) -> None:
    """Ends a run that may have open calls. Its descendants are cancelled without their clean-up."""
    for each in runs.subtree(tx, run.n):
        if each.state != "open":
            continue
        if each.n == run.n:
            end(tx, each, state, outcome, detail)
        else:
            end(tx, each, "cancelled")
        ended = runs.get(tx, each.n)
        for task in tasks.of_run(tx, each.n):
            if not keep_for_operation(tx, ended, task):
                tasks.close_attempt(tx, task, "cancelled")
                tasks.remove(tx, task.id)
        tx.execute("DELETE FROM waits WHERE run = :run", run=each.n)
        tx.execute(
            """UPDATE steps SET state = 'dropped' WHERE run = :run AND state = 'open'
            AND position NOT IN (SELECT position FROM tasks WHERE run = :run)""",
            run=each.n,
        )
    tx.news = True


def keep_for_operation(tx: Transaction, run: RunRow, task: Task) -> bool:
    """If the task's operation is open, leaves the task to settle it, and never to try the effect again."""
    if not tx.one(
        f"SELECT 1 FROM operations WHERE run = :run AND position = :position AND {OPEN_OPERATION}",
        run=task.run,
        position=task.position,
    ):
        return False
    if task.kind == "step" and task.started_at is None:
        tasks.put_back(tx, run, task._replace(kind="reconcile", cancelled=1))
    else:
        tx.execute("UPDATE tasks SET cancelled = 1 WHERE id = :id", id=task.id)
    return True
