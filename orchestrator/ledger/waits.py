"""Sleeps and signals. A waiting run has only its advance task in the queue, delayed until the next wait is due."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from orchestrator.errors import Refused
from orchestrator.ledger import large_values, outcomes, runs, steps, tasks
from orchestrator.ledger.history import Decision, NewCall
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.states import JobKind, RunState, SignalState, StepState, TaskCause
from orchestrator.storage.database import Transaction, storable

_FEW_NAMES = 8
_PENDING = "FROM signals WHERE run = :run AND state = 'pending'"
# This takes one step through the index for each name, however many signals have that name.
_PENDING_NAMES = f"""
    WITH RECURSIVE names(found) AS (
        SELECT MIN(name) {_PENDING}
        UNION ALL SELECT (SELECT MIN(name) {_PENDING} AND name > found) FROM names WHERE found IS NOT NULL
    ) SELECT found FROM names"""


class Signal(NamedTuple):
    number: int
    sent_at: float
    value: str


class NextAdvance(NamedTuple):
    """When a run's waits call for it to be advanced again."""

    at_once: bool
    due: float | None
    cause: TaskCause


def send(tx: Transaction, n: int, name: str, value: str, key: str | None) -> bool:
    """Returns False for a duplicate. A signal that was set aside was never delivered, so its key is free again."""
    run = runs.lock(tx, n)
    used = "SELECT 1 FROM signals WHERE run = :run AND key = :key AND state <> 'set_aside'"
    if key is not None and tx.exists(used, run=n, key=key):
        return False
    if run.state != RunState.OPEN:
        raise Refused(f"{run.id} has ended ({run.state}), so it takes no signal", "Start a new run.", code="run_ended")
    if run.kind != JobKind.WORKFLOW:
        raise Refused(f"{run.id} is a job of one step, so it takes no signal", "Send it to a workflow's run.")
    tx.execute(
        """INSERT INTO signals (run, number, name, key, state, sent_at, value)
        VALUES (:run, :number, :name, :key, 'pending', :now, :value)""",
        run=n,
        number=runs.next_order(tx, n),
        name=name,
        key=key,
        now=tx.now,
        value=large_values.store(tx, n, value),
    )
    tasks.queue_advance(tx, run)
    return True


def pending(
    tx: Transaction, run: int, listening: Mapping[str, Collection[int]]
) -> tuple[dict[str, list[Signal]], dict[int, float]]:
    """Returns as many signals of each name as it has waits, and by position the due time of each overdue wait."""
    names = list(listening) if len(listening) <= _FEW_NAMES else tx.column(_PENDING_NAMES, run=run)
    sql = f"SELECT number, sent_at, value {_PENDING} AND name = :name ORDER BY number LIMIT :limit"
    found = {
        name: [Signal(number, sent_at, large_values.whole(tx, value)) for number, sent_at, value in rows]
        for name in names
        if name in listening and (rows := tx.all(sql, run=run, name=name, limit=len(listening[name])))
    }
    return found, {position: due for position, _, due in (_overdue(tx, run) if found else ())}


def _overdue(tx: Transaction, run: int) -> list[tuple[int, str | None, float]]:
    return tx.all("SELECT position, signal, due FROM waits WHERE run = :run AND due <= :now", run=run, now=tx.now)


def add(tx: Transaction, run: int, calls: Sequence[NewCall]) -> None:
    rows = [
        (run, call.position, call.details.get("signal"), None if seconds is None else tx.now + seconds)
        for call in calls
        for seconds in [call.details["seconds"]]
    ]
    tx.execute_many("INSERT INTO waits (run, position, signal, due) VALUES (?, ?, ?, ?)", rows)


def end_finished(tx: Transaction, run: int, decision: Decision) -> NextAdvance:
    """Ends the waits that are over, in the order in which they ended, even if no worker was running at that time."""
    over: dict[int, tuple[float, StepState, str]] = {}
    for number, why in decision.set_aside:
        _set_signal_state(tx, run, number, SignalState.SET_ASIDE, storable(why))
    for position, number, value in decision.deliveries:
        sent_at = tx.value(
            """SELECT s.sent_at FROM signals s JOIN waits w ON w.run = s.run AND w.position = :position
            WHERE s.run = :run AND s.number = :number AND s.sent_at <= COALESCE(w.due, s.sent_at)""",
            run=run,
            position=position,
            number=number,
        )
        if sent_at is not None:
            _set_signal_state(tx, run, number, SignalState.DELIVERED)
            steps.set_taken_signal(tx, run, position, number)
            over[position] = (sent_at, StepState.SUCCEEDED, value)
    for position, signal, due in _overdue(tx, run):
        if signal is None:
            over[position] = (due, StepState.SUCCEEDED, "null")
        elif position not in over and position not in decision.unheard and not _came_in_time(tx, run, signal, due):
            error = outcomes.failure("TimeoutError", f"no signal {signal!r} came in time")
            over[position] = (due, StepState.FAILED, error)
    for position, (_, state, outcome) in sorted(over.items(), key=lambda item: (item[1][0], item[0])):
        remove(tx, run, position)
        steps.end(tx, run, position, runs.next_order(tx, run), state, outcome)
    soonest = tx.all(
        "SELECT position, due FROM waits WHERE run = :run AND due IS NOT NULL ORDER BY due LIMIT :limit",
        run=run,
        limit=len(decision.unheard) + 1,
    )
    next_due = next((due for position, due in soonest if position not in decision.unheard), None)
    cause = TaskCause.SLEEP if decision.has_sleeps else TaskCause.TIMEOUT
    return NextAdvance(bool(over or decision.set_aside), next_due, cause)


def remove(tx: Transaction, run: int, position: int) -> bool:
    """Returns whether the call was a wait that had not ended."""
    return bool(tx.execute("DELETE FROM waits WHERE run = :run AND position = :position", run=run, position=position))


def put_back(tx: Transaction, run: int, positions: Collection[int]) -> bool:
    """Makes the signals that these waits took pending again, each at most once. Returns whether there were any."""
    taken = tx.all(
        """SELECT position, taken_signal FROM steps
        WHERE run = :run AND position IN (SELECT value FROM NUMBERS(:positions) AS p) AND taken_signal IS NOT NULL""",
        run=run,
        positions=json.dumps(list(positions)),
    )
    for position, number in taken:
        steps.set_taken_signal(tx, run, position, None)
        _set_signal_state(tx, run, number, SignalState.PENDING)
    return bool(taken)


def cancel_all(tx: Transaction, run: RunRow) -> None:
    for position in sorted(tx.column("DELETE FROM waits WHERE run = :run RETURNING position", run=run.n)):
        outcomes.end_call(tx, run, position, StepState.CANCELLED)


def _set_signal_state(tx: Transaction, run: int, number: int, state: SignalState, detail: str | None = None) -> None:
    sql = "UPDATE signals SET state = :state, detail = :detail WHERE run = :run AND number = :number"
    tx.execute(sql, run=run, number=number, state=state, detail=detail)


def _came_in_time(tx: Transaction, run: int, name: str, due: float) -> bool:
    return tx.exists(f"SELECT 1 {_PENDING} AND name = :name AND sent_at <= :due LIMIT 1", run=run, name=name, due=due)
