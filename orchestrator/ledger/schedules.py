"""The due times that each schedule has served, so that each makes one run however many workers see it.

The recent ones are all kept. The latest alone would stall the schedule after the clock had been wrongly ahead.
"""

from __future__ import annotations

from orchestrator.ledger import submission
from orchestrator.storage.database import Transaction

_KEPT = 1500  # more than a day of a schedule that is due every minute


def served_until(tx: Transaction, schedule: str, now: float) -> float:
    """The latest time served that is not in the future. A new schedule begins now: it owes nothing for the past."""
    # This also locks the schedule's row, so that workers take turns.
    tx.execute(
        """INSERT INTO schedules (id, fired_for) VALUES (:id, :now)
        ON CONFLICT (id) DO UPDATE SET fired_for = :now WHERE schedules.fired_for > :now""",
        id=schedule,
        now=now,
    )
    times = tx.all(
        """SELECT fired_for FROM schedules WHERE id = :id
        UNION ALL SELECT MAX(due) FROM schedule_firings WHERE schedule = :id AND due <= :now""",
        id=schedule,
        now=now,
    )
    return float(max(time for (time,) in times if time is not None))


def fire(tx: Transaction, schedule: str, due: float, new: submission.Submission) -> str | None:
    """The id of the run for this due time, unless another worker has made it, or one for a later time."""
    if served_until(tx, schedule, max(tx.now, due)) >= due:
        return None
    tx.execute("INSERT INTO schedule_firings (schedule, due) VALUES (:id, :due)", id=schedule, due=due)
    tx.execute(
        f"""DELETE FROM schedule_firings WHERE schedule = :id AND due <= (
            SELECT due FROM schedule_firings WHERE schedule = :id AND due < :due
            ORDER BY due DESC LIMIT 1 OFFSET {_KEPT})""",
        id=schedule,
        due=due,
    )
    return submission.create(tx, new).id
