"""A run whose code no longer makes the calls that it recorded: saying so, and taking a person's answer."""

from __future__ import annotations

import json
from collections.abc import Sequence

from orchestrator.errors import Refused
from orchestrator.ledger import large_values, operations, runs, tasks
from orchestrator.ledger.history import Conflict
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.tasks import Task
from orchestrator.storage.database import Transaction, storable
from orchestrator.values import readable


def _shown(definition: str, label: str | None, arguments: str) -> str:
    text = ", ".join(f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in readable(arguments).items())
    call = f"{runs.short_name(definition)}({text if len(text) <= 300 else text[:300] + '...'})"
    return call if label is None else f"{call} named {label!r}"


def describe(tx: Transaction, run: int, conflicts: Sequence[Conflict]) -> str:
    first = conflicts[0]
    row = tx.one(
        "SELECT definition, label, arguments FROM steps WHERE run = :run AND position = :position",
        run=run,
        position=first.recorded,
    )
    assert row is not None
    recorded = _shown(row[0], row[1], large_values.abridged(row[2]))
    if first.unreadable is not None:
        text = f"the recorded outcome of {recorded} does not fit the code: {first.unreadable}"
    elif first.new is None:
        text = f"the ledger has {recorded} open, and the code no longer calls it"
    else:
        new = _shown(first.new.definition, first.new.label, large_values.joined(first.new.arguments))
        text = f"the code calls {new}, where the ledger has {recorded}"
        if first.equal and new == recorded:
            text = f"the code calls {new}, and nothing shows whether the equal call of another branch is this one"
        elif new == recorded:
            text += " after a different effect"
    return storable(text if len(conflicts) == 1 else f"{text} (and {len(conflicts) - 1} more)")


def block(tx: Transaction, run: RunRow, mark: Task, conflicts: Sequence[Conflict]) -> None:
    pairs = [
        {"recorded": recorded, "definition": new and new.definition, "branch": new and new.branch, "equal": equal}
        for recorded, new, unreadable, equal in conflicts
        if unreadable is None
    ]
    tx.execute("UPDATE runs SET detail = :detail WHERE n = :n", n=run.n, detail=json.dumps({"conflicts": pairs}))
    tasks.block(tx, run, mark._replace(interruptions=0), "history_mismatch", describe(tx, run.n, conflicts))


def answer(tx: Transaction, run: RunRow, treat_as: str) -> None:
    """The new call is told by its name and its branch, not its arguments: those may differ at every replay."""
    pairs = json.loads(tx.value("SELECT detail FROM runs WHERE n = :n", n=run.n))["conflicts"]
    if treat_as == "same":
        pairs = [pair for pair in pairs if pair["definition"] is not None]
    if not pairs:
        raise Refused(
            f"--treat-as {treat_as} does not answer this mismatch", f"`orchestrator show {run.id}` says what does."
        )
    for pair in pairs:
        position = pair["recorded"]
        task = tasks.at(tx, run.n, position)
        if treat_as == "same":
            if task is not None and task.definition != pair["definition"]:
                raise Refused("the recorded call has another name, and no outcome to take", "Use --treat-as new.")
            tx.execute(
                """UPDATE steps SET matching = 'loose', definition = :definition, branch = :branch
                WHERE run = :run AND position = :position""",
                run=run.n,
                position=position,
                definition=pair["definition"],
                branch=pair["branch"],
            )
            continue
        if pair.get("equal"):  # the recorded call is still its own branch's
            tx.execute("UPDATE steps SET reserved = 1 WHERE run = :run AND position = :at", run=run.n, at=position)
            continue
        operation = operations.at(tx, run.n, position)
        if operation is not None and operation.is_open:
            raise Refused(f"the recorded call's operation {operation.id} is still open", "Let it be settled first.")
        make_optional(tx, run, [position])
        if task is not None and task.started_at is None and task.blocked is None:
            tasks.put_back(tx, run, task, cause="unmatched", parked=True)
    tx.execute("UPDATE runs SET epoch = epoch + 1, version = version + 1, detail = NULL WHERE n = :n", n=run.n)


def make_optional(tx: Transaction, run: RunRow, positions: Sequence[int]) -> None:
    """These calls still match if the code makes them, but it is no mismatch if it does not."""
    tx.execute_many(
        "UPDATE steps SET matching = 'optional' WHERE run = ? AND position = ?",
        [(run.n, position) for position in positions],
    )
