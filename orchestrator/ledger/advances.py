"""Committing what a workflow decided: its next calls, a wait, a mismatch or its end."""

from __future__ import annotations

import dataclasses
import json
import math
from typing import NamedTuple

from orchestrator.ledger import (
    cancellation,
    claims,
    continuation,
    kept_calls,
    lanes,
    mismatches,
    operations,
    outcomes,
    run_events,
    runs,
    steps,
    submission,
    tasks,
    waits,
)
from orchestrator.ledger.claims import Claimer
from orchestrator.ledger.history import TIMER, Decision, Ending, NewCall, Outcome
from orchestrator.ledger.runs import RunRow, Submission
from orchestrator.ledger.states import CallKind, InterruptPolicy, JobKind, RunState, StepState, TaskKind, TaskState
from orchestrator.ledger.tasks import Claim
from orchestrator.storage.database import Transaction

# These are used at every step, and Python 3.11 is slow to look up an enum's member.
_STEP_CALLS, _STEP, _EFFECT = (CallKind.STEP, CallKind.EFFECT), TaskKind.STEP, JobKind.EFFECT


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
    if claim.trace is not None and claim.trace != run.trace:  # this advance has made the run's own span
        run = runs.set_trace(tx, run, claim.trace)
    if run.limit_group is not None and run.epoch:
        tasks.unpark_descendants(tx, run)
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
            tasks.clear_block(tx, run, task.id)
        # An advance that went ahead of the queue does not take its next step with it.
        return _carry_out(tx, run, claim, decision, None if run.racing else claimer, is_stale)
    return None


def commit_first(tx: Transaction, run: RunRow, claim: Claim, decision: Decision, claimer: Claimer | None) -> Advanced:
    """Commits a new run's first calls without reading anything.

    `run` is the row as the claim saw it. If anything has happened to the run since, this raises `VersionConflict`.
    """
    runs.begin_if_unchanged(tx, run.n, decision.version, len(decision.calls))
    tasks.require_claim(tx, claim)
    return _carry_out(tx, run, claim, decision, claimer)


def is_plain_beginning(run: RunRow, claim: Claim, decision: Decision) -> bool:
    """Returns whether `commit_first` may take the place of `commit`."""
    is_new = not (run.calls or run.epoch or run.racing or run.cancel_order) and claim.trace == run.trace
    return is_new and bool(decision.calls) and not (decision.conflicts or decision.newer or decision.cancelled)


def quiet_until(tx: Transaction, run: int, version: int) -> float | None:
    """Returns when the run's next timer or sleep is due. Returns None if anything has happened since this version."""
    row = tx.one(
        """SELECT t.state, t.due FROM runs r LEFT JOIN tasks t ON t.run = r.n AND t.position = 0
        WHERE r.n = :n AND r.version = :version""",
        n=run,
        version=version,
    )
    if row is None:
        return None
    state, due = row
    if state is None:
        return math.inf
    return due if state == TaskState.DELAYED and due > tx.now else None


def commit_after_step(
    tx: Transaction,
    run: RunRow,
    claim: Claim,
    outcome: Outcome,
    decision: Decision,
    claimer: Claimer | None,
    keeps_advance: bool,
) -> Advanced:
    """The fast path: commits a step's outcome together with what the workflow did next.

    `run` is the row as the driver last saw it. If anything has happened to the run since, this raises
    `VersionConflict`, because the coroutine has seen an order of events that did not happen. `keeps_advance` says that
    the run had waits already, which are left to its advance task.
    """
    if run.parent is not None and (decision.ending is not None or decision.cancelled):
        runs.lock(tx, run.n)  # it may change other runs of its tree, so the root must be locked first
    runs.advance_if_unchanged(tx, run.n, decision.version - 1, decision.known_calls, len(decision.calls))
    steps.end_attempt_if_claimed(tx, claim)
    if claim.key is not None:
        operations.confirm_claimed(tx, claim)
    steps.end(tx, run.n, claim.position, outcome.order, outcome.state, outcome.text, outcome.ended_at)
    return _carry_out(tx, run, claim, decision, claimer, keeps_advance=keeps_advance)


def _carry_out(
    tx: Transaction,
    run: RunRow,
    claim: Claim,
    decision: Decision,
    claimer: Claimer | None,
    again: bool = False,
    keeps_advance: bool = False,
) -> Advanced:
    """Applies the decision. The claimed task is removed, or it becomes the next step's."""
    if decision.is_racing and not run.racing:
        run = runs.mark_racing(tx, run)
    withdraws = decision.cancelled or decision.dropped_timers or decision.returned_signals
    if withdraws and _withdraw_calls(tx, run, decision):
        # A signal that was put back comes before those that were paired with waits, so they are paired again.
        again, decision = True, dataclasses.replace(decision, deliveries=())
    if decision.ending is not None:
        tasks.remove_with_advance(tx, claim)
        _end(tx, run, decision.ending, decision.has_open_calls)
        return Advanced(run)
    new_steps, new_waits, has_outcomes = _record_calls(tx, run, decision)
    again |= has_outcomes
    next_advance = None
    if keeps_advance:
        again |= any(call.definition != TIMER for call in new_waits)
    elif decision.has_waits:
        next_advance = waits.end_finished(tx, run.n, decision)
    for position in decision.found:
        tasks.unpark_matched(tx, run, position, claim.generation)
    following = _hand_over(tx, run, claim, new_steps[0], claimer) if len(new_steps) == 1 and claimer else None
    if following is None:
        tasks.remove(tx, claim.task, claim.limit_group)
        tasks.queue_steps(tx, run, [(call.position, call.definition) for call in new_steps], claim.generation)
        if groups := {
            call.position: call.details["limit_group"] for call in new_steps if "limit_group" in call.details
        }:
            tasks.set_limit_groups(tx, run.n, groups)
    if again or (next_advance and next_advance.at_once):
        tasks.queue_advance(tx, run)
    elif next_advance and next_advance.due is not None:
        tasks.queue_advance(tx, run, next_advance.due, next_advance.cause)
    elif keeps_advance and new_waits:
        tasks.advance_by(tx, run, tx.now + min(call.details["seconds"] for call in new_waits))
    if (decision.has_waits or withdraws) and not (keeps_advance and new_steps):
        run_events.note_state(tx, run.n)
    return Advanced(run, following)


def _withdraw_calls(tx: Transaction, run: RunRow, decision: Decision) -> bool:
    """Cancels the recorded calls that the workflow no longer wants. Returns whether it must be advanced again."""
    for position in decision.dropped_timers:
        if waits.remove(tx, run.n, position):
            steps.drop(tx, run.n, position)
    has_changed = bool(decision.returned_signals) and waits.put_back(tx, run.n, decision.returned_signals)
    for position in sorted(decision.cancelled):
        if position <= decision.known_calls:
            has_changed |= cancellation.cancel_call(tx, run, position)
    return has_changed


def _end(tx: Transaction, run: RunRow, ending: Ending, has_open_calls: bool) -> None:
    if ending.arguments is not None:
        continuation.start_over(tx, run, ending.arguments)
        return
    detail = {"retry": ending.retry, "aftermath": ending.aftermath} if ending.state == RunState.FAILED else None
    (outcomes.abort_run if has_open_calls else outcomes.end_run)(tx, run, ending.state, ending.outcome, detail)


def _record_calls(tx: Transaction, run: RunRow, decision: Decision) -> tuple[list[NewCall], list[NewCall], bool]:
    """Records the new calls, and starts those that need no task.

    Returns the calls that do need one, the waits, and whether any call was given its outcome at once.
    """
    if not decision.calls:
        return [], [], False
    steps.record(tx, run.n, decision.calls)
    new_steps, new_waits, has_outcomes = [], [], False
    for call in decision.calls:
        value = None
        if call.position in decision.cancelled:
            has_outcomes = True
            steps.end(tx, run.n, call.position, runs.next_order(tx, run.n), StepState.CANCELLED, None)
        elif "kept" in call.details and kept_calls.give(tx, run.n, call.position, call.details["kept"]):
            has_outcomes = True
        elif call.kind in _STEP_CALLS:
            new_steps.append(call)
        elif "publishes" in call.details:
            run_events.publish(tx, run.n, call.details["publishes"], call.arguments["value"])
            value = "null"
        elif call.kind == CallKind.VALUE:
            value = call.details["make"](tx.now)
        elif call.kind != CallKind.CHILD:
            new_waits.append(call)
        elif "starts" in call.details:
            value = json.dumps(_start_independent(tx, run, call).id)
        else:
            _start_child(tx, run, call)
        if value is not None:
            has_outcomes = True
            steps.end(tx, run.n, call.position, runs.next_order(tx, run.n), StepState.SUCCEEDED, value)
    if new_waits:
        waits.add(tx, run.n, new_waits)
    return new_steps, new_waits, has_outcomes


def _start_child(tx: Transaction, parent: RunRow, call: NewCall) -> None:
    child = Submission(
        app=parent.app,
        definition=call.definition,
        kind=JobKind.WORKFLOW,
        arguments=call.arguments,
        fingerprint=call.fingerprint,
        host=parent.host,
        local=parent.local or call.details["local"],
        on_interrupt=max(parent.on_interrupt, call.details["on_interrupt"], key=list(InterruptPolicy).index),
        priority=parent.priority,
        owner=parent.owner,
        trace=parent.trace,
        limit_group=call.details.get("limit_group"),
    )
    submission.create(tx, child, parent, call.position)


def _start_independent(tx: Transaction, starter: RunRow, call: NewCall) -> RunRow:
    """The new run is left to workers, and outlives any hold or cancellation of the run that starts it."""
    new = Submission(
        app=starter.app,
        arguments=call.arguments,
        fingerprint=call.fingerprint,
        host=starter.host,
        priority=starter.priority,
        trace=starter.trace,
        limit_group=call.details.get("limit_group"),
        **call.details["starts"],
    )
    return submission.create(tx, new)


def _hand_over(tx: Transaction, run: RunRow, claim: Claim, call: NewCall, claimer: Claimer) -> Claim | None:
    """Claims the run's next step without queueing it, if this worker may start it at once."""
    lane = lanes.pin_of(tx, run) + call.definition
    if run.held or lane not in claimer.lanes or claimer.generation != claim.generation:
        return None
    policy = claimer.policies[call.definition]
    if policy.has_limits or policy.group_limits or not claimer.room.admit(_STEP, call.definition):
        return None
    following = Claim(
        claim.task,
        claim.generation,
        next(claimer.tickets),
        _STEP,
        run.n,
        run.id,
        call.position,
        call.definition,
    )
    following.attempt, following.started_at, following.arguments = 1, tx.now, call.text
    following.trace = claim.trace
    tasks.hand_over(tx, claim, following, lane, policy.queue)
    if policy.kind == _EFFECT:
        operations.prepare(tx, following, policy)
    return following
