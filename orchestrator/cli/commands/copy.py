import contextlib

import click

from orchestrator import InvalidInput
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.terminal import plain
from orchestrator.ledger import connections
from orchestrator.wording import counted
from orchestrator.workers.sweep import sweep


@command("copy", example="orchestrator copy postgresql://jobs@db.example.com/jobs")
@click.argument("url")
def copy(call: Invocation, url: str) -> None:
    """Copy this SQLite ledger into an empty PostgreSQL database. It copies everything or nothing.

    Stop its workers first. Its unfinished runs continue at URL, and are held here so that none runs twice.
    """
    address = connections.postgres_url(url)
    if address is None:
        raise InvalidInput("the target is not a PostgreSQL URL", "Write postgresql://USER@HOST/NAME.")
    source = call.ledger
    if source.shared:
        hint = "Name the SQLite ledger with --database FILE."
        raise InvalidInput(f"the ledger to copy, {source.location}, is on PostgreSQL already", hint)
    call.interrupt_hint = "Run the command again."
    with contextlib.closing(connections.connect(source.home, address)) as target:
        from orchestrator.maintenance.copier import into_postgres

        sweep(source)
        copied = into_postgres(source, target)
    lines = [f"Copied {counted(copied.runs, 'run')}, {copied.unfinished:,} unfinished, to {target.location}."]
    if copied.hosts:
        lines.append(f"Runs that name local paths wait for a worker on: {', '.join(copied.hosts)}.")
    call.print({"source": source.location, "target": target.location, **copied._asdict()}, map(plain, lines))
    call.say(
        f"Unfinished runs are now held in {source.location}; do not resume them there."
        " Next: set ORCHESTRATOR_DATABASE to the new URL for every worker and client, and start the workers."
    )
