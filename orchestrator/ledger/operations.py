"""The one writer of `operations` and their `evidence`. The caller has locked the run.

An operation is one call of an effect. Its executor is the thread or process that runs its latest attempt.
"""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from orchestrator import system
from orchestrator.errors import NotFound
from orchestrator.ledger import clock, events, ids, runs, steps, tasks
from orchestrator.ledger.policies import ClaimPolicy
from orchestrator.ledger.states import EvidenceSource, Observation, OperationState
from orchestrator.ledger.tasks import Claim
from orchestrator.storage.database import Transaction, storable


class OperationRow(NamedTuple):
    id: str
    run: int
    position: int
    key: str
    state: OperationState
    attempt: int
    generation: int
    ending: str | None  # "interrupted" or "raised", if the latest attempt ended without a known outcome
    powerless_at: float | None  # when its executor could no longer act; the settle time counts from here
    error: str | None
    retry_in: float | None
    idempotent: bool
    needs_result: bool
    settle: float
    doubtful: bool  # whether some attempt may have happened, and has not been ruled out
    asks: int
    powerless_clock: str | None  # the steady clock that the next field was read from
    powerless_steady: float | None  # at `powerless_at`, or while that is None, when its executor fell silent

    @property
    def is_open(self) -> bool:
        return self.state in (OperationState.PREPARED, OperationState.UNCERTAIN)


class Evidence(NamedTuple):
    source: EvidenceSource
    verdict: Observation
    detail: str | None = None
    attempt: int | None = None  # by default, the latest
    asked_at: float | None = None
    user: str | None = None


class Summary(NamedTuple):
    ruled_out: int  # the latest attempt that is known to have failed or not to have happened, or 0
    cancelled: bool


class SettleTime(NamedTuple):
    elapsed: float  # at least this many seconds of it are over
    is_measurable: bool  # whether a later look will see more: its clock is this process's, or a live worker's


IS_OPEN = "(state = 'prepared' OR state = 'uncertain')"
_SELECT = f"SELECT {', '.join(OperationRow._fields)} FROM operations"


def at(tx: Transaction, run: int, position: int) -> OperationRow | None:
    return tx.row(OperationRow, _SELECT + " WHERE run = :run AND position = :position", run=run, position=position)


def find(tx: Transaction, prefix: str) -> OperationRow:
    operation = tx.row(OperationRow, _SELECT + " WHERE id = :id", id=ids.complete(tx, "operations", "op", prefix))
    if operation is None:
        raise NotFound(
            f"there is no operation {prefix}", "`orchestrator operations` lists them.", code="operation_not_found"
        )
    return operation


def all_open(tx: Transaction, of_runs: list[int] | None = None) -> list[OperationRow]:
    """Returns the open operations of every run, or of these runs and their descendants."""
    if of_runs is None:
        return tx.rows(OperationRow, f"{_SELECT} WHERE {IS_OPEN}")
    # An open operation always has a task, and a run has far fewer tasks than operations.
    rows = tx.rows(
        OperationRow,
        f"""{_SELECT} WHERE (run, position) IN (
            SELECT run, position FROM tasks WHERE run IN (SELECT value FROM NUMBERS(:runs) AS r))
        ORDER BY run, position""",
        runs=json.dumps([run.n for n in of_runs for run in runs.subtree(tx, n)]),
    )
    return [operation for operation in rows if operation.is_open]


def still_executable_by(tx: Transaction, generation: int) -> list[OperationRow]:
    sql = f"{_SELECT} WHERE generation = :generation AND {IS_OPEN} AND powerless_at IS NULL"
    return tx.rows(OperationRow, sql, generation=generation)


def resolve_commands(id: str, attempt: int, lacks_only_result: bool = False) -> list[str]:
    """Each command names the attempt, so that a verdict on this one is never applied to a later one."""
    verdicts = ["--applied --result JSON"] if lacks_only_result else ["--applied [--result JSON]", "--not-applied"]
    return [f"orchestrator resolve {id} {verdict} --attempt {attempt}" for verdict in verdicts]


def awaits_answer(tx: Transaction, id: str) -> bool:
    """Returns whether it is in doubt, and not merely under way."""
    return tx.exists(
        """SELECT 1 FROM operations o JOIN tasks t ON t.run = o.run AND t.position = o.position
        WHERE o.id = :id AND t.kind = 'reconcile'""",
        id=id,
    )


def definition_of(tx: Transaction, prefix: str) -> str:
    operation = find(tx, prefix)
    return steps.at(tx, operation.run, operation.position).definition


def summary(tx: Transaction, run: int, position: int) -> Summary:
    row = tx.one(
        """SELECT (SELECT MAX(attempt) FROM evidence WHERE operation = o.id AND settled IS NOT NULL),
            (SELECT cancelled FROM tasks t WHERE t.run = o.run AND t.position = o.position)
        FROM operations o WHERE o.run = :run AND o.position = :position""",
        run=run,
        position=position,
    )
    if row is None:
        raise NotFound("there is no such operation any more: its run was pruned", code="operation_not_found")
    return Summary(row[0] or 0, bool(row[1]))


def lock_path(home: Path, key: str) -> Path:
    """While any process holds this lock, the effect counts as able to act, even if its worker is gone."""
    return home / "locks" / f"operation-{key}"


def has_live_process(home: Path, operation: OperationRow) -> bool:
    return system.is_locked(lock_path(home, operation.key)) is True


def was_ruled_out(tx: Transaction, operation: OperationRow, attempt: int) -> bool:
    sql = "SELECT 1 FROM evidence WHERE operation = :id AND attempt = :attempt AND settled IN ('not_applied', 'failed')"
    return tx.exists(sql, id=operation.id, attempt=attempt)


def was_confirmed_by_person(tx: Transaction, operation: OperationRow) -> bool:
    sql = "SELECT source FROM evidence WHERE operation = :id AND settled = 'confirmed' ORDER BY id DESC LIMIT 1"
    return bool(tx.value(sql, id=operation.id) == EvidenceSource.PERSON)


def settle_time(tx: Transaction, operation: OperationRow) -> SettleTime:
    if operation.powerless_at is None or operation.powerless_steady is None:
        return SettleTime(0.0, False)
    return _time_since_reading(tx, operation, operation.powerless_steady)


def time_of_silence(tx: Transaction, operation: OperationRow) -> SettleTime:
    """Returns how long its executor is known to have been silent, from what `count_silence` has stored."""
    if operation.powerless_at is not None or operation.powerless_steady is None:
        return SettleTime(0.0, False)
    return _time_since_reading(tx, operation, operation.powerless_steady)


def _time_since_reading(tx: Transaction, operation: OperationRow, since: float) -> SettleTime:
    if operation.powerless_clock == clock.name():
        return SettleTime(tx.steady - since, True)
    # Another host's steady clock can be read only from the heartbeats of its workers.
    ((reading, alive),) = tx.all(
        """SELECT MAX(heartbeat_steady), MAX(CASE WHEN state = 'alive' AND heartbeat_at + lease > :now THEN 1 END)
        FROM generations WHERE ended_at IS NULL AND clock = :clock""",
        clock=operation.powerless_clock,
        now=tx.now,
    )
    return SettleTime(0.0 if reading is None else max(reading - since, 0.0), bool(alive))


def _set(tx: Transaction, operation: OperationRow, assignments: str, /, **params: Any) -> None:
    tx.execute_deferred(f"UPDATE operations SET {assignments} WHERE id = :id", id=operation.id, **params)


def _move(tx: Transaction, operation: OperationRow, state: OperationState, evidence: Evidence | None = None) -> None:
    _set(tx, operation, "state = :state", state=state)
    tx.emit(events.OPERATION_CHANGED, operation.run, (operation.position, state))
    if evidence is not None:
        add_evidence(tx, operation, evidence, led_to=state)


def prepare(tx: Transaction, claim: Claim, policy: ClaimPolicy) -> None:
    """Records the intent and sets `claim.key`. This commits with the attempt's start, before the effect can run."""
    claim.key = tx.value(
        """INSERT INTO operations (id, run, position, key, state, attempt, generation, idempotent, settle,
            needs_result, created_at)
        VALUES (:id, :run, :position, :key, 'prepared', :attempt, :generation, :idempotent, :settle,
            :needs_result, :now)
        ON CONFLICT (run, position) DO UPDATE SET state = 'prepared', attempt = :attempt, generation = :generation,
            idempotent = :idempotent, settle = :settle, ending = NULL, powerless_at = NULL, error = NULL,
            powerless_clock = NULL, powerless_steady = NULL, retry_in = NULL, asks = 0
        RETURNING key""",
        id=ids.random_id("op"),
        run=claim.run,
        position=claim.position,
        key=os.urandom(16).hex(),
        attempt=claim.attempt,
        generation=claim.generation,
        idempotent=int(policy.idempotent),
        settle=policy.settle,
        needs_result=int(policy.needs_result),
        now=tx.now,
    )
    tx.emit(events.OPERATION_CHANGED, claim.run, (claim.position, OperationState.PREPARED))


def confirm(tx: Transaction, operation: OperationRow, evidence: Evidence) -> None:
    _move(tx, operation, OperationState.CONFIRMED, evidence)


def confirm_claimed(tx: Transaction, claim: Claim) -> None:
    """Does what `confirm` does for an effect that returned, without a read. The caller has checked the claim."""
    where = "WHERE run = :run AND position = :position"
    call = {"run": claim.run, "position": claim.position}
    tx.execute_deferred(f"UPDATE operations SET state = 'confirmed' {where}", **call)
    tx.execute_deferred(
        f"""INSERT INTO evidence (operation, attempt, at, source, verdict, settled, contradicts)
        SELECT id, attempt, :now, 'effect', 'returned', 'confirmed', 0 FROM operations {where}""",
        now=tx.now,
        **call,
    )
    tx.emit(events.OPERATION_CHANGED, claim.run, (claim.position, OperationState.CONFIRMED))


def fail(tx: Transaction, operation: OperationRow, evidence: Evidence) -> None:
    _move(tx, operation, OperationState.FAILED, evidence)


def rule_out(tx: Transaction, operation: OperationRow, evidence: Evidence) -> None:
    """Records that no attempt happened. Only then is an effect that is not idempotent tried again."""
    _move(tx, operation, OperationState.NOT_APPLIED, evidence)
    _set(tx, operation, "doubtful = 0")


def declare_uncertain(tx: Transaction, operation: OperationRow, *, count_ask: bool = False) -> None:
    _move(tx, operation, OperationState.UNCERTAIN)
    if count_ask:
        _set(tx, operation, "asks = asks + 1")


def allow_repeat(tx: Transaction, operation: OperationRow) -> None:
    """Lets an effect be tried again with no answer, because it is idempotent or a person has resumed it."""
    _move(tx, operation, OperationState.PREPARED)


def leave_in_doubt(
    tx: Transaction, operation: OperationRow, *, may_act: bool, error: str | None = None, retry_in: float | None = None
) -> None:
    """Notes that the latest attempt ended without saying whether it happened. `may_act` is about its executor."""
    _set(
        tx,
        operation,
        "ending = :ending, powerless_at = NULL, error = :error, retry_in = :retry_in, doubtful = 1",
        ending="interrupted" if error is None else "raised",
        error=error,
        retry_in=retry_in,
    )
    if not may_act:
        start_settle_time(tx, operation)


def start_settle_time(tx: Transaction, operation: OperationRow, elapsed: float = 0.0) -> None:
    """Starts it on this process's steady clock. `elapsed` seconds of it are known to be over already."""
    assignments = "powerless_at = :at, powerless_clock = :clock, powerless_steady = :steady"
    _set(tx, operation, assignments, at=tx.now - elapsed, clock=clock.name(), steady=tx.steady - elapsed)


def count_silence(tx: Transaction, operation: OperationRow, elapsed: float) -> None:
    """Goes on counting its executor's silence on this process's steady clock. The executor may still act."""
    assignments = "powerless_clock = :clock, powerless_steady = :steady"
    _set(tx, operation, assignments, clock=clock.name(), steady=tx.steady - elapsed)


def note_executor_ended(tx: Transaction, operation: OperationRow) -> None:
    """The executor can no longer act, so the settle time starts and the reconciler is asked again."""
    start_settle_time(tx, operation)
    tasks.promote_reconciliation(tx, operation.run, operation.position)


def add_evidence(
    tx: Transaction,
    operation: OperationRow,
    evidence: Evidence,
    led_to: OperationState | None = None,
    contradicts: bool = False,
) -> None:
    tx.execute_deferred(
        """INSERT INTO evidence
            (operation, attempt, at, asked_at, source, verdict, detail, settled, contradicts, user_name)
        VALUES (:operation, :attempt, :now, :asked_at, :source, :verdict, :detail, :led_to, :contradicts, :user)""",
        operation=operation.id,
        attempt=evidence.attempt or operation.attempt,
        now=tx.now,
        asked_at=evidence.asked_at,
        source=evidence.source,
        verdict=evidence.verdict,
        detail=evidence.detail and storable(evidence.detail[:2000]),
        led_to=led_to,
        contradicts=int(contradicts),
        user=evidence.user and storable(evidence.user),
    )


def delete_all(tx: Transaction, run: int) -> None:
    """Deletes the run's operations, none of which is open, with their evidence."""
    tx.execute("DELETE FROM evidence WHERE operation IN (SELECT id FROM operations WHERE run = :run)", run=run)
    tx.execute("DELETE FROM operations WHERE run = :run", run=run)
