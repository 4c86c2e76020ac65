import click

from orchestrator import built_in
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.run_output import print_changed_run


@command("cancel", example="orchestrator cancel run_3f9a")
@click.argument("run")
@click.option("--force", is_flag=True, help="End it now, without its clean-up. Its open operations stay open.")
def cancel(call: Invocation, run: str, force: bool) -> None:
    """Ask a run to stop. Effects that have started get their outcomes first, then its `finally` blocks run."""
    found = call.app.get_run(run)
    built_in.cancel(call.app, found, force)
    print_changed_run(call, found)
