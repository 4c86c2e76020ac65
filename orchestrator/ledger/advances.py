"""Committing what a workflow decided: its next calls, a wait, a mismatch or its end."""

from __future__ import annotations

from typing import NamedTuple

from orchestrator.ledger import (
    claims,
    lanes,
    mismatches,
    operations,
    outcomes,
    runs,
    steps,
    submission,
    tasks,
    waits,
)
from orchestrator.ledger.claims import Claimer
from orchestrator.ledger.history import Decision, Ending, NewCall
from orchestrator.ledger.runs import RunRow, Submission
from orchestrator.ledger.states import CallKind, InterruptPolicy, JobKind, RunState, StepState, TaskKind
from orchestrator.ledger.tasks import Claim
from orchestrator.storage.database import Transaction


class Advanced(NamedTuple):
    """A decision that was committed. `next` is the run's next step, if the same commit claimed it."""

    run: RunRow
    next: Claim | None = None


def commit(tx: Transaction, claim: Claim, decision: Decision, claimer: Claimer | None) -> Advanced | None:
    """Commits a decision under the claim on the run's advance task. After None, the coroutine must be thrown away."""
    found = claims.lock(tx, claim)
    if found is None:
        return None
    run, task = found
    task = task._replace(interruptions=0)
    is_stale = run.version != decision.version
    if (
        (run.calls, run.epoch) != (decision.known_calls, decision.epoch)
        or (run.cancel_order or 0) > decision.version  # calls that were decided before a cancellation must not start
        or (is_stale and (decision.conflicts or decision.newer))  # the next outcome may remove the obstacle
    ):
        tasks.requeue(tx, run, task)
    elif decision.newer is not None:
        tasks.leave_to_newer_code(tx, run, task._replace(blocked=None), decision.newer)
    elif decision.conflicts:
        mismatches.block(tx, run, task, decision.conflicts)
    else:
        if decision.calls:
            runs.set_calls(tx, run.n, decision.calls[-1].position)
        if task.blocked:
            tasks.clear_block(tx, task.id)
        return Advanced(run, _carry_out(tx, run, claim, decision, claimer, is_stale))
    return None


def is_quiet(tx: Transaction, run: int, version: int) -> bool:
    """Returns whether the run is still at this version, and no timer or signal is about to change that."""
    return tx.exists(
        """SELECT 1 FROM runs WHERE n = :n AND version = :version AND NOT EXISTS (
            SELECT 1 FROM tasks WHERE run = :n AND position = 0 AND (state <> 'delayed' OR due <= :now))""",
        n=run,
        version=version,
        now=tx.now,
    )


def commit_after_step(
    tx: Transaction, run: RunRow, claim: Claim, result: str, decision: Decision, claimer: Claimer | None, again: bool
) -> Advanced:
    """The fast path: commits a step's outcome together with what the workflow did next.

    `run` is the row as the driver last saw it. If anything has happened to the run since, this raises
    `VersionConflict`, because the coroutine has seen an order of events that did not happen. With `again`, the run is
    advanced once more afterwards.
    """
    if run.parent is not None and decision.ending is not None:
        runs.lock(tx, run.n)  # its end changes its parent, so the root must be locked first
    runs.advance_if_unchanged(tx, run.n, decision.version - 1, decision.known_calls, len(decision.calls))
    steps.end_attempt_if_claimed(tx, claim)
    steps.end(tx, run.n, claim.position, decision.version, StepState.SUCCEEDED, result)
    return Advanced(run, _carry_out(tx, run, claim, decision, claimer, again))


def _carry_out(
    tx: Transaction, run: RunRow, claim: Claim, decision: Decision, claimer: Claimer | None, again: bool
) -> Claim | None:
    """Applies the decision. The claimed task is removed, or it becomes the next step's and is returned."""
    if decision.ending is not None:
        tasks.remove_with_advance(tx, claim)
        _end(tx, run, decision.ending, decision.has_open_calls)
        return None
    new_steps, has_values = _record_calls(tx, run, decision)
    next_advance = waits.end_finished(tx, run.n, decision) if decision.has_waits else None
    for position in decision.found:
        tasks.unpark_matched(tx, run, position, claim.generation)
    following = _hand_over(tx, run, claim, new_steps[0], claimer) if len(new_steps) == 1 and claimer else None
    if following is None:
        tasks.remove(tx, claim.task)
        tasks.queue_steps(tx, run, [(call.position, call.definition) for call in new_steps], claim.generation)
    if again or has_values or (next_advance and next_advance.at_once):
        tasks.queue_advance(tx, run)
    elif next_advance and next_advance.due is not None:
        tasks.queue_advance(tx, run, next_advance.due, next_advance.cause)
    return following


def _end(tx: Transaction, run: RunRow, ending: Ending, has_open_calls: bool) -> None:
    detail = {"retry": ending.retry, "aftermath": ending.aftermath} if ending.state == RunState.FAILED else None
    (outcomes.abort_run if has_open_calls else outcomes.end_run)(tx, run, ending.state, ending.outcome, detail)


def _record_calls(tx: Transaction, run: RunRow, decision: Decision) -> tuple[list[NewCall], bool]:
    """Records the new calls, and starts those that need no task.

    Returns the calls that do need one, and whether any call was given its value at once.
    """
    if not decision.calls:
        return [], False
    steps.record(tx, run.n, decision.calls)
    new_steps, new_waits, has_values = [], [], False
    for call in decision.calls:
        if call.kind == CallKind.STEP or call.kind == CallKind.EFFECT:
            new_steps.append(call)
        elif call.kind == CallKind.CHILD:
            _start_child(tx, run, call)
        elif call.kind == CallKind.VALUE:
            value, has_values = call.options["make"](tx.now), True
            steps.end(tx, run.n, call.position, runs.next_order(tx, run.n), StepState.SUCCEEDED, value)
        else:
            new_waits.append(call)
    if new_waits:
        waits.add(tx, run.n, new_waits)
    return new_steps, has_values


def _start_child(tx: Transaction, parent: RunRow, call: NewCall) -> None:
    child = Submission(
        app=parent.app,
        definition=call.definition,
        kind=JobKind.WORKFLOW,
        arguments=call.arguments,
        fingerprint=call.fingerprint,
        host=parent.host,
        local=parent.local or call.options["local"],
        on_interrupt=max(parent.on_interrupt, call.options["on_interrupt"], key=list(InterruptPolicy).index),
        priority=parent.priority,
        owner=parent.owner,
    )
    submission.create(tx, child, parent, call.position)


def _hand_over(tx: Transaction, run: RunRow, claim: Claim, call: NewCall, claimer: Claimer) -> Claim | None:
    """Claims the run's next step without queueing it, if this worker may start it at once."""
    lane = lanes.pin_of(tx, run) + call.definition
    if run.held or lane not in claimer.lanes or claimer.generation != claim.generation:
        return None
    policy = claimer.policies[call.definition]
    if policy.has_limits or not claimer.admits(TaskKind.STEP, call.definition):
        return None
    following = Claim(
        claim.task,
        claim.generation,
        next(claimer.tickets),
        TaskKind.STEP,
        run.n,
        run.id,
        call.position,
        call.definition,
    )
    following.attempt, following.started_at, following.arguments = 1, tx.now, call.text
    tasks.hand_over(tx, following, lane)
    if policy.kind == JobKind.EFFECT:
        operations.prepare(tx, following, policy)
    return following
