"""The ways in which an attempt ends. A function that takes a claim returns whether that claim was still valid."""

from __future__ import annotations

import dataclasses
import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from orchestrator.ledger import claims, events, holds, operations, outcomes, run_events, runs, steps, tasks
from orchestrator.ledger.operations import Evidence, OperationRow
from orchestrator.ledger.policies import ClaimPolicy
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.shapes import NewerShape
from orchestrator.ledger.states import (
    AttemptOutcome,
    BlockReason,
    EvidenceSource,
    HoldReason,
    Observation,
    RunState,
    StepState,
    TaskCause,
    TaskKind,
)
from orchestrator.ledger.tasks import Claim, Task
from orchestrator.storage.database import Transaction, VersionConflict, storable

_NEVER_STARTED = Evidence(EvidenceSource.ENGINE, Observation.NOT_APPLIED, "it was never started")


def _operation(tx: Transaction, claim: Claim) -> OperationRow | None:
    return None if claim.key is None else operations.at(tx, claim.run, claim.position)


def start_matched(tx: Transaction, claim: Claim, policy: ClaimPolicy) -> Claim | None:
    """Starts the attempt of an effect, once a replay has shown that the code calls it."""
    found = claims.lock(tx, claim)
    if found is None:
        return None
    if found[0].held:
        tasks.requeue(tx, *found)
        return None
    started = dataclasses.replace(claim, attempt=claim.attempt + 1, started_at=tx.now)
    tasks.start_attempt(tx, started)
    operations.prepare(tx, started, policy)
    return started


def park_unmatched(tx: Transaction, claim: Claim) -> bool:
    """Parks an effect that the code may no longer call, and has the workflow advanced to find out."""
    if found := claims.lock(tx, claim):
        tasks.park_unmatched(tx, *found)
        runs.next_order(tx, claim.run)
        tasks.queue_advance(tx, found[0])
    return found is not None


def succeed(tx: Transaction, claim: Claim, result: str | None, unstorable: str | None = None) -> bool:
    """`result` is None only for an effect whose result cannot be stored, and `unstorable` then says why."""
    found = claims.lock(tx, claim)
    operation = _operation(tx, claim)
    if found is None:
        if operation is not None:
            _succeed_after_fence(tx, claim, operation, result)
        return False
    run, task = found
    steps.end_attempt(tx, task, AttemptOutcome.SUCCEEDED)
    if operation is None:
        outcomes.end_step(tx, run, task, StepState.SUCCEEDED, result)
    else:
        evidence = Evidence(EvidenceSource.EFFECT, Observation.RETURNED, unstorable)
        outcomes.confirm_effect(tx, run, task, operation, result, evidence)
    return True


class Success(NamedTuple):
    """The result of a plain step, with nothing else to record."""

    claim: Claim
    result: str


def may_succeed_together(claim: Claim) -> bool:
    """Returns whether a `Success` may stand for the end of this step. More may follow from that of any other."""
    run = claim.whole_run
    return claim.key is None and (run is None or not (run.awaited or run.cancel_order or run.held))


def succeed_together(tx: Transaction, successes: Sequence[Success]) -> None:
    """Does what `succeed` does for each, with a few statements for all of them.

    Raises `VersionConflict` if a claim is no longer valid, or if anything has happened to a run of one step.
    """
    siblings: dict[int, list[Success]] = defaultdict(list)
    for success in tx.independent(successes):
        claim, result = success
        if (run := claim.whole_run) is None:
            siblings[claim.run].append(success)
        else:
            runs.succeed_if_unchanged(tx, run, result)
            _end_claimed_step(tx, claim, run.version + 1, result)
    for n, of_run in siblings.items():
        _succeed_in_workflow(tx, n, of_run)


def _succeed_in_workflow(tx: Transaction, n: int, successes: Sequence[Success]) -> None:
    try:
        run = runs.lock(tx, n)
    except LookupError:
        raise VersionConflict from None
    if run.state != RunState.OPEN:
        raise VersionConflict
    first = runs.next_order(tx, n, len(successes)) - len(successes) + 1
    for order, (claim, result) in enumerate(tx.independent(successes), first):
        _end_claimed_step(tx, claim, order, result)
    tasks.queue_advance(tx, run)


def _end_claimed_step(tx: Transaction, claim: Claim, order: int, result: str) -> None:
    steps.end_attempt_if_claimed(tx, claim)
    tasks.remove(tx, claim.task, claim.limit_group)
    steps.end(tx, claim.run, claim.position, order, StepState.SUCCEEDED, result)


def _succeed_after_fence(tx: Transaction, claim: Claim, operation: OperationRow, result: str | None) -> None:
    """This write needs no valid claim: an effect that returned did happen, whoever holds its task now."""
    evidence = Evidence(EvidenceSource.EFFECT, Observation.RETURNED, "after it was fenced", claim.attempt)
    contradicts = operations.was_ruled_out(tx, operation, claim.attempt)
    if contradicts or not operation.is_open:
        operations.add_evidence(tx, operation, evidence, contradicts=contradicts)
    task = tasks.at(tx, claim.run, claim.position)
    if operation.is_open and task is not None:
        steps.end_attempt(tx, task, AttemptOutcome.STOPPED)
        outcomes.confirm_effect(tx, runs.get(tx, claim.run), task, operation, result, evidence)


def fail(tx: Transaction, claim: Claim, error: str, retry_in: float | None, observed: Observation) -> bool:
    """An effect's operation is left in doubt, unless `observed` is FAILED or NOT_APPLIED."""
    found = claims.lock(tx, claim)
    if found is None:
        return False
    run, task = found
    timed_out = observed == Observation.TIMED_OUT
    steps.end_attempt(tx, task, AttemptOutcome.TIMED_OUT if timed_out else AttemptOutcome.FAILED, error)
    if (operation := _operation(tx, claim)) is not None:
        evidence = Evidence(EvidenceSource.EFFECT, observed, "{type}: {message}".format_map(json.loads(error)))
        if observed == Observation.FAILED:
            operations.fail(tx, operation, evidence)
        # "Nothing happened this time" says nothing about an earlier attempt of an idempotent effect.
        elif observed == Observation.NOT_APPLIED and not operation.doubtful:
            operations.rule_out(tx, operation, evidence)
        else:
            operations.add_evidence(
                tx, operation, evidence if timed_out else evidence._replace(verdict=Observation.RAISED)
            )
            operations.leave_in_doubt(tx, operation, may_act=timed_out, error=error, retry_in=retry_in)
            tasks.requeue(tx, run, task._replace(kind=TaskKind.RECONCILE))
            return True
    outcomes.retry_or_fail(tx, run, task, error, retry_in)
    return True


def interrupt(tx: Transaction, run: RunRow, task: Task, *, crashed: bool, may_act: bool, detail: str) -> None:
    """Takes a claimed task from its holder. It uses up no retry, and only a crash counts toward a crash loop."""
    orderly = AttemptOutcome.CANCELLED if task.cancelled else AttemptOutcome.STOPPED
    steps.end_attempt(tx, task, AttemptOutcome.INTERRUPTED if crashed else orderly)
    if crashed and task.started_at is not None:
        tx.emit(events.ATTEMPT_INTERRUPTED, run.n, (run, task))
    task = task._replace(interruptions=task.interruptions + crashed)
    cause = TaskCause.INTERRUPTED if crashed else None
    operation = operations.at(tx, task.run, task.position)
    if operation is not None and operation.is_open and task.started_at is not None:
        operations.add_evidence(tx, operation, Evidence(EvidenceSource.ENGINE, Observation.INTERRUPTED, detail))
        operations.leave_in_doubt(tx, operation, may_act=may_act)
        tasks.requeue(tx, run, task._replace(kind=TaskKind.RECONCILE), cause=cause)
    elif task.cancelled and task.kind == TaskKind.STEP:
        outcomes.end_step(tx, run, task, StepState.CANCELLED)
    elif task.interruptions >= tasks.CRASH_LOOP:
        if operation is not None and task.kind == TaskKind.RECONCILE:
            operations.declare_uncertain(tx, operation)
        tasks.block_crash_loop(tx, run, task)
    else:
        tasks.requeue(tx, run, task, cause=cause, blocked=task.blocked if task.kind == TaskKind.RECONCILE else None)
    if crashed:
        holds.apply_policy(tx, runs.get(tx, run.n))


def stop(tx: Transaction, claim: Claim, *, may_act: bool = False, hold: str | None = None) -> bool:
    """Gives up a claim without a crash: for a drain, a cancellation, or a step that raised `Hold`."""
    if found := claims.lock(tx, claim):
        interrupt(tx, *found, crashed=False, may_act=may_act, detail=hold or "it was told to stop")
        if hold is not None and found[0].cancel_order is None:
            holds.hold(tx, found[0], HoldReason.STEP, hold)
    return found is not None


def crash(tx: Transaction, claim: Claim) -> bool:
    """Gives up a claim that the engine itself failed on. That counts as a crash, so that it cannot repeat for ever."""
    if found := claims.lock(tx, claim):
        interrupt(tx, *found, crashed=True, may_act=False, detail="the worker failed to record its outcome")
    return found is not None


def withdraw(tx: Transaction, claim: Claim, blocked: BlockReason | None = None, detail: str = "") -> bool:
    """Gives up a claim whose code was never started, and blocks the run if a reason is given."""
    if blocked is None:
        return _withdraw(tx, claim, None)
    return _withdraw(tx, claim, lambda run, task: tasks.block(tx, run, task, blocked, storable(detail)))


def give_back(tx: Transaction, claim: Claim) -> bool:
    """Undoes the claim on a plain step or an advance that has not begun. It leaves no attempt behind."""
    if found := claims.lock(tx, claim):
        run, task = found
        if task.cancelled:
            interrupt(tx, run, task, crashed=False, may_act=False, detail="it was never started")
        else:
            run_events.store_implied(tx, run.n)  # a follower may have been told that the run has started
            tasks.unclaim(tx, run, task)
    return found is not None


def leave_to_newer_code(tx: Transaction, claim: Claim, newer: NewerShape) -> bool:
    """Gives up a claim whose arguments this worker cannot read whole. It uses up no retry."""
    if claim.kind == TaskKind.STEP:
        return _withdraw(tx, claim, lambda run, task: tasks.leave_to_newer_code(tx, run, task, newer))
    if found := claims.lock(tx, claim):
        tasks.leave_to_newer_code(tx, *found, newer)
    return found is not None


def _withdraw(tx: Transaction, claim: Claim, requeue: Callable[[RunRow, Task], None] | None) -> bool:
    found = claims.lock(tx, claim)
    operation = _operation(tx, claim)
    if found is None:
        if operation is not None:
            _withdraw_after_fence(tx, claim, operation)
        return False
    run, task = found
    if operation is not None and not operation.doubtful:
        operations.rule_out(tx, operation, _NEVER_STARTED)
    if requeue is None or task.cancelled:
        interrupt(tx, run, task, crashed=False, may_act=False, detail="it was never started")
        return True
    if operation is not None and operation.doubtful:
        operations.leave_in_doubt(tx, operation, may_act=False)
    steps.end_attempt(tx, task, AttemptOutcome.STOPPED)
    requeue(run, task)
    return True


def _withdraw_after_fence(tx: Transaction, claim: Claim, operation: OperationRow) -> None:
    """Only the fenced attempt knows that its effect never began. An idempotent effect is tried again without that."""
    task = tasks.at(tx, claim.run, claim.position)
    if task and task.kind == TaskKind.RECONCILE and operation.attempt == claim.attempt and not operation.idempotent:
        operations.rule_out(tx, operation, _NEVER_STARTED)
        outcomes.retry_effect(tx, runs.get(tx, claim.run), task, operation)


def note_thread_ended(tx: Transaction, claim: Claim) -> None:
    """The thread of an attempt that has lost its claim has ended, so its effect can no longer act."""
    claims.lock(tx, claim)
    operation = _operation(tx, claim)
    if operation and operation.is_open and operation.attempt == claim.attempt and operation.powerless_at is None:
        operations.note_executor_ended(tx, operation)


class Tries(NamedTuple):
    """The attempts of a step since it began, or since `resume` gave it new retries."""

    elapsed: float  # the seconds since the first one started
    idle: float  # how many of those seconds passed between attempts


def tries(tx: Transaction, claim: Claim) -> Tries:
    """Counts up to now, and includes the claim's own attempt if that is under way."""
    rows = tx.all(
        """SELECT started_at, ended_at, outcome IN ('failed', 'timed_out') FROM attempts
        WHERE run = :run AND position = :position ORDER BY number DESC""",
        run=claim.run,
        position=claim.position,
    )
    first, idle, left = claim.started_at or tx.now, 0.0, claim.failures + (claim.started_at is None)
    for started_at, ended_at, has_failed in rows:
        if not left:
            break
        first, idle, left = started_at, idle + first - ended_at, left - has_failed
    return Tries(max(tx.now - first, 0.0), max(idle, 0.0))
