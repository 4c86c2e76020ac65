"""What inventories need to know about the runs that own their scans."""

from __future__ import annotations

import contextlib

from orchestrator import App
from orchestrator.errors import Refused, RunNotFound
from orchestrator.extension import Ledger, ReportedState, Transaction, run_status


def is_running(tx: Transaction, ledger: Ledger, run: str) -> bool:
    status = run_status(tx, ledger, run)
    return status is not None and status.state == ReportedState.RUNNING


def require_not_running(tx: Transaction, ledger: Ledger, run: str, scanned: str) -> None:
    if is_running(tx, ledger, run):
        raise Refused(f"a scan of {scanned} is under way", f"Let it end, or stop it: orchestrator cancel {run}")


def can_be_resumed(tx: Transaction, ledger: Ledger, run: str) -> bool:
    """Returns whether a command may resume the run. A child run is left to the workflow that started it."""
    status = run_status(tx, ledger, run)
    return bool(status and not status.parent and not status.ended_at and status.state != ReportedState.CANCELLING)


def cancel_unless_child(app: App, run: str) -> None:
    """Cancels a run whose scan is gone. A child run is left to fail, so that its parent can handle the failure."""
    with contextlib.suppress(Refused, RunNotFound):
        found = app.get_run(run)
        if found.status().parent is None:
            found.cancel(force=True)
