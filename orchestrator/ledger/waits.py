"""Sleeps and signals. A waiting run has one row in the queue: its mark to advance, delayed until the next is due."""

from __future__ import annotations

from orchestrator.errors import Refused
from orchestrator.ledger import large_values, outcomes, queue, runs
from orchestrator.ledger.database import Transaction, storable
from orchestrator.ledger.history import Decision


def send(tx: Transaction, n: int, name: str, value: str, key: str | None) -> None:
    run = runs.lock(tx, n)
    if key is not None and tx.one("SELECT 1 FROM signals WHERE run = :run AND key = :key", run=n, key=key):
        return
    if run.state != "open":
        raise Refused(f"{run.id} has ended ({run.state}), so it takes no signal", "Start a new run.", code="run_ended")
    if run.kind != "workflow":
        raise Refused(f"{run.id} is a job of one step, so it takes no signal", "Send it to a workflow's run.")
    tx.run(
        """INSERT INTO signals (run, number, name, key, state, sent_at, value)
        VALUES (:run, :number, :name, :key, 'pending', :now, :value)""",
        run=n,
        number=runs.next_order(tx, n),
        name=name,
        key=key,
        now=tx.now,
        value=large_values.store(tx, n, value),
    )
    queue.mark_advance(tx, run)


def pending(tx: Transaction, run: int, name: str, limit: int) -> list[tuple[int, str]]:
    rows = tx.all(
        """SELECT number, value FROM signals WHERE run = :run AND name = :name AND state = 'pending'
        ORDER BY number LIMIT :limit""",
        run=run,
        name=name,
        limit=limit,
    )
    return [(number, large_values.whole(tx, value)) for number, value in rows]


def add(tx: Transaction, run: int, position: int, signal: str | None, seconds: float | None) -> None:
    tx.run(
        "INSERT INTO waits (run, position, signal, due) VALUES (:run, :position, :signal, :due)",
        run=run,
        position=position,
        signal=signal,
        due=None if seconds is None else tx.now + seconds,
    )


def settle(tx: Transaction, run: int, decision: Decision) -> tuple[bool, float | None, str]:
    """Ends the waits that are over, in the order of their times, even if no worker was there to see it.

    Returns whether to advance again at once, and otherwise when the next wait is due and its cause.
    """
    listening = decision.listening or {}
    rows = tx.all("SELECT position, signal, due FROM waits WHERE run = :run", run=run)
    waits = {at: (signal, due) for at, signal, due in rows if signal is None or at in listening}
    over: list[tuple[float, int, str, str]] = []
    for number, why in decision.set_aside:
        _close_signal(tx, run, number, "set_aside", storable(why))
    for position, number, value in decision.deliveries:
        sent_at = tx.value("SELECT sent_at FROM signals WHERE run = :run AND number = :number", run=run, number=number)
        if position in waits and sent_at <= (waits[position][1] or sent_at):
            del waits[position]
            _close_signal(tx, run, number, "delivered", None)
            over.append((sent_at, position, "succeeded", value))
    for position, (signal, due) in list(waits.items()):
        if due is None or due > tx.now or (signal is not None and _came_in_time(tx, run, signal, due)):
            continue
        del waits[position]
        if signal is None:
            over.append((due, position, "succeeded", "null"))
        else:
            over.append(
                (due, position, "failed", outcomes.failure("TimeoutError", f"no signal {signal!r} came in time"))
            )
    for _, position, state, outcome in sorted(over):
        tx.run("DELETE FROM waits WHERE run = :run AND position = :position", run=run, position=position)
        outcomes.write(tx, run, position, runs.next_order(tx, run), state, outcome)
    next_due = min((due for _, due in waits.values() if due is not None), default=None)
    cause = "sleep" if any(signal is None for signal, _ in waits.values()) else "timeout"
    return bool(over or decision.set_aside), next_due, cause


def _close_signal(tx: Transaction, run: int, number: int, state: str, detail: str | None) -> None:
    tx.run(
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
