import os
import sys
import time
from pathlib import Path
from typing import Any

import click

from orchestrator import Run, RunStatus, shell
from orchestrator.app.internals import binding_of
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.parameters import key_option
from orchestrator.cli.progress import wait_for_run
from orchestrator.cli.run_output import print_run
from orchestrator.ledger.states import BlockReason
from orchestrator.queries import run_details
from orchestrator.shell import launches
from orchestrator.shell.submission import job_for


class _OutputRelay:
    """Copies the command's output from its files to our stdout and stderr, byte for byte."""

    def __init__(self, call: Invocation, run: Run[Any]) -> None:
        self._home = call.ledger.home
        self._run = run
        self._say = call.say
        self._attempt = 0
        self._targets = {"stdout": 2 if call.json else 1, "stderr": 2}
        self._offsets: dict[Path, int] = {}
        self._key: str | None = None
        self._in_mid_line = False

    def _find_key(self) -> str | None:
        self._key = self._key or next((operation.key for operation in self._run.info().operations), None)
        return self._key

    def is_running(self) -> bool:
        return (key := self._find_key()) is not None and launches.is_running(self._home, key)

    def copy_new(self) -> None:
        for launch in launches.launches(self._home, key) if (key := self._find_key()) else []:
            if 0 < self._attempt < launch.attempt:
                self._say(f"Attempt {launch.attempt} of the command; the output above is from before it.")
            self._attempt = max(self._attempt, launch.attempt)
            for stream, target in self._targets.items():
                if (path := launch.folder / stream).exists():
                    self._copy(path, target)

    def _copy(self, path: Path, target: int) -> None:
        offset, size = self._offsets.get(path, 0), path.stat().st_size
        with path.open("rb", buffering=0) as file:
            while offset < size and (data := os.pread(file.fileno(), 1 << 16, offset)):
                try:
                    offset += (written := os.write(target, data))
                    self._in_mid_line = data[written - 1] != ord("\n") if target == 1 else self._in_mid_line
                except BrokenPipeError:  # as under `| head`; the command continues, and its output is still stored
                    os.dup2(os.open(os.devnull, os.O_WRONLY), target)
                self._offsets[path] = offset

    def finish(self) -> None:
        self.copy_new()
        if self._in_mid_line:
            sys.stdout.write("\n")


def _follow(call: Invocation, run: Run[Any]) -> RunStatus:
    relay = _OutputRelay(call, run)
    status = wait_for_run(call, run, on_poll=relay.copy_new)
    # If the command outlived its worker, the run is blocked while the command still runs and just after it ends.
    while status.reason == BlockReason.UNCERTAIN_OPERATION:
        if relay.is_running():
            call.say("The command is still running; waiting for it.")
        while relay.is_running():
            relay.copy_new()
            time.sleep(0.1)
        call.app.reconcile([run])
        status = wait_for_run(call, run, on_poll=relay.copy_new)
        if not relay.is_running():
            break
    relay.finish()
    if status.reason == BlockReason.UNCERTAIN_OPERATION:
        found = [evidence.detail for operation in run.info().operations for evidence in operation.evidence]
        again = "" if status.key else " If it is safe to repeat, add --fresh."
        call.say(f"The command was not started again, and may not have finished: {found[-1]}.{again}")
    return status


@command(
    "exec",
    example="orchestrator exec --check 'test -e backup.done' -- ./backup.sh",
    context_settings={"allow_interspersed_args": False},
)
@click.argument("argv", nargs=-1, required=True, metavar="-- CMD...")
@click.option("--check", metavar="CMD", help="Run this if no exit status was recorded. 0 means done, 1 not done.")
@click.option("--idempotent", is_flag=True, help="The command is safe to repeat if nobody knows how it ended.")
@click.option("--retries", type=click.IntRange(0, 2**31 - 1), default=0, metavar="N", help="Retries after a failure.")
@click.option("--env", multiple=True, metavar="NAME[=VALUE]", help="Set a variable. With NAME alone, it is not stored.")
@click.option("--detach", is_flag=True, help="Store it for a worker, and print the run's id.")
@key_option
@click.option("--fresh", is_flag=True, help="Start a new run, even if the same command was interrupted before.")
def exec(call: Invocation, check: str | None, idempotent: bool, retries: int, detach: bool, **options: Any) -> int:
    """Run a command as a durable job, in this folder and with this PATH. Its output is kept.

    If the same `exec` was interrupted before, this continues that run.
    """
    wanted = shell.Command.here(options.pop("argv"), options.pop("env"), check, retries)
    job = job_for(call.app, wanted, idempotent, **options)
    if detach:
        binding_of(call.app).warns = False
        run = job.submit(wanted)
        status = run.status()
        call.print(status, [status.id])
        if status.ended_at is None and not run_details.has_worker(call.ledger, run.id):
            start = "orchestrator worker" + " --allow-exec" * call.ledger.shared
            call.say(f"no live worker runs commands for the ledger {call.ledger.location}. Start one: {start}")
        return 0
    if not options["fresh"] and options["key"] is None:
        for id in shell.under_other_options(call.app, wanted, idempotent):
            call.say(f"This command was cut short as {id}, with other options. To end that: orchestrator cancel {id}")
    with job.foreground(wanted) as run:
        if idempotent or check:
            call.interrupt_hint = f"To continue, run the same command again, or: orchestrator resume {run.id}"
        else:
            call.interrupt_hint = (
                "With no --check or --idempotent, an interrupted command does not start again by itself."
                f" If it is safe to repeat, run it with --fresh; otherwise see: orchestrator show {run.id}"
            )
        status = _follow(call, run)
    return print_run(call, status)
