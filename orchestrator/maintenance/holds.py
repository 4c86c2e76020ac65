"""Holds a ledger's unfinished runs after a backup or a copy, so that no run goes on in two places."""

from __future__ import annotations

from orchestrator.ledger import holds, runs
from orchestrator.ledger.states import HoldReason
from orchestrator.storage.database import Transaction


def hold_unfinished(tx: Transaction, because: str) -> int:
    """Holds every unfinished run until `resume`, and returns how many there are."""
    runs.clear_weak_holds(tx)
    for root in tx.column("SELECT DISTINCT COALESCE(root, n) FROM runs WHERE state = 'open'"):
        holds.hold(tx, runs.lock(tx, root), HoldReason.BACKUP, because)
    return int(tx.value("SELECT COUNT(*) FROM runs WHERE state = 'open'"))
