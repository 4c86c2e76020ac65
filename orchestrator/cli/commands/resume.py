from typing import Any

import click

from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.run_output import print_changed_run


@command("resume", example="orchestrator resume run_3f9a")
@click.argument("run")
@click.option(
    "--treat-as",
    type=click.Choice(["same", "new"]),
    help="After a history mismatch: `same` gives the call the recorded outcome, and `new` runs it.",
)
@click.option("--drop-checkpoint", is_flag=True, help="Start a blocked, failed or held step without its saved state.")
@click.option("--force", is_flag=True, help="Resume even though an effect ran after the failure.")
@click.option("--drop-unknown", is_flag=True, help="After a rollback: let older code drop the fields that it lacks.")
def resume(call: Invocation, run: str, **options: Any) -> None:
    """Queue a held, blocked or failed run again. A failed run starts again at the steps that failed."""
    found = call.app.get_run(run)
    found.resume(**options)
    print_changed_run(call, found)
