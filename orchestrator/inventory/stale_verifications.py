"""Cancels interrupted verifications that are too old to continue, because the files may have changed since."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from orchestrator import App
from orchestrator.extension import ReportedState
from orchestrator.inventory.jobs import verify

_LONGEST_AGE = timedelta(days=7)


def cancel_stale(app: App, folder: str, inventory: str | None, any_age: bool) -> Iterator[str]:
    """Yields the id of each run that it has cancelled."""
    for run in (*app.runs(ReportedState.INTERRUPTED, verify.name), *app.runs(ReportedState.BLOCKED, verify.name)):
        info = run.info()
        same = (info.arguments.get("folder"), info.arguments.get("inventory")) == (folder, inventory)
        if same and info.parent is None and (any_age or datetime.now(UTC) - info.created_at >= _LONGEST_AGE):
            run.cancel(force=True)
            yield run.id
