"""What a command leaves behind: a process that has outlived its worker, and its files in the home."""

from __future__ import annotations

import contextlib
import shutil
from pathlib import Path
from typing import Any

from orchestrator import App, Run, extension
from orchestrator.shell.command import PassedValues
from orchestrator.shell.effect import execute


def finish_cancelling(app: App, run: Run[Any]) -> None:
    """Ends the command of a cancelled run, since there may be no worker to do that."""
    from orchestrator.shell import launches

    home, operations = extension.ledger_of(app).home, run.info().operations
    if not operations:
        PassedValues(home, run.id).forget()
    for key in (operation.key for operation in operations):
        if launches.is_running(home, key) or any(launch.status() for launch in launches.launches(home, key)[-1:]):
            app.include(execute)
            app.reconcile([run], wait=False)


def _remove(home: Path, run_ids: list[str], keys: list[str]) -> None:
    for id in run_ids:
        with contextlib.suppress(OSError):
            PassedValues(home, id).forget()
    for key in keys:
        shutil.rmtree(home / "commands" / key, ignore_errors=True)


extension.register_hooks(remove=_remove)
