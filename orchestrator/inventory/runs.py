"""What inventories need to know of the runs that work their scans."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

from orchestrator.errors import Refused, RunNotFound
from orchestrator.ledger import Ledger, Transaction, runs
from orchestrator.ledger.records import RunStatus
from orchestrator.ledger.standing import Standing

if TYPE_CHECKING:
    from orchestrator import App


def standing(tx: Transaction, ledger: Ledger, run: str) -> RunStatus | None:
    """None if the run was pruned."""
    try:
        return Standing(tx, ledger, whole=False).of(runs.find(tx, run).n)
    except RunNotFound:
        return None


def is_running(tx: Transaction, ledger: Ledger, run: str) -> bool:
    status = standing(tx, ledger, run)
    return status is not None and status.state == "running"


def can_be_taken_up(status: RunStatus | None) -> bool:
    """A scan inside someone's workflow is theirs to resume. Its checkpoints serve any run, though."""
    return status is not None and status.parent is None and status.ended_at is None and status.state != "cancelling"


def give_up(app: App, run: str) -> None:
    """Ends a run whose scan is gone. One inside a workflow is left to fail there, where that can be handled."""
    with contextlib.suppress(Refused, RunNotFound):
        found = app.get_run(run)
        if found.status().parent is None:
            found.cancel(force=True)
