"""Committing what a workflow decided: its next calls, a wait, a mismatch or its end."""

from __future__ import annotations

import json
from typing import NamedTuple

from orchestrator.ledger import claims, findings, large_values, mismatches, outcomes, runs, submission, tasks, waits
from orchestrator.ledger.claims import Claim, Claimer
from orchestrator.ledger.history import Decision, Ending, NewCall
from orchestrator.ledger.runs import RunRow
from orchestrator.storage.database import Transaction

_POLICIES = ("resume", "hold", "abandon")
_INSERT_STEP = """
    INSERT INTO steps (run, position, kind, definition, label, identity, branch, follows, state, created_at, arguments)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'open', ?, ?)"""


class Advanced(NamedTuple):
    """A decision that was committed. `next` is the run's next step, if the same commit claimed it."""

    run: RunRow
    next: Claim | None = None


def commit(tx: Transaction, claim: Claim, decision: Decision, claimer: Claimer | None) -> Advanced | None:
    """Commits a decision under the claim on the run's mark. None means that the coroutine must be thrown away."""
    found = claims.lock(tx, claim)
    if found is None:
        return None
    run, mark = found
    mark = mark._replace(interruptions=0)
    stale = run.version != decision.version
    # Calls decided without knowing of a cancellation must not start; a mismatch may be gone with the next outcome.
    if (
        (run.calls, run.epoch) != (decision.known_calls, decision.epoch)
        or (run.cancel_order or 0) > decision.version
        or (stale and (decision.conflicts or decision.newer))
    ):
        tasks.put_back(tx, run, mark)
        return None
    if decision.newer is not None:
        tasks.leave_to_newer_code(tx, run, mark._replace(blocked=None), decision.newer)
        return None
    if decision.conflicts:
        first = decision.conflicts[0]
        if first.unreadable and findings.take_back_result(tx, run, first.recorded, first.unreadable):
            tasks.put_back(tx, run, mark)
        else:
            mismatches.block(tx, run, mark, decision.conflicts)
        return None
    if decision.calls:
        tx.execute_deferred("UPDATE runs SET calls = :calls WHERE n = :n", n=run.n, calls=decision.calls[-1].position)
    if mark.blocked:
        tx.execute_deferred("UPDATE tasks SET blocked = NULL, detail = NULL WHERE id = :id", id=mark.id)
    return Advanced(run, _carry_out(tx, run, claim, decision, claimer, stale))


def is_quiet(tx: Transaction, run: int, version: int) -> bool:
    """Whether the run is still at this version, and no timer or signal is about to change that."""
    return bool(
        tx.one(
            """SELECT 1 FROM runs WHERE n = :n AND version = :version AND NOT EXISTS (
                SELECT 1 FROM tasks WHERE run = :n AND position = 0 AND (state <> 'delayed' OR due <= :now))""",
            n=run,
            version=version,
            now=tx.now,
        )
    )


def commit_after_step(
    tx: Transaction,
    run: RunRow,
    claim: Claim,
    result: str,
    decision: Decision,
    claimer: Claimer | None,
    again: bool = False,
) -> Advanced:
    """The fast path: a step's outcome and what the workflow did next, in one commit.

    `run` is the row as the driver last saw it. Any change to the run since then has raised its version, and
    then this raises `VersionConflict`: the coroutine has seen an order of events that did not happen. With `again`,
    the run is marked to be advanced once more.
    """
    if run.parent is not None and decision.ending is not None:
        runs.lock(tx, run.n)  # its end changes its parent, and the root must be locked first
    tx.execute_guarded(
        "UPDATE runs SET version = :version, calls = :calls WHERE n = :n AND version = :seen AND calls = :known",
        n=run.n,
        version=decision.version,
        calls=decision.known_calls + len(decision.calls),
        seen=decision.version - 1,
        known=decision.known_calls,
    )
    tx.execute_guarded(
        """INSERT INTO attempts (run, position, number, generation, started_at, ended_at, outcome)
        SELECT run, position, attempt, generation, started_at, :now, 'succeeded'
        FROM tasks WHERE id = :id AND generation = :generation AND ticket = :ticket""",
        id=claim.task,
        generation=claim.generation,
        ticket=claim.ticket,
        now=tx.now,
    )
    outcomes.write(tx, run.n, claim.position, decision.version, "succeeded", result)
    return Advanced(run, _carry_out(tx, run, claim, decision, claimer, again))


def _carry_out(
    tx: Transaction, run: RunRow, claim: Claim, decision: Decision, claimer: Claimer | None, again: bool
) -> Claim | None:
    """Applies the decision, and disposes of the claim's row: it becomes the next step's, or goes."""
    if decision.ending is not None:
        tx.execute_deferred(
            "DELETE FROM tasks WHERE run = :run AND (position = 0 OR id = :id)", run=run.n, id=claim.task
        )
        _end(tx, run, decision.ending, decision.has_open_calls)
        return None
    steps = _record_calls(tx, run, decision)
    again = again or any(call.kind == "value" for call in decision.calls)
    due, cause = None, None
    if decision.has_waits:
        over, due, cause = waits.settle(tx, run.n, decision)
        again = again or over
    for position in decision.found:
        _unpark(tx, run, position, claim.generation)
    following = _hand_over(tx, run, claim, steps[0], claimer) if len(steps) == 1 and claimer else None
    if following is None:
        tasks.remove(tx, claim.task)
        tasks.add_steps(tx, run, [(call.position, call.definition) for call in steps], claim.generation)
    if again:
        tasks.mark_advance(tx, run)
    elif due is not None:
        tasks.mark_advance(tx, run, due, cause)
    return following


def _end(tx: Transaction, run: RunRow, ending: Ending, has_open_calls: bool) -> None:
    detail = None
    if ending.state == "failed":
        detail = json.dumps({"retry": ending.retry, "aftermath": ending.aftermath})
    (outcomes.end_abruptly if has_open_calls else outcomes.end)(tx, run, ending.state, ending.outcome, detail)


def _record_calls(tx: Transaction, run: RunRow, decision: Decision) -> list[NewCall]:
    """Records every new call, starts those that need no task, and returns those that do."""
    if not decision.calls:
        return []
    rows = [
        (run.n, c.position, c.kind, c.definition, c.label, c.identity, c.branch, c.follows, tx.now, arguments)
        for c in decision.calls
        for arguments in [large_values.store_arguments(tx, run.n, c.arguments)]
    ]
    tx.execute_many(_INSERT_STEP, rows)
    steps, new_waits = [], []
    for call in decision.calls:
        if call.kind in ("step", "effect"):
            steps.append(call)
        elif call.kind == "child":
            _start_child(tx, run, call)
        elif call.kind == "value":
            value = call.options["make"](tx.now)
            outcomes.write(tx, run.n, call.position, runs.next_order(tx, run.n), "succeeded", value)
        else:
            new_waits.append(call)
    if new_waits:
        waits.add(tx, run.n, new_waits)
    return steps


def _start_child(tx: Transaction, parent: RunRow, call: NewCall) -> None:
    child = submission.Submission(
        app=parent.app,
        definition=call.definition,
        kind="workflow",
        arguments=call.arguments,
        fingerprint=call.fingerprint,
        host=parent.host,
        local=bool(parent.local or call.options["local"]),
        on_interrupt=max(parent.on_interrupt, call.options["on_interrupt"], key=_POLICIES.index),
        priority=parent.priority,
        owner=parent.owner,
    )
    submission.create(tx, child, parent, call.position)


def _unpark(tx: Transaction, run: RunRow, position: int, generation: int) -> None:
    task = tasks.at(tx, run.n, position)
    if task is not None and task.cause == "unmatched":
        tasks.put_back(tx, run, task)
        tx.execute_deferred(
            "UPDATE tasks SET vetted_by = :generation WHERE id = :id", id=task.id, generation=generation
        )


def _hand_over(tx: Transaction, run: RunRow, claim: Claim, call: NewCall, claimer: Claimer) -> Claim | None:
    """Turns the claimed row into a claim on the next step, which touches fewer pages than a new row would."""
    lane = tasks.lane(tx, run, call.definition, "step")
    if run.held or lane not in claimer.lanes or claimer.generation != claim.generation:
        return None
    terms = claimer.terms[call.definition]
    if terms.concurrency is not None or terms.rate is not None:
        return None
    following = Claim(
        claim.task, claim.generation, next(claimer.tickets), "step", run.n, run.id, call.position, call.definition, 1
    )
    following.started_at = tx.now
    following.arguments = large_values.joined(call.arguments)
    tx.execute_deferred(
        """UPDATE tasks SET position = :position, kind = 'step', definition = :definition, lane = :lane,
            ticket = :ticket, started_at = :now, attempt = 1, failures = 0, interruptions = 0, vetted_by = generation
        WHERE id = :id""",
        id=claim.task,
        position=call.position,
        definition=call.definition,
        lane=lane,
        ticket=following.ticket,
        now=tx.now,
    )
    if terms.kind == "effect":
        claims.prepare(tx, following, terms)
    return following
