import click

from orchestrator.app.pausing import Paused
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.terminal import plain


@command("pause", example="orchestrator pause send_mail")
@click.argument("name", required=False)
@click.option("--queue", metavar="QUEUE", help="Pause every step and effect of this queue.")
def pause(call: Invocation, name: str | None, queue: str | None) -> None:
    """Let nothing of the job NAME start until `unpause`. What has started goes on, and runs can still be submitted.

    NAME is a step, an effect or a workflow. `orchestrator paused` lists what is paused.
    """
    print_paused(call, call.app.pause(name, queue=queue))


def print_paused(call: Invocation, paused: Paused) -> None:
    lines = [f"paused  job {job}" for job in paused.jobs] + [f"paused  queue {queue}" for queue in paused.queues]
    call.print(paused, map(plain, lines or ["Nothing is paused."]))
