"""Handles what a command leaves behind: a process that has outlived its worker, and files in the home."""

from __future__ import annotations

import contextlib
import shutil
from pathlib import Path
from typing import Any

from orchestrator import App, Run, extension
from orchestrator.extension import OperationState
from orchestrator.shell import each, launches
from orchestrator.shell.command import PassedValues
from orchestrator.shell.effect import execute

_OPEN = (OperationState.PREPARED, OperationState.UNCERTAIN)


def finish_cancelling(app: App, run: Run[Any]) -> None:
    """Ends the commands of a cancelled run, since there may be no worker to do that."""
    home, info = extension.ledger_of(app).home, run.info()
    has_lines = info.name == each.execute_each.name
    if not info.operations:
        PassedValues(home, run.id).forget()

    def needs_no_check(key: str) -> bool:
        launch = launches.latest(home, key)
        return launches.is_running(home, key) or (bool(launch.status()) if launch else has_lines)

    if any(needs_no_check(operation.key) for operation in info.operations if operation.state in _OPEN):
        app.include(execute)
        app.reconcile([run], wait=False)
    # The workflow has nothing to clean up, so it need not wait for a worker to end it.
    if has_lines and not any(operation.state in _OPEN for operation in run.info().operations):
        run.cancel(force=True)


def _remove(home: Path, run_ids: list[str], keys: list[str]) -> None:
    for id in run_ids:
        with contextlib.suppress(OSError):
            PassedValues(home, id).forget()
            each.witness(home, id).unlink(missing_ok=True)
    for key in keys:
        shutil.rmtree(home / "commands" / key, ignore_errors=True)


HOOKS = extension.Hooks(remove=_remove)
