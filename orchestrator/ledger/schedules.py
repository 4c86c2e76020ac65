"""How far each schedule has been served, so that a due time makes one run however many workers see it."""

from __future__ import annotations

from orchestrator.ledger import submission
from orchestrator.ledger.database import Transaction


def served_until(tx: Transaction, schedule: str) -> float:
    """A schedule that is new to the ledger starts now: it owes nothing for the past."""
    tx.run("INSERT INTO schedules VALUES (:id, :now) ON CONFLICT DO NOTHING", id=schedule, now=tx.now)
    return float(tx.value("SELECT fired_for FROM schedules WHERE id = :id", id=schedule))


def fire(tx: Transaction, schedule: str, due: float, new: submission.Submission) -> str | None:
    """The id of the run for this due time, unless another worker has made it."""
    if not tx.run("UPDATE schedules SET fired_for = :due WHERE id = :id AND fired_for < :due", id=schedule, due=due):
        return None
    return submission.create(tx, new).id
