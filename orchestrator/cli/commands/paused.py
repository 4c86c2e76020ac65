from orchestrator.cli.commands.pause import print_paused
from orchestrator.cli.invocation import Invocation, command


@command("paused", example="orchestrator paused --json")
def paused(call: Invocation) -> None:
    """List the jobs and queues that are paused."""
    print_paused(call, call.app.paused())
