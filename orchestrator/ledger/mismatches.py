"""History mismatches: blocking a run whose code no longer makes its recorded calls, and taking a person's answer."""

from __future__ import annotations

import json
from collections.abc import Sequence

from orchestrator.errors import Refused
from orchestrator.ledger import kept_calls, large_values, operations, runs, steps, tasks
from orchestrator.ledger.history import Conflict
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.states import BlockReason, CallKind
from orchestrator.ledger.tasks import Task
from orchestrator.storage.database import Transaction, storable
from orchestrator.values import readable


def _shown(definition: str, label: str | None, arguments: str) -> str:
    text = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in readable(arguments).items())
    call = f"{runs.short_name(definition)}({text if len(text) <= 300 else text[:300] + '...'})"
    return call if label is None else f"{call} named {label!r}"


def describe(tx: Transaction, run: int, conflicts: Sequence[Conflict]) -> str:
    first = conflicts[0]
    deed = kept_calls.at(tx, run, first.recorded) if first.kept else None
    step = deed or steps.at(tx, run, first.recorded)
    recorded = _shown(step.definition, step.label, large_values.abridged(step.arguments))
    if first.unreadable is not None:
        text = f"the recorded outcome of {recorded} does not fit the code: {first.unreadable}"
    elif first.is_outdated:
        text = f"the ledger has {recorded} cancelled, and the code no longer cancels it, so it would start again"
    elif first.new is None:
        text = f"the ledger has {recorded} open, and the code no longer calls it"
    else:
        new = _shown(first.new.definition, first.new.label, first.new.text)
        text = f"the code calls {new}, where the ledger has {recorded}"
        if deed is not None:
            text = f"the code calls {new}, where {deed.kept_from} has already done {recorded}"
        elif first.equal and new == recorded:
            text = f"the code calls {new}, and nothing shows whether the equal call of another branch is this one"
        elif new == recorded:
            text += " after a different effect"
    return storable(text if len(conflicts) == 1 else f"{text} (and {len(conflicts) - 1} more)")


def block(tx: Transaction, run: RunRow, advance: Task, conflicts: Sequence[Conflict]) -> None:
    first = conflicts[0]
    if (first.unreadable and _take_back_result(tx, run, first.recorded, first.unreadable)) or (
        first.is_outdated and _take_back_outdated(tx, run, conflicts)
    ):
        tasks.requeue(tx, run, advance)
        return
    pairs = [
        {"recorded": recorded, "definition": new and new.definition, "branch": new and new.branch, "equal": equal}
        for recorded, new, unreadable, equal, *_ in conflicts
        if unreadable is None
    ]
    kept = [(each.recorded, each.new.definition, each.new.fingerprint) for each in conflicts if each.kept and each.new]
    runs.set_detail(tx, run.n, {"kept": kept} if kept else {"conflicts": pairs})
    tasks.block(tx, run, advance, BlockReason.HISTORY_MISMATCH, describe(tx, run.n, conflicts))


def _take_back_result(tx: Transaction, run: RunRow, position: int, why: str) -> bool:
    """If a person gave the result that does not fit its type, asks for another. No workflow has seen the first."""
    operation = operations.at(tx, run.n, position)
    if operation is None or not operations.was_confirmed_by_person(tx, operation):
        return False
    runs.start_epoch(tx, run.n)
    tasks.queue_steps(tx, run, [(position, steps.reopen(tx, run.n, position).definition)])
    task = tasks.at(tx, run.n, position)
    assert task is not None
    tasks.block(tx, run, task, BlockReason.MISSING_RESULT, why)
    return True


def _take_back_outdated(tx: Transaction, run: RunRow, conflicts: Sequence[Conflict]) -> bool:
    """Starts those calls again that a person's `resume` has made optional. Returns whether there were any."""
    allowed = tx.column(
        """SELECT position FROM steps
        WHERE run = :run AND position IN (SELECT value FROM NUMBERS(:positions) AS p) AND matching = 'optional'""",
        run=run.n,
        positions=json.dumps([conflict.recorded for conflict in conflicts]),
    )
    reopened = []
    for position in allowed:
        step = steps.reopen(tx, run.n, position)
        if step.kind in (CallKind.STEP, CallKind.EFFECT):
            reopened.append((position, step.definition))
        else:
            steps.drop(tx, run.n, position)
    if allowed:
        runs.start_epoch(tx, run.n)
        tasks.requeue_reopened(tx, run, reopened)
    return bool(allowed)


def answer(tx: Transaction, run: RunRow, treat_as: str) -> None:
    """Applies `resume --treat-as`. The new call is known by its name and branch, since its arguments may vary."""
    detail = runs.detail(tx, run.n)
    pairs = detail.get("conflicts", [])
    if treat_as == "same":
        pairs = [pair for pair in pairs if pair["definition"] is not None]
    for number, definition, fingerprint in detail.get("kept", ()):
        if treat_as == "new":
            kept_calls.treat_as_new(tx, run.n, definition, fingerprint)
        elif (deed := kept_calls.at(tx, run.n, number)) is not None:
            if deed.definition != definition:
                raise Refused("one call is started as a run, and the other is awaited", "Use --treat-as new.")
            kept_calls.treat_as_same(tx, run.n, number, fingerprint)
    if not pairs and "kept" not in detail:
        raise Refused(
            f"--treat-as {treat_as} does not answer this mismatch", f"`orchestrator show {run.id}` says what does."
        )
    for pair in pairs:
        position = pair["recorded"]
        task = tasks.at(tx, run.n, position)
        if treat_as == "same":
            if task is not None and task.definition != pair["definition"]:
                raise Refused("the recorded call has another name, and no outcome to take", "Use --treat-as new.")
            steps.match_loosely(tx, run.n, position, pair["definition"], pair["branch"])
        elif pair.get("equal"):  # the recorded call still belongs to its own branch
            steps.reserve(tx, run.n, position)
        else:
            operation = operations.at(tx, run.n, position)
            if operation is not None and operation.is_open:
                raise Refused(f"the recorded call's operation {operation.id} is still open", "Resolve it first.")
            steps.make_optional(tx, run.n, [position])
            if task is not None and task.started_at is None and task.blocked is None:
                tasks.park_unmatched(tx, run, task)
    runs.set_detail(tx, run.n, None)
    runs.start_epoch(tx, run.n)
