from collections.abc import Iterator

import click

from orchestrator.app import generations
from orchestrator.cli.invocation import Invocation, command, group
from orchestrator.cli.terminal import table, timestamp
from orchestrator.errors import InvalidInput
from orchestrator.queries.records import WorkerInfo


@group("workers", example="orchestrator workers --json")
def workers(call: Invocation) -> None:
    """List generations. There is one for each start of a worker or of a foreground command."""
    listed = generations.listing(call.app, None if call.json else 20)
    hint = "No worker has used this ledger. Start one: orchestrator worker --app MODULE"
    call.print(listed, _lines(listed), if_empty=hint)


@command("retire", example="orchestrator workers retire 12", parent=workers)
@click.argument("generation", type=int, required=False)
@click.option("--host", metavar="NAME", help="In place of a generation: every silent one of this host.")
def retire(call: Invocation, generation: int | None, host: str | None) -> None:
    """Declare that a silent generation can no longer act, so that its operations found absent may be tried again.

    Make sure that its process has ended. If it is only frozen or disconnected, an effect can happen twice.
    """
    if host is not None and generation is None:
        listed = generations.retire_host(call.app, host)
        call.print(listed, _lines(listed), if_empty=f"No generation of {host} is silent.")
        return
    if generation is None or host is not None:
        hint = "See `orchestrator workers retire --help`."
        raise InvalidInput("workers retire needs either a generation or --host", hint, code="usage")
    generations.retire(call.app, generation)
    retired = generations.find(call.app, generation)
    call.print(retired, _lines([retired] if retired else []))


def _lines(listed: list[WorkerInfo]) -> Iterator[str]:
    rows = ((w.generation, w.state, w.host, w.pid, timestamp(w.started_at), timestamp(w.heartbeat_at)) for w in listed)
    return table(("GENERATION", "STATE", "HOST", "PID", "STARTED", "LAST HEARD"), rows)
