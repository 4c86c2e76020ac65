"""`check --app`: replays unfinished runs against this code, to see which would not go on. No step is run."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from orchestrator.app.binding import Binding
from orchestrator.errors import IncompatibleCheckpoint
from orchestrator.ledger import Transaction, history, mismatches, runs, shapes
from orchestrator.ledger.history import History
from orchestrator.ledger.states import JobKind, RunState
from orchestrator.tasks.attempt import latest_compatible
from orchestrator.workflows.definitions import Definition, shapes_of
from orchestrator.workflows.driver import Driver
from orchestrator.workflows.replay import replay
from orchestrator.workflows.stored_values import NeedsNewerCode, load_arguments, reason

_NEWEST = 2**62  # stands for a shape that the ledger has yet to see


class Obstacle(NamedTuple):
    run: str
    name: str
    reason: str
    detail: str


def obstacles(binding: Binding) -> Iterator[Obstacle]:
    ledger, definitions = binding.ledger(), binding.definitions()
    with ledger.read() as tx:
        unfinished = history.unfinished(tx, binding.name)
        digests = shapes_of(definitions.values())
        own = dict.fromkeys(digests, _NEWEST) | shapes.look_up(tx, digests)
    for n in unfinished:
        with ledger.read() as tx, contextlib.suppress(LookupError):  # it may have ended and been pruned meanwhile
            run = runs.get(tx, n)
            if run.state == RunState.OPEN and (found := _first_obstacle(tx, run, definitions, own)) is not None:
                yield Obstacle(run.id, runs.short_name(run.definition), *found)


def _first_obstacle(
    tx: Transaction, run: runs.RunRow, definitions: Mapping[str, Definition], own: Mapping[str, int]
) -> tuple[str, str] | None:
    if run.definition not in definitions:
        return "unknown_name", f"this code has no {runs.short_name(run.definition)}, so no worker would take it"
    if run.remote:  # it has not started, and the first worker will say whether its arguments fit
        return None
    source = History.within(tx, run.n, own)
    try:
        for position, definition in history.open_steps(tx, run.n, attempted=True):
            if definition in definitions:
                latest_compatible(tx, run.id, position, definitions[definition])
        for position, definition in history.open_steps(tx, run.n):
            if definition in definitions:
                loaded = load_arguments(definitions[definition], source.arguments(position), source.shape_status)
                if isinstance(loaded, Exception):
                    return "would_fail", reason(loaded)
        return _in_replay(tx, run, definitions[run.definition], source) if run.kind == JobKind.WORKFLOW else None
    except IncompatibleCheckpoint as error:
        return error.code, error.message
    except NeedsNewerCode as error:
        return "needs_newer_code", error.newer.why


def _in_replay(tx: Transaction, run: runs.RunRow, workflow: Definition, source: History) -> tuple[str, str] | None:
    drivers: list[Driver] = []
    try:
        driver = replay(workflow, source, source.since(), bool, drivers.append)
        decision = driver.decide()
        conflicts = decision.conflicts or driver.uncalled_side_effects()
    finally:
        for each in drivers:
            each.close()
    if decision.newer is not None:
        raise NeedsNewerCode(decision.newer)
    if conflicts:
        return "history_mismatch", mismatches.describe(tx, run.n, conflicts)
    ending = decision.ending
    if ending is not None and ending.state == RunState.FAILED and not ending.retry:
        error = json.loads(ending.outcome or "{}")
        return "would_fail", f"its replay raises {error['type']}: {error['message']}"
    return None
