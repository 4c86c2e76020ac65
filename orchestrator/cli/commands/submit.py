from typing import Any

from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.job_arguments import job_arguments, parse


@command("submit", example="orchestrator submit compare old=v1.txt new=v2.txt --app notes")
@job_arguments
def submit(call: Invocation, **arguments: Any) -> None:
    """Store a run for a worker, and print its id. Each value is read as the type of its parameter."""
    job, args, kwargs = parse(call, **arguments)
    with call.stdout_to_stderr():
        status = job.submit(*args, **kwargs).status()
    call.print(status, [status.id])
