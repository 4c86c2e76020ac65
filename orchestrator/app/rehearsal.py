"""Before a deploy: replaying unfinished runs against this code, to see which would not go on. Nothing is run."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from orchestrator import checkpoints
from orchestrator.app.binding import Binding
from orchestrator.errors import IncompatibleCheckpoint
from orchestrator.ledger import Transaction, history, mismatches, runs
from orchestrator.ledger.history import History
from orchestrator.tasks.attempt import checkpoint_terms
from orchestrator.workflows.definitions import Definition
from orchestrator.workflows.driver import Driver
from orchestrator.workflows.replay import replay


class Obstacle(NamedTuple):
    run: str
    name: str
    reason: str
    detail: str


def obstacles(binding: Binding) -> Iterator[Obstacle]:
    ledger, definitions = binding.ledger(), binding.definitions()
    with ledger.read() as tx:
        unfinished = history.unfinished(tx, binding.name)
    for n in unfinished:
        with ledger.read() as tx, contextlib.suppress(LookupError):  # it may have ended and been pruned meanwhile
            run = runs.get(tx, n)
            found = None if run.state != "open" else _of_steps(tx, run, definitions) or _of_replay(tx, run, definitions)
            if found is not None:
                yield Obstacle(run.id, runs.short_name(run.definition), *found)


def _unknown(definition: str) -> tuple[str, str]:
    return "unknown_name", f"this code has no {runs.short_name(definition)}, so no worker would take it"


def _of_steps(tx: Transaction, run: runs.RunRow, definitions: Mapping[str, Definition]) -> tuple[str, str] | None:
    if run.definition not in definitions:
        return _unknown(run.definition)
    for position, definition in history.attempted_steps(tx, run.n):
        if definition in definitions:
            terms = checkpoint_terms(run.id, position, definitions[definition])
            try:
                if (saved := checkpoints.latest(tx, terms["owner"])) is not None:
                    checkpoints.require_compatible(saved, **terms)
            except IncompatibleCheckpoint as error:
                return error.code, error.message
    return None


def _of_replay(tx: Transaction, run: runs.RunRow, definitions: Mapping[str, Definition]) -> tuple[str, str] | None:
    if run.kind != "workflow":
        return None
    source, drivers = History(lambda look: look(tx), run.n, {}), list[Driver]()
    try:
        driver = replay(definitions[run.definition], source, source.since(), bool, drivers.append)
        decision = driver.decide()
        conflicts = decision.conflicts or driver.uncalled_acts()
    finally:
        for each in drivers:
            each.close()
    if conflicts:
        return "history_mismatch", mismatches.describe(tx, run.n, conflicts)
    ending = decision.ending
    if ending is not None and ending.state == "failed" and not ending.retry:
        error = json.loads(ending.outcome or "{}")
        return "would_fail", f"its replay raises {error['type']}: {error['message']}"
    return None
