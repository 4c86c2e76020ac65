"""When there is next something to do, for tests that skip the time in between."""

from __future__ import annotations

from collections.abc import Mapping

from orchestrator.ledger.tasks import ClaimPolicy
from orchestrator.storage.database import Transaction


def next_work(tx: Transaction, terms: Mapping[str, ClaimPolicy]) -> float | None:
    """Now or earlier if one of these definitions is at work. Asking again about a doubt, which may never end, counts
    only once it is due."""
    times = []
    for state, kind, definition, due in tx.all(
        """SELECT state, kind, definition, MIN(due) FROM tasks
        WHERE state IN ('claimed', 'ready', 'suspect') AND COALESCE(cause, '') <> 'newer_code'
        OR state = 'delayed' AND (cause <> 'recheck' OR due <= :now) GROUP BY state, kind, definition""",
        now=tx.now,
    ):
        if definition not in terms:
            continue
        if state == "delayed":
            times.append(due)
        elif state != "claimed" and kind == "step" and (rate := terms[definition].rate) is not None:
            times.append(_rate_allows(tx, definition, *rate))
        else:
            times.append(tx.now)
    return min(times, default=None)


def _rate_allows(tx: Transaction, definition: str, count: int, period: float) -> float:
    oldest = tx.value(
        "SELECT at FROM starts WHERE definition = :definition ORDER BY number DESC LIMIT 1 OFFSET :skipped",
        definition=definition,
        skipped=count - 1,
    )
    return tx.now if oldest is None else float(oldest) + period
