"""Storing a new run with its first task."""

from __future__ import annotations

from orchestrator.errors import InvalidInput
from orchestrator.ledger import admission, outcomes, prerequisites, runs, shapes, steps, tasks
from orchestrator.ledger.runs import RunRow, Submission
from orchestrator.ledger.states import JobKind, TaskCause
from orchestrator.storage.database import Transaction


def with_key(tx: Transaction, new: Submission) -> RunRow | None:
    """Returns the run that already has this submission's key."""
    if new.key is None:
        return None
    tx.lock(f"key {new.definition} {new.key}")
    sql = "SELECT n, id, fingerprint FROM runs WHERE key = :key AND app = :app AND definition = :definition"
    for n, id, fingerprint in tx.all(sql, key=new.key, app=new.app, definition=new.definition):
        if fingerprint != new.fingerprint:
            raise InvalidInput(
                f"the key {new.key!r} already belongs to {id}, which has other arguments",
                "Use another key, or the same arguments.",
                code="key_conflict",
            )
        run = runs.get(tx, n)
        prerequisites.require_covered(tx, run, new.after, "Use another key, or start it after the same runs.")
        return run
    return None


def create(tx: Transaction, new: Submission, parent: RunRow | None = None, position: int | None = None) -> RunRow:
    unmet = prerequisites.lock_unmet(tx, new.after) if new.after else []
    if new.shape is not None:
        shapes.note(tx, new.definition, new.shape)
    run, arguments = runs.create(tx, new, parent, position)
    due = tx.now + new.delay if new.delay else None
    if new.kind == JobKind.WORKFLOW:
        tasks.queue_advance(tx, run, due, TaskCause.DELAY if due else None)
    else:
        steps.record_only_call(tx, run, arguments)
        tasks.queue_steps(tx, run, [(1, new.definition)], due=due)
    if run.limit_group is not None:
        admission.join(tx, run)
    if unmet:
        prerequisites.add(tx, run, unmet)
        outcomes.fail_unstarted(tx, [run])
        return runs.get(tx, run.n)
    return run
