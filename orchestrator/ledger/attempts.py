"""How an attempt ends. Each function checks the fence first, and says whether the attempt still held its step."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Callable
from typing import NamedTuple

from orchestrator.ledger import claims, holds, operations, outcomes, runs, tasks
from orchestrator.ledger.claims import Claim, ClaimPolicy
from orchestrator.ledger.operations import Evidence, OperationRow
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.shapes import NewerShape
from orchestrator.ledger.tasks import Task
from orchestrator.storage.database import Transaction, storable

_NEVER_STARTED = Evidence("engine", "not_applied", "it was never started")


def _summary(error: str) -> str:
    fields = json.loads(error)
    return f"{fields['type']}: {fields['message']}"


def _operation(tx: Transaction, claim: Claim) -> OperationRow | None:
    return None if claim.key is None else operations.at(tx, claim.run, claim.position)


def start_vetted(tx: Transaction, claim: Claim, terms: ClaimPolicy) -> Claim | None:
    """Prepares an effect that replay has shown the code to call."""
    found = claims.lock(tx, claim)
    if found is None:
        return None
    if found[0].held:
        tasks.put_back(tx, *found)
        return None
    started = dataclasses.replace(claim, attempt=claim.attempt + 1, started_at=tx.now)
    tx.execute(
        "UPDATE tasks SET attempt = :attempt, started_at = :now, vetted_by = generation WHERE id = :id",
        id=claim.task,
        attempt=started.attempt,
        now=tx.now,
    )
    claims.prepare(tx, started, terms)
    return started


def set_aside(tx: Transaction, claim: Claim) -> bool:
    """Parks an effect that the code may no longer call, until an advance finds the call."""
    found = claims.lock(tx, claim)
    if found is None:
        return False
    tasks.put_back(tx, *found, cause="unmatched", parked=True)
    runs.next_order(tx, claim.run)
    tasks.mark_advance(tx, found[0])
    return True


def succeed(tx: Transaction, claim: Claim, result: str | None, unstorable: str | None = None) -> bool:
    """`result` is None only for an effect that returned what cannot be stored."""
    found = claims.lock(tx, claim)
    operation = _operation(tx, claim)
    if found is None:
        if operation is not None:
            _return_late(tx, claim, operation, result)
        return False
    run, task = found
    tasks.close_attempt(tx, task, "succeeded")
    if operation is None:
        outcomes.settle(tx, run, task, "succeeded", result)
    else:
        operations.confirm(tx, run, task, operation, result, Evidence("effect", "returned", unstorable))
    return True


def _return_late(tx: Transaction, claim: Claim, operation: OperationRow, result: str | None) -> None:
    """The one write that needs no fence: an effect that returned did happen, whoever holds its step now."""
    evidence = Evidence("effect", "returned", "after it was fenced", claim.attempt)
    contradicts = operations.was_ruled_out(tx, operation, claim.attempt)
    if contradicts or not operation.is_open:
        operations.keep(tx, operation, evidence, contradicts=contradicts)
    task = tasks.at(tx, claim.run, claim.position)
    if operation.is_open and task is not None:
        tasks.close_attempt(tx, task, "stopped")
        operations.confirm(tx, runs.get(tx, claim.run), task, operation, result, evidence)
        tx.news = True


def fail(
    tx: Transaction,
    claim: Claim,
    error: str,
    retry_in: float | None,
    *,
    knows: str | None = None,
    timed_out: bool = False,
) -> bool:
    """`knows` is what an effect says of its operation, "not_applied" or "failed". Otherwise it is in doubt."""
    found = claims.lock(tx, claim)
    if found is None:
        return False
    run, task = found
    tasks.close_attempt(tx, task, "timed_out" if timed_out else "failed", error)
    operation = _operation(tx, claim)
    if operation is None:
        outcomes.retry_or_fail(tx, run, task, error, retry_in)
    # "Nothing happened this time" does not speak for an earlier attempt of an idempotent effect.
    elif knows == "failed" or (knows == "not_applied" and not operation.doubtful):
        operations.set_state(tx, operation, knows, Evidence("effect", knows, _summary(error)))
        outcomes.retry_or_fail(tx, run, task, error, retry_in)
    else:
        operations.keep(tx, operation, Evidence("effect", "timed_out" if timed_out else "raised", _summary(error)))
        operations.leave_in_doubt(tx, operation, not timed_out, error, retry_in)
        tasks.put_back(tx, run, task._replace(kind="reconcile"))
    return True


def interrupt(tx: Transaction, run: RunRow, task: Task, *, crashed: bool, powerless: bool, detail: str) -> None:
    """Takes a claimed task from its holder. Only a crash counts toward a crash loop, and nothing toward retries."""
    tasks.close_attempt(tx, task, "interrupted" if crashed else "cancelled" if task.cancelled else "stopped")
    task = task._replace(interruptions=task.interruptions + crashed)
    cause = "interrupted" if crashed else None
    operation = operations.at(tx, task.run, task.position)
    if operation is not None and operation.is_open and task.started_at is not None:
        operations.keep(tx, operation, Evidence("engine", "interrupted", detail))
        operations.leave_in_doubt(tx, operation, powerless)
        tasks.put_back(tx, run, task._replace(kind="reconcile"), cause=cause)
    elif task.cancelled and task.kind == "step":
        outcomes.settle(tx, run, task, "cancelled")
    elif task.interruptions >= tasks.CRASH_LOOP:
        if operation is not None and task.kind == "reconcile":
            operations.set_state(tx, operation, "uncertain")
        tasks.block_crash_loop(tx, run, task)
    else:
        tasks.put_back(tx, run, task, cause=cause, blocked=task.blocked if task.kind == "reconcile" else None)
    if crashed:
        holds.apply_policy(tx, runs.get(tx, run.n))


def stop(tx: Transaction, claim: Claim, *, powerless: bool = True, hold: str | None = None) -> bool:
    """Gives up a claim in good order: for a drain, a cancellation, or a step that holds its run."""
    found = claims.lock(tx, claim)
    if found is None:
        return False
    interrupt(tx, *found, crashed=False, powerless=powerless, detail=hold or "it was told to stop")
    if hold is not None and found[0].cancel_order is None:
        holds.hold(tx, found[0], "step", hold)
    return True


def withdraw(tx: Transaction, claim: Claim, blocked: str | None = None, detail: str = "") -> bool:
    """Gives up a claim whose effect, if it has one, was never started, and blocks the run if asked to."""
    if blocked is None:
        return _withdraw(tx, claim, None)
    return _withdraw(tx, claim, lambda run, task: tasks.block(tx, run, task, blocked, storable(detail)))


def leave_to_newer_code(tx: Transaction, claim: Claim, newer: NewerShape) -> bool:
    """Gives up a claim whose arguments this worker cannot read whole. No retry is spent."""
    if claim.kind == "step":
        return _withdraw(tx, claim, lambda run, task: tasks.leave_to_newer_code(tx, run, task, newer))
    if found := claims.lock(tx, claim):
        tasks.leave_to_newer_code(tx, *found, newer)
    return found is not None


def _withdraw(tx: Transaction, claim: Claim, put_back: Callable[[RunRow, Task], None] | None) -> bool:
    found = claims.lock(tx, claim)
    operation = _operation(tx, claim)
    if found is None:
        if operation is not None:
            _withdraw_late(tx, claim, operation)
        return False
    run, task = found
    if operation is not None and not operation.doubtful:
        operations.set_state(tx, operation, "not_applied", _NEVER_STARTED)
    if put_back is None or task.cancelled:
        interrupt(tx, run, task, crashed=False, powerless=True, detail="it was never started")
        return True
    if operation is not None and operation.doubtful:
        operations.leave_in_doubt(tx, operation, True)
    tasks.close_attempt(tx, task, "stopped")
    put_back(run, task)
    return True


def _withdraw_late(tx: Transaction, claim: Claim, operation: OperationRow) -> None:
    """A fenced attempt is the one witness that its effect never began. An idempotent one needs no witness."""
    task = tasks.at(tx, claim.run, claim.position)
    if task and task.kind == "reconcile" and operation.attempt == claim.attempt and not operation.idempotent:
        operations.rule_out(tx, runs.get(tx, claim.run), task, operation, _NEVER_STARTED)


def crash(tx: Transaction, claim: Claim, powerless: bool = True) -> bool:
    """For a claim that the engine itself failed to settle: it counts as a crash, so that it cannot loop for ever."""
    found = claims.lock(tx, claim)
    if found is not None:
        interrupt(tx, *found, crashed=True, powerless=powerless, detail="the worker failed to record its outcome")
    return found is not None


def executor_ended(tx: Transaction, claim: Claim) -> None:
    """An effect's thread that was given up on has ended after all, so it can no longer act."""
    claims.lock(tx, claim)
    operation = _operation(tx, claim)
    if operation and operation.is_open and operation.attempt == claim.attempt and operation.powerless_at is None:
        operations.lose_power(tx, operation)


def note_saved_state(tx: Transaction, claim: Claim) -> None:
    """The step got further, so its earlier interruptions were not a loop."""
    tx.execute("UPDATE tasks SET interruptions = 0 WHERE id = :id AND interruptions > 0", id=claim.task)


class Tries(NamedTuple):
    """The attempts of a step since it began, or since `resume` gave it new retries."""

    elapsed: float  # since the first one started
    idle: float  # of that, the seconds between attempts


def tries(tx: Transaction, claim: Claim) -> Tries:
    """Up to now, with the claim's own attempt if that is under way."""
    rows = tx.all(
        """SELECT started_at, ended_at, outcome FROM attempts WHERE run = :run AND position = :position
        ORDER BY number DESC""",
        run=claim.run,
        position=claim.position,
    )
    first, idle, left = claim.started_at or tx.now, 0.0, claim.failures + (claim.started_at is None)
    for started_at, ended_at, outcome in rows:
        if not left:
            break
        first, idle, left = started_at, idle + first - ended_at, left - (outcome in ("failed", "timed_out"))
    return Tries(max(tx.now - first, 0.0), max(idle, 0.0))
