import click

from orchestrator.cli.commands.pause import print_paused
from orchestrator.cli.invocation import Invocation, command


@command("unpause", example="orchestrator unpause send_mail")
@click.argument("name", required=False)
@click.option("--queue", metavar="QUEUE", help="End the pause of this queue.")
def unpause(call: Invocation, name: str | None, queue: str | None) -> None:
    """End the pause of the job NAME, and list what is still paused."""
    print_paused(call, call.app.unpause(name, queue=queue))
