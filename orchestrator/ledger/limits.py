"""The concurrency and rate limits of a step. They hold across all workers, because they are checked in the claim."""

from __future__ import annotations

from collections.abc import Callable

from orchestrator.ledger.policies import ClaimPolicy
from orchestrator.storage.database import Transaction

Alarm = Callable[[float], None]  # is told in how many seconds a limit may allow the next start

RETRY_LOCK = 0.002


def reserve_room(tx: Transaction, definition: str, policy: ClaimPolicy, alarm: Alarm) -> bool:
    """Returns whether the limits allow a start. If so, no other transaction starts one until this one ends."""
    if not policy.has_limits:
        return True
    # This transaction may already hold the lock of a run or of another limit, so waiting here could deadlock.
    if not tx.try_lock(f"limits {definition}"):
        alarm(RETRY_LOCK)
        return False
    return has_room(tx, definition, policy, alarm, may_write=True)


def running(tx: Transaction, definition: str) -> int:
    sql = "SELECT COUNT(*) FROM tasks WHERE state = 'claimed' AND kind = 'step' AND definition = :name"
    return int(tx.value(sql, name=definition))


def has_room(tx: Transaction, definition: str, policy: ClaimPolicy, alarm: Alarm, may_write: bool = False) -> bool:
    if policy.concurrency is not None and running(tx, definition) >= policy.concurrency:
        return False
    if policy.rate is not None and (wait := wait_for_rate(tx, definition, *policy.rate, may_write=may_write)):
        alarm(wait)
        return False
    return True


def wait_for_rate(tx: Transaction, definition: str, count: int, period: float, may_write: bool) -> float:
    """Returns the seconds until the rate of a step, or of the limit group with this id, allows a start."""
    oldest = tx.value(
        """SELECT at FROM starts WHERE definition = :name
        AND number = (SELECT MAX(number) FROM starts WHERE definition = :name) - :count + 1""",
        name=definition,
        count=count,
    )
    if oldest is not None and oldest > tx.now + 1:  # the wall clock has gone back, so those starts count from now
        if not may_write:
            return 0.0
        oldest = tx.now
        tx.execute("UPDATE starts SET at = :now WHERE definition = :name AND at > :now", name=definition, now=tx.now)
    return 0.0 if oldest is None else max(float(oldest) + period - tx.now, 0.0)


def count_start(tx: Transaction, definition: str, kept: int) -> None:
    """Records a start for the rate limit, which needs only the last `kept` of them."""
    number = tx.value(
        """INSERT INTO starts (definition, number, at) SELECT :name, COALESCE(MAX(number), 0) + 1, :now
        FROM starts WHERE definition = :name RETURNING number""",
        name=definition,
        now=tx.now,
    )
    tx.execute("DELETE FROM starts WHERE definition = :name AND number <= :n", name=definition, n=number - kept)
