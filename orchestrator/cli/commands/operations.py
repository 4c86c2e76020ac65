import itertools

import click

from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.parameters import DEFAULT_LIMIT, limit_option
from orchestrator.cli.run_output import operations_with_commands
from orchestrator.cli.terminal import table, timestamp
from orchestrator.ledger.states import OperationState
from orchestrator.queries import run_details

_STATES = [state.value for state in OperationState]


@command("operations", example="orchestrator operations --state uncertain")
@click.option("--state", type=click.Choice(_STATES), metavar="S", help=", ".join(_STATES) + ".")
@limit_option
def operations(call: Invocation, state: str | None, limit: int | None) -> None:
    """List operations, newest first. Each is one call of an effect."""
    uncertain = []
    with call.snapshot() as statuses:
        listed = run_details.operations(statuses, state, limit if limit is not None or call.json else DEFAULT_LIMIT)
        if state in (None, OperationState.UNCERTAIN):
            uncertain = run_details.operations(statuses, OperationState.UNCERTAIN, DEFAULT_LIMIT)
    rows = ((each.id, each.run, each.name, timestamp(each.created_at), each.state) for each in listed)
    lines = itertools.chain(
        table(("OPERATION", "RUN", "NAME", "PREPARED", "STATE"), rows),
        ["", "Check the destination of each of these, then say what you found:"] if uncertain else [],
        operations_with_commands(uncertain),
    )
    call.print(listed, lines, if_empty=f"No such operations in {call.ledger.location}.")
