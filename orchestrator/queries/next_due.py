"""Finds when the next task is due, for tests that skip the time until then."""

from collections.abc import Mapping

from orchestrator.ledger import admission, pauses, runs
from orchestrator.ledger.policies import ClaimPolicy
from orchestrator.ledger.states import TaskKind, TaskState
from orchestrator.storage.database import Transaction


def next_work(tx: Transaction, policies: Mapping[str, ClaimPolicy]) -> float | None:
    """Returns when a task of these definitions can next run, or a deadline passes. If one is running, that is now.

    A repeated question about an uncertain operation counts only once it is due, because those may never end.
    """
    times = [each for each in (runs.next_deadline(tx), admission.next_due_of(tx, policies)) if each is not None]
    paused = pauses.among(tx, policies)
    for state, kind, definition, due in tx.all(
        """SELECT state, kind, definition, MIN(due) FROM tasks
        WHERE state IN ('claimed', 'ready', 'suspect') AND COALESCE(cause, '') <> 'newer_code'
        OR state = 'delayed' AND (cause NOT IN ('recheck', 'process') OR due <= :now)
        GROUP BY state, kind, definition""",
        now=tx.now,
    ):
        if definition not in policies:
            continue
        if definition in paused and kind == TaskKind.STEP and state in (TaskState.READY, TaskState.SUSPECT):
            continue
        if state == TaskState.DELAYED:
            times.append(due)
        elif state != TaskState.CLAIMED and kind == TaskKind.STEP and (rate := policies[definition].rate):
            times.append(_rate_allows(tx, definition, *rate))
        else:
            times.append(tx.now)
    return min(times, default=None)


def _rate_allows(tx: Transaction, definition: str, count: int, period: float) -> float:
    sql = "SELECT at FROM starts WHERE definition = :definition ORDER BY number DESC LIMIT 1 OFFSET :skipped"
    oldest = tx.value(sql, definition=definition, skipped=count - 1)
    return tx.now if oldest is None else float(oldest) + period
