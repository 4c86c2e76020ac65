from typing import Any

import click

from orchestrator.app.internals import definition_of
from orchestrator.cli import worker_log
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.job_arguments import job_arguments, parse
from orchestrator.cli.parameters import async_steps_option
from orchestrator.cli.progress import announce_prerequisites, wait_for_run
from orchestrator.cli.run_output import print_run
from orchestrator.ledger.states import InterruptPolicy


@command("run", example="orchestrator run compare old=v1.txt new=v2.txt --app notes")
@job_arguments
@click.option("--fresh", is_flag=True, help="Start a new run, even if the same call was interrupted before.")
@click.option("--threads", type=int, metavar="N", help="How many steps run at once.  [default: 8]")
@async_steps_option
def run(call: Invocation, **arguments: Any) -> int:
    """Run a job in this process until it ends. If the same command was interrupted before, continue that run."""
    job, args, kwargs = parse(call, **arguments)
    worker_log.enable_info()
    with call.stdout_to_stderr(), job.foreground(*args, **kwargs) as started:
        if definition_of(job).on_interrupt == InterruptPolicy.ABANDON:
            call.interrupt_hint = f"{started.id} cannot be resumed. To end it: orchestrator cancel {started.id}"
        else:
            call.interrupt_hint = f"To continue, run the same command again, or: orchestrator resume {started.id}"
        announce_prerequisites(call, started)
        status = wait_for_run(call, started)
    return print_run(call, status)
