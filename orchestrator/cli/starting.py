"""`submit` and `run`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import click

from orchestrator import Job
from orchestrator.cli import parameters, telling, worker_logs
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.waiting import until_at_rest
from orchestrator.controls import definition_of, job_named
from orchestrator.queries.records import document


def _job_arguments(fn: Callable[..., int]) -> Callable[..., int]:
    for decorate in (
        click.option("--delay", type=parameters.DURATION, metavar="S", help="Start no sooner than this from now."),
        click.option("--priority", type=int, metavar="N", help="Higher goes first."),
        click.option("--key", metavar="K", help="One key is one run, however often it is given."),
        click.option("--input", "input_file", metavar="FILE", help="Arguments as a JSON object; - for stdin."),
        click.argument("pairs", nargs=-1, metavar="[PARAM=VALUE]..."),
        click.argument("name"),
    ):
        fn = decorate(fn)
    return fn


def _prepare(
    call: Invocation, name: str, pairs: Sequence[str], input_file: str | None
) -> tuple[Job[..., Any], tuple[Any, ...], dict[str, Any]]:
    job = job_named(call.require_app(f"finding {name}"), name)
    data = {} if input_file is None else parameters.read_input(input_file)
    return job, *definition_of(job).signature.parse(parameters.split_pairs(pairs), data)


@command("submit", example="orchestrator submit compare old=v1.txt new=v2.txt --app notes")
@_job_arguments
def submit(call: Invocation, name: str, pairs: Sequence[str], input_file: str | None, **options: Any) -> int:
    """Store a run for a worker, and print its id. Each value is read by its parameter's type."""
    job, args, kwargs = _prepare(call, name, pairs, input_file)
    with call.stdout_to_stderr():
        status = job.options(**options).submit(*args, **kwargs).status()
    call.print(document(status), lambda: [status.id])
    return 0


@command("run", example="orchestrator run compare old=v1.txt new=v2.txt --app notes")
@_job_arguments
@click.option("--fresh", is_flag=True, help="Take up no earlier run of the same call.")
@click.option("--threads", type=int, metavar="N", help="Steps at once.  [default: 8]")
def run(call: Invocation, name: str, pairs: Sequence[str], input_file: str | None, **options: Any) -> int:
    """Run a job here, to its end. If the same command was cut short before, that run is taken up."""
    job, args, kwargs = _prepare(call, name, pairs, input_file)
    worker_logs.keep_info()
    with call.stdout_to_stderr(), job.options(**options).foreground(*args, **kwargs) as started:
        if definition_of(job).on_interrupt == "abandon":
            call.how_to_go_on = f"{started.id} cannot be resumed. To end it: orchestrator cancel {started.id}"
        else:
            call.how_to_go_on = f"To go on, run the same command again, or: orchestrator resume {started.id}"
        status = until_at_rest(started)
    telling.print_run(call, status)
    return telling.exit_code(status)
