import functools
from typing import Any

import click

from orchestrator.cli import bulk
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.run_output import print_changed_run
from orchestrator.ledger import resumption


@command("resume", example="orchestrator resume run_3f9a")
@bulk.run_or_selection
@click.option(
    "--treat-as",
    type=click.Choice(["same", "new"]),
    help="After a history mismatch: `same` gives the call the recorded outcome, and `new` runs it.",
)
@click.option("--drop-checkpoint", is_flag=True, help="Start a blocked, failed or held step without its saved state.")
@click.option("--force", is_flag=True, help="Resume even though an effect ran after the failure, or in a rerun.")
@click.option("--drop-unknown", is_flag=True, help="After a rollback: let older code drop the fields that it lacks.")
def resume(call: Invocation, target: str | bulk.Request, **options: Any) -> int:
    """Queue a held, blocked or failed run again. A failed run starts again at the steps that failed."""
    if isinstance(target, bulk.Request):
        return bulk.apply(call, target, "resumed", functools.partial(resumption.resume, **options))
    found = call.app.get_run(target)
    found.resume(**options)
    print_changed_run(call, found)
    return 0
