"""`backup`, `prune` and `copy`."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from collections.abc import Iterator
from pathlib import Path

import click

from orchestrator import built_in
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.parameters import DURATION
from orchestrator.cli.terminal import plain
from orchestrator.errors import InvalidInput
from orchestrator.ledger import connections
from orchestrator.maintenance import backups, pruner
from orchestrator.wording import counted
from orchestrator.workers.sweep import sweep


@command("backup", example="orchestrator backup ~/backups/monday.db")
@click.argument("file")
def backup(call: Invocation, file: str) -> int:
    """Copy the ledger to a new SQLite file while it is in use. In the copy, unfinished runs are held.

    The agent's general memory goes beside it. Look into a backup with --database FILE.
    """
    if "://" in file or file.endswith(os.sep) or file in ("", "-"):
        raise InvalidInput("a backup goes to a new file", "Give its name, such as backups/monday.db.")
    call.how_to_go_on = "Run the command again."
    made = backups.back_up(call.ledger, Path(os.path.abspath(os.path.expanduser(file))))

    def lines() -> Iterator[str]:
        yield plain(f"Wrote {made.file}: {counted(made.runs, 'run')}, {made.held:,} of them unfinished and held there.")
        if made.memory is not None:
            yield plain(f"Wrote {made.memory}: the general memory.")

    call.print({**made._asdict(), "file": str(made.file), "memory": made.memory and str(made.memory)}, lines)
    return 0


@command("prune", example="orchestrator prune --older-than 30d --dry-run")
@click.option("--older-than", type=DURATION, required=True, help="How long ago a run must have ended, such as 30d.")
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
def prune(call: Invocation, older_than: float, dry_run: bool) -> int:
    """Drop whole trees of ended runs, and free their keys. Safe while workers run.

    A tree stays if it has an open operation, or if a chat or an unfinished scan still needs it.
    """
    call.how_to_go_on = "Run the command again to finish."
    pruned = pruner.prune(call.ledger, older_than, dry_run, hooks=built_in.hooks())

    def lines() -> Iterator[str]:
        yield (
            f"{'Would drop' if dry_run else 'Dropped'} {counted(pruned.runs, 'run')}, {counted(pruned.calls, 'call')},"
            f" {counted(pruned.operations, 'operation')} and {counted(pruned.generations, 'generation')}."
        )
        if pruned.kept:
            yield f"Kept {counted(pruned.kept, 'old run')}, for an open operation, a chat or a scan."

    call.print({**dataclasses.asdict(pruned), "dry_run": dry_run}, lines)
    return 0


@command("copy", example="orchestrator copy postgresql://jobs@db.example.com/jobs")
@click.argument("url")
def copy(call: Invocation, url: str) -> int:
    """Copy this SQLite ledger into an empty PostgreSQL database, unfinished runs included: all of it, or nothing.

    Stop its workers first. Its unfinished runs go on at URL, and are held here so that none is worked twice.
    """
    address = connections.postgres_url(url)
    if address is None:
        raise InvalidInput("the target is not a PostgreSQL URL", "Write postgresql://USER@HOST/NAME.")
    source = call.ledger
    if source.shared:
        raise InvalidInput(
            f"the ledger to copy, {source.location}, is on PostgreSQL already",
            "Name the SQLite ledger with --database FILE.",
        )
    call.how_to_go_on = "Run the command again."
    with contextlib.closing(connections.connect(source.home, address)) as target:
        from orchestrator.maintenance.copier import into_postgres

        sweep(source)
        copied = into_postgres(source, target)

    def lines() -> Iterator[str]:
        yield plain(f"Copied {counted(copied.runs, 'run')}, {copied.unfinished:,} unfinished, to {target.location}.")
        if copied.hosts:
            yield plain(f"Runs that name local paths wait for a worker on: {', '.join(copied.hosts)}.")

    call.print({"source": source.location, "target": target.location, **copied._asdict()}, lines)
    call.say(
        f"Unfinished runs are now held in {source.location}; do not resume them there."
        " Next: set ORCHESTRATOR_DATABASE to the new URL for every worker and client, and start the workers."
    )
    return 0
