"""Chooses the job that runs a command."""

import os
from typing import Any

from orchestrator import App, Job, extension
from orchestrator.shell.command import Command, PassedValues
from orchestrator.shell.effect import execute, execute_idempotent


def job_for(app: App, command: Command, idempotent: bool, **options: Any) -> Job[[Command], Any]:
    """In the foreground, the job continues an interrupted run of the same command. `options` go to `Job.options`."""
    job = app.include(execute_idempotent if idempotent else execute).options(**options)
    if command.passed:
        home, values = extension.ledger_of(app).home, {name: os.environ[name] for name in command.passed}
        job = extension.alongside(job, lambda _, run_id: PassedValues(home, run_id).store(values))
    return extension.known_by(job, command.identity)
