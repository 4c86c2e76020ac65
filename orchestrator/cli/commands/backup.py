import os
from pathlib import Path

import click

from orchestrator import InvalidInput
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.terminal import plain
from orchestrator.maintenance import backups
from orchestrator.wording import counted


@command("backup", example="orchestrator backup ~/backups/monday.db")
@click.argument("file")
def backup(call: Invocation, file: str) -> None:
    """Copy the ledger to a new SQLite file while it is in use. In the copy, unfinished runs are held.

    The agent's general memory is copied to a file beside it. To look into a backup, use --database FILE.
    """
    if "://" in file or file.endswith(os.sep) or file in ("", "-"):
        raise InvalidInput("a backup goes to a new file", "Give its name, such as backups/monday.db.")
    call.interrupt_hint = "Run the command again."
    made = backups.back_up(call.ledger, Path(os.path.abspath(os.path.expanduser(file))))
    lines = [f"Wrote {made.file}: {counted(made.runs, 'run')}, {made.held:,} of them unfinished and held there."]
    if made.memory is not None:
        lines.append(f"Wrote {made.memory}: the general memory.")
    paths = {"file": str(made.file), "memory": made.memory and str(made.memory)}
    call.print(made._asdict() | paths, map(plain, lines))
