"""An operation's row, its evidence, and the ways in which it is settled. The caller has locked its run."""

from __future__ import annotations

import json
from pathlib import Path
from typing import NamedTuple

from orchestrator import system
from orchestrator.errors import NotFound
from orchestrator.ledger import clock, ids, outcomes, runs, tasks
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.tasks import Task
from orchestrator.storage.database import Transaction, storable


class OperationRow(NamedTuple):
    id: str
    run: int
    position: int
    key: str
    state: str
    attempt: int
    generation: int
    ending: str | None
    powerless_at: float | None
    error: str | None
    retry_in: float | None
    idempotent: int
    needs_result: int
    settle: float
    doubtful: int
    asks: int
    powerless_clock: str | None  # the steady clock that the next field was read from
    powerless_steady: float | None

    @property
    def is_open(self) -> bool:
        return self.state in ("prepared", "uncertain")


SELECT = f"SELECT {', '.join(OperationRow._fields)} FROM operations"


def at(tx: Transaction, run: int, position: int) -> OperationRow | None:
    row = tx.one(SELECT + " WHERE run = :run AND position = :position", run=run, position=position)
    return None if row is None else OperationRow._make(row)


def find(tx: Transaction, prefix: str) -> OperationRow:
    row = tx.one(SELECT + " WHERE id = :id", id=ids.complete(tx, "operations", "op", prefix))
    if row is None:
        raise NotFound(
            f"there is no operation {prefix}", "`orchestrator operations` lists them.", code="operation_not_found"
        )
    return OperationRow._make(row)


def all_open(tx: Transaction, of_runs: list[int] | None = None) -> list[OperationRow]:
    """Those of every run, or of these runs and their descendants."""
    if of_runs is None:
        return [OperationRow._make(row) for row in tx.all(f"{SELECT} WHERE {outcomes.OPEN_OPERATION}")]
    # An open operation always has a task, and a run has far fewer tasks than operations.
    rows = tx.all(
        f"""{SELECT} WHERE (run, position) IN (
            SELECT run, position FROM tasks WHERE run IN (SELECT value FROM NUMBERS(:runs) AS r))
        ORDER BY run, position""",
        runs=json.dumps([run.n for n in of_runs for run in runs.subtree(tx, n)]),
    )
    return [operation for operation in map(OperationRow._make, rows) if operation.is_open]


def resolve_commands(id: str, attempt: int, lacks_only_result: bool = False) -> list[str]:
    """Advice names the attempt, so that a verdict on this one is never applied to a later one."""
    verdicts = ["--applied --result JSON"] if lacks_only_result else ["--applied [--result JSON]", "--not-applied"]
    return [f"orchestrator resolve {id} {verdict} --attempt {attempt}" for verdict in verdicts]


def awaits_answer(tx: Transaction, id: str) -> bool:
    """Whether it is in doubt, and not merely under way."""
    return bool(
        tx.one(
            """SELECT 1 FROM operations o JOIN tasks t ON t.run = o.run AND t.position = o.position
            WHERE o.id = :id AND t.kind = 'reconcile'""",
            id=id,
        )
    )


def definition_of(tx: Transaction, operation: OperationRow) -> str:
    sql = "SELECT definition FROM steps WHERE run = :run AND position = :position"
    return str(tx.value(sql, run=operation.run, position=operation.position))


class Course(NamedTuple):
    run: int
    position: int
    settled: int  # the latest attempt that is known to have failed or not to have happened, or 0
    cancelled: bool


def course(tx: Transaction, run_id: str, key: str) -> Course:
    row = tx.one(
        """SELECT o.run, o.position, (SELECT MAX(attempt) FROM evidence WHERE operation = o.id AND settled IS NOT NULL),
            (SELECT cancelled FROM tasks t WHERE t.run = o.run AND t.position = o.position)
        FROM runs r JOIN operations o ON o.run = r.n WHERE r.id = :id AND o.key = :key""",
        id=run_id,
        key=key,
    )
    if row is None:
        raise NotFound(f"{run_id} has no operation with the key {key}", code="operation_not_found")
    return Course(row[0], row[1], row[2] or 0, bool(row[3]))


def lock_path(home: Path, key: str) -> Path:
    """While any process holds this lock, the effect counts as able to act, even if its worker is gone."""
    return home / "locks" / f"operation-{key}"


def is_outlived(home: Path, operation: OperationRow) -> bool:
    return system.is_locked(lock_path(home, operation.key)) is True


class Evidence(NamedTuple):
    source: str
    verdict: str
    detail: str | None = None
    attempt: int | None = None  # by default, the latest
    asked_at: float | None = None


def keep(
    tx: Transaction, operation: OperationRow, evidence: Evidence, settled: str | None = None, contradicts: bool = False
) -> None:
    tx.execute(
        """INSERT INTO evidence (operation, attempt, at, asked_at, source, verdict, detail, settled, contradicts)
        VALUES (:operation, :attempt, :now, :asked_at, :source, :verdict, :detail, :settled, :contradicts)""",
        operation=operation.id,
        attempt=evidence.attempt or operation.attempt,
        now=tx.now,
        asked_at=evidence.asked_at,
        source=evidence.source,
        verdict=evidence.verdict,
        detail=evidence.detail and storable(evidence.detail[:2000]),
        settled=settled,
        contradicts=int(contradicts),
    )


def was_ruled_out(tx: Transaction, operation: OperationRow, attempt: int) -> bool:
    """Whether that attempt was judged not to have happened."""
    return bool(
        tx.one(
            """SELECT 1 FROM evidence WHERE operation = :id AND attempt = :attempt
            AND settled IN ('not_applied', 'failed')""",
            id=operation.id,
            attempt=attempt,
        )
    )


def set_state(tx: Transaction, operation: OperationRow, state: str, evidence: Evidence | None = None) -> None:
    tx.execute("UPDATE operations SET state = :state WHERE id = :id", id=operation.id, state=state)
    if evidence is not None:
        keep(tx, operation, evidence, state)


def confirm(
    tx: Transaction, run: RunRow, task: Task, operation: OperationRow, result: str | None, evidence: Evidence
) -> None:
    """It happened. With no result to store, the run waits for a person to give one."""
    set_state(tx, operation, "confirmed", evidence)
    if result is not None:
        outcomes.settle(tx, run, task, "succeeded", result)
    elif task.cancelled:
        outcomes.settle(tx, run, task, "cancelled")
    else:
        why = f"{runs.short_name(task.definition)} happened, but has no result to store"
        tasks.block(tx, run, task._replace(kind="step"), "missing_result", why)


def rule_out(tx: Transaction, run: RunRow, task: Task, operation: OperationRow, evidence: Evidence) -> None:
    """It did not happen: the one state from which an effect that is not idempotent is tried again."""
    set_state(tx, operation, "not_applied", evidence)
    tx.execute("UPDATE operations SET doubtful = 0 WHERE id = :id", id=operation.id)
    go_again(tx, run, task, operation)


def go_again(tx: Transaction, run: RunRow, task: Task, operation: OperationRow) -> None:
    """An interrupted effect starts again; one that raised goes by its retries."""
    if operation.error is not None:
        outcomes.retry_or_fail(tx, run, task, operation.error, operation.retry_in)
    elif task.cancelled:
        outcomes.settle(tx, run, task, "cancelled")
    elif task.interruptions >= tasks.CRASH_LOOP:
        tasks.block_crash_loop(tx, run, task._replace(kind="step"))
    else:
        tasks.put_back(tx, run, task._replace(kind="step"), cause="interrupted" if run.held else None)


def leave_in_doubt(
    tx: Transaction, operation: OperationRow, powerless: bool, error: str | None = None, retry_in: float | None = None
) -> None:
    """Notes that the latest attempt ended with no word on whether it happened."""
    tx.execute(
        """UPDATE operations SET ending = :ending, powerless_at = NULL, error = :error, retry_in = :retry_in,
            doubtful = 1
        WHERE id = :id""",
        id=operation.id,
        ending="interrupted" if error is None else "raised",
        error=error,
        retry_in=retry_in,
    )
    if powerless:
        start_settling(tx, operation)


def start_settling(tx: Transaction, operation: OperationRow, already: float = 0.0) -> None:
    """Starts the settle time on this process's steady clock, less the seconds that are `already` known to be over."""
    tx.execute(
        "UPDATE operations SET powerless_at = :at, powerless_clock = :clock, powerless_steady = :steady WHERE id = :id",
        id=operation.id,
        at=tx.now - already,
        clock=clock.name(),
        steady=tx.steady - already,
    )


class Settling(NamedTuple):
    seconds: float  # at least this much of the settle time is over
    is_measurable: bool  # a later look will see more of it, since its clock is this process's or a live worker's


def settling(tx: Transaction, operation: OperationRow) -> Settling:
    """Another host's steady clock is read from the heartbeats of its workers."""
    if operation.powerless_at is None or operation.powerless_steady is None:
        return Settling(0.0, False)
    if operation.powerless_clock == clock.name():
        return Settling(tx.steady - operation.powerless_steady, True)
    ((reading, alive),) = tx.all(
        """SELECT MAX(heartbeat_steady), MAX(CASE WHEN state = 'alive' AND heartbeat_at + lease > :now THEN 1 END)
        FROM generations WHERE ended_at IS NULL AND clock = :clock""",
        clock=operation.powerless_clock,
        now=tx.now,
    )
    return Settling(0.0 if reading is None else max(reading - operation.powerless_steady, 0.0), bool(alive))


def lose_power(tx: Transaction, operation: OperationRow) -> None:
    """The executor can no longer act: the settle time starts, and the question is worth asking again."""
    start_settling(tx, operation)
    tx.ready += tx.execute(
        f"""UPDATE tasks SET state = {tasks.READY}, due = NULL
        WHERE run = :run AND position = :position AND kind = 'reconcile' AND state = 'delayed'""",
        run=operation.run,
        position=operation.position,
    )
