"""Handles what a command leaves behind: a process that has outlived its worker, and files in the home."""

from __future__ import annotations

import contextlib
import shutil
from pathlib import Path
from typing import Any

from orchestrator import App, Refused, Run, extension
from orchestrator.extension import ReportedState
from orchestrator.shell import launches
from orchestrator.shell.command import Command, PassedValues
from orchestrator.shell.effect import execute


def finish_cancelling(app: App, run: Run[Any]) -> None:
    """Ends the command of a cancelled run, since there may be no worker to do that."""
    home, operations = extension.ledger_of(app).home, run.info().operations
    if not operations:
        PassedValues(home, run.id).forget()
    for key in (operation.key for operation in operations):
        if launches.is_running(home, key) or ((launch := launches.latest(home, key)) and launch.status()):
            app.include(execute)
            app.reconcile([run], wait=False)


def under_other_options(app: App, wanted: Command, idempotent: bool) -> list[str]:
    """Returns the interrupted runs of this command that have other options. Raises `Refused` if one still runs."""
    home, found = extension.ledger_of(app).home, []
    for run in (*app.runs(ReportedState.INTERRUPTED, execute.name), *app.runs(ReportedState.BLOCKED, execute.name)):
        info = run.info()
        stored = info.arguments.get("command")
        # A user's own job may be called exec too.
        if info.key or not info.operations or not isinstance(stored, dict) or stored.keys() != vars(wanted).keys():
            continue
        earlier, operation = Command(**stored), info.operations[0]
        if earlier.work != wanted.work or (earlier.identity, operation.idempotent) == (wanted.identity, idempotent):
            continue
        if launches.is_running(home, operation.key):
            raise Refused(
                f"this command is still running as {run.id}, with another --check, --idempotent or --retries",
                f"Give the same options to wait for it, end it with `orchestrator cancel {run.id}`,"
                " or add --fresh to start a second copy.",
                code="still_running",
            )
        found.append(run.id)
    return found


def _remove(home: Path, run_ids: list[str], keys: list[str]) -> None:
    for id in run_ids:
        with contextlib.suppress(OSError):
            PassedValues(home, id).forget()
    for key in keys:
        shutil.rmtree(home / "commands" / key, ignore_errors=True)


HOOKS = extension.Hooks(remove=_remove)
