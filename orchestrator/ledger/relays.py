"""Storing runs that were accepted elsewhere and already have their ids. Storing one twice makes one run."""

from __future__ import annotations

import dataclasses
import graphlib
import json
from collections.abc import Iterable, Sequence

from orchestrator.ledger import outcomes, prerequisites, submission
from orchestrator.ledger.runs import Submission
from orchestrator.storage.database import Transaction


def _stored(tx: Transaction, ids: Iterable[str | None]) -> set[str]:
    sql = "SELECT id FROM runs WHERE id IN (SELECT value FROM TEXTS(:ids) AS i)"
    return set(tx.column(sql, ids=json.dumps(list(ids))))


def lock_missing(tx: Transaction, accepted: Sequence[Submission]) -> list[Submission]:
    """Returns those that are not in the ledger. No other transaction can store them until this one ends."""
    for name in sorted(f"relay {new.id}" for new in accepted):
        tx.lock(name)
    stored = _stored(tx, (new.id for new in accepted))
    return [new for new in accepted if new.id not in stored]


def create(tx: Transaction, missing: Sequence[Submission]) -> None:
    """Stores them in their order, except that a prerequisite comes before the runs that need it."""
    by_id = {new.id: new for new in missing}
    for id in graphlib.TopologicalSorter({new.id: by_id.keys() & new.after for new in missing}).static_order():
        _create(tx, by_id[id])


def _create(tx: Transaction, new: Submission) -> None:
    """It is too late to refuse a run whose prerequisite has been pruned, so that run fails without starting."""
    stored = _stored(tx, new.after) if new.after else set()
    run = submission.create(tx, dataclasses.replace(new, after=tuple(stored)))
    if pruned := set(new.after) - stored:
        prerequisites.add_pruned(tx, run, pruned)
        outcomes.fail_unstarted(tx, [run])
