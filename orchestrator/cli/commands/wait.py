import click

from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.parameters import DURATION
from orchestrator.cli.progress import wait_for_run
from orchestrator.cli.run_output import print_run


@command("wait", example="orchestrator wait run_3f9a --timeout 10m")
@click.argument("run")
@click.option("--timeout", type=DURATION, metavar="S", help="Give up after this long, and exit with 3.")
def wait(call: Invocation, run: str, timeout: float | None) -> int:
    """Wait until a run ends or needs a person. Exits 0 if it succeeded, 1 if it failed or was cancelled, else 3."""
    found = call.app.get_run(run)
    call.interrupt_hint = f"The run continues. To wait again: orchestrator wait {found.id}"
    return print_run(call, wait_for_run(call, found, timeout))
