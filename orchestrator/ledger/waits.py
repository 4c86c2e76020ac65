"""Sleeps and signals. A waiting run has one row in the queue: its mark to advance, delayed until the next is due."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from orchestrator.errors import Refused
from orchestrator.ledger import large_values, outcomes, runs, tasks
from orchestrator.ledger.history import Decision, NewCall
from orchestrator.storage.database import Transaction, storable

_FEW_NAMES = 8
_PENDING = "FROM signals WHERE run = :run AND state = 'pending'"
# One step through the index for each name, however many signals have it.
_PENDING_NAMES = f"""
    WITH RECURSIVE names(found) AS (
        SELECT MIN(name) {_PENDING}
        UNION ALL SELECT (SELECT MIN(name) {_PENDING} AND name > found) FROM names WHERE found IS NOT NULL
    ) SELECT found FROM names"""


class Signal(NamedTuple):
    number: int
    sent_at: float
    value: str


def send(tx: Transaction, n: int, name: str, value: str, key: str | None) -> bool:
    """False for a duplicate. A signal that was set aside was never delivered, so its key is free again."""
    run = runs.lock(tx, n)
    used = "SELECT 1 FROM signals WHERE run = :run AND key = :key AND state <> 'set_aside'"
    if key is not None and tx.one(used, run=n, key=key):
        return False
    if run.state != "open":
        raise Refused(f"{run.id} has ended ({run.state}), so it takes no signal", "Start a new run.", code="run_ended")
    if run.kind != "workflow":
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
    tasks.mark_advance(tx, run)
    return True


def pending(
    tx: Transaction, run: int, listening: Mapping[str, Collection[int]]
) -> tuple[dict[str, list[Signal]], dict[int, float]]:
    """The first signals of each name, as many as it has waits; and by position, when each wait that is over was due."""
    names = list(listening) if len(listening) <= _FEW_NAMES else [name for (name,) in tx.all(_PENDING_NAMES, run=run)]
    sql = f"SELECT number, sent_at, value {_PENDING} AND name = :name ORDER BY number LIMIT :limit"
    found = {
        name: [Signal(number, sent_at, large_values.whole(tx, value)) for number, sent_at, value in rows]
        for name in names
        if name in listening and (rows := tx.all(sql, run=run, name=name, limit=len(listening[name])))
    }
    return found, {position: due for position, _, due in (_due(tx, run) if found else ())}


def _due(tx: Transaction, run: int) -> list[tuple[int, str | None, float]]:
    return tx.all("SELECT position, signal, due FROM waits WHERE run = :run AND due <= :now", run=run, now=tx.now)


def add(tx: Transaction, run: int, calls: Sequence[NewCall]) -> None:
    rows = [
        (run, call.position, call.options.get("signal"), None if seconds is None else tx.now + seconds)
        for call in calls
        for seconds in [call.options["seconds"]]
    ]
    tx.execute_many("INSERT INTO waits (run, position, signal, due) VALUES (?, ?, ?, ?)", rows)


def settle(tx: Transaction, run: int, decision: Decision) -> tuple[bool, float | None, str]:
    """Ends the waits that are over, in the order of their times, even if no worker was there to see it.

    Returns whether to advance again at once, and otherwise when the next wait is due and its cause.
    """
    over: dict[int, tuple[float, str, str]] = {}
    for number, why in decision.set_aside:
        _close_signal(tx, run, number, "set_aside", storable(why))
    for position, number, value in decision.deliveries:
        sent_at = tx.value(
            """SELECT s.sent_at FROM signals s JOIN waits w ON w.run = s.run AND w.position = :position
            WHERE s.run = :run AND s.number = :number AND s.sent_at <= COALESCE(w.due, s.sent_at)""",
            run=run,
            position=position,
            number=number,
        )
        if sent_at is not None:
            _close_signal(tx, run, number, "delivered", None)
            over[position] = (sent_at, "succeeded", value)
    for position, signal, due in _due(tx, run):
        if signal is None:
            over[position] = (due, "succeeded", "null")
        elif position not in over and position not in decision.unheard and not _came_in_time(tx, run, signal, due):
            over[position] = (due, "failed", outcomes.failure("TimeoutError", f"no signal {signal!r} came in time"))
    for position, (_, state, outcome) in sorted(over.items(), key=lambda item: (item[1][0], item[0])):
        tx.execute("DELETE FROM waits WHERE run = :run AND position = :position", run=run, position=position)
        outcomes.write(tx, run, position, runs.next_order(tx, run), state, outcome)
    soonest = tx.all(
        "SELECT position, due FROM waits WHERE run = :run AND due IS NOT NULL ORDER BY due LIMIT :limit",
        run=run,
        limit=len(decision.unheard) + 1,
    )
    next_due = next((due for position, due in soonest if position not in decision.unheard), None)
    return bool(over or decision.set_aside), next_due, "sleep" if decision.has_sleeps else "timeout"


def _close_signal(tx: Transaction, run: int, number: int, state: str, detail: str | None) -> None:
    tx.execute(
        "UPDATE signals SET state = :state, detail = :detail WHERE run = :run AND number = :number",
        run=run,
        number=number,
        state=state,
        detail=detail,
    )


def _came_in_time(tx: Transaction, run: int, name: str, due: float) -> bool:
    return bool(
        tx.one(
            "SELECT 1 FROM signals WHERE run = :run AND name = :name AND state = 'pending' AND sent_at <= :due LIMIT 1",
            run=run,
            name=name,
            due=due,
        )
    )
