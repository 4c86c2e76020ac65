"""What inventories need to know of the runs that work their scans."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

from orchestrator import RunStatus
from orchestrator.errors import Refused, RunNotFound
from orchestrator.extension import Ledger, Transaction, run_status

if TYPE_CHECKING:
    from orchestrator import App


def is_running(tx: Transaction, ledger: Ledger, run: str) -> bool:
    status = run_status(tx, ledger, run)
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
