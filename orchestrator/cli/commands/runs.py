import itertools

import click

from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.parameters import DEFAULT_LIMIT, limit_option
from orchestrator.cli.run_output import state_text
from orchestrator.cli.terminal import plain, table, timestamp
from orchestrator.queries.run_status import STATE_FILTERS


@command("runs", example="orchestrator runs --state blocked")
@click.option("--state", type=click.Choice(STATE_FILTERS), metavar="S", help=", ".join(STATE_FILTERS) + ".")
@click.option("--name", help="List only the runs of this job.")
@limit_option
def runs(call: Invocation, state: str | None, name: str | None, limit: int | None) -> None:
    """List runs, newest first."""
    most = limit if limit is not None or call.json else DEFAULT_LIMIT
    with call.snapshot() as statuses:
        found = statuses.search(state, name=name and plain(name))
        listed = [status for _, status in itertools.islice(found, most)]
        more = limit is None and next(found, None) is not None
    rows = ((run.id, run.app, run.name, timestamp(run.created_at), state_text(run)) for run in listed)
    header = ("RUN", "APP", "NAME", "CREATED", "STATE")
    call.print(listed, table(header, rows), if_empty=f"No such runs in {call.ledger.location}.")
    if more:
        call.say("There are more: raise --limit.")
