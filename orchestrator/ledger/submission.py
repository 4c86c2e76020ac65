"""Storing new runs with their first tasks."""

from __future__ import annotations

from collections.abc import Sequence

from orchestrator.errors import InvalidInput
from orchestrator.ledger import admission, outcomes, prerequisites, runs, shapes, steps, tasks
from orchestrator.ledger.runs import RunRow, Submission
from orchestrator.ledger.states import JobKind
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
    return create_all(tx, [new], parent, position)[0]


def create_all(
    tx: Transaction, batch: Sequence[Submission], parent: RunRow | None = None, position: int | None = None
) -> list[RunRow]:
    """Stores runs of one job that have the same options, with one statement for each table."""
    new = batch[0]
    unmet = prerequisites.lock_unmet(tx, new.after) if new.after else []
    if new.shape is not None:
        shapes.note(tx, new.definition, new.shape)
    created = runs.create(tx, batch, parent, position)
    made = queue(tx, created, tx.now + new.delay if new.delay else None)
    if unmet:
        for run in made:
            prerequisites.add(tx, run, unmet)
        outcomes.fail_unstarted(tx, made)
        return [runs.get(tx, run.n) for run in made]
    return made


def queue(tx: Transaction, created: Sequence[tuple[RunRow, str]], due: float | None) -> list[RunRow]:
    """Gives new runs of one job their first tasks. Each comes with its arguments as they are stored."""
    made = [run for run, _ in created]
    if made[0].kind != JobKind.WORKFLOW:
        steps.record_only_calls(tx, created)
    tasks.queue_first(tx, made, due)
    for run in made:
        if run.limit_group is not None:
            admission.join(tx, run)
    return made
