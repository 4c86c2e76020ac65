import contextlib
import time
from collections import Counter
from typing import Any

import click

from orchestrator import InvalidInput, Job, Run, RunStatus, extension, shell
from orchestrator.app.internals import binding_of
from orchestrator.app.run import is_at_rest
from orchestrator.cli.command_output import CommandRelay, LinesRelay
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.parameters import DURATION, after_option, key_option
from orchestrator.cli.progress import announce_prerequisites, wait_for_run
from orchestrator.cli.run_output import print_run, resolve_commands
from orchestrator.cli.terminal import plain
from orchestrator.errors import LedgerUnavailable
from orchestrator.ledger import runs
from orchestrator.ledger.states import BlockReason, OperationState, ReportedState
from orchestrator.queries import effect_calls, run_details
from orchestrator.shell import submission, template
from orchestrator.shell.lines import read_lines
from orchestrator.shell.submission import Request
from orchestrator.wording import counted

_MOST_JOBS = 256
_REDRAW_SECONDS = 0.2


def _follow_command(call: Invocation, run: Run[Any]) -> RunStatus:
    relay = CommandRelay(call, run)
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


def _follow_lines(call: Invocation, run: Run[Any], relay: LinesRelay) -> RunStatus:
    n = call.ledger.query(runs.find, run.id).n
    with call.ledger.watch(n) as changed, contextlib.closing(relay):
        while True:
            changed.clear()
            with contextlib.suppress(LedgerUnavailable):
                # One uncertain line blocks the run, but the other lines go on.
                is_over = not call.ledger.query(effect_calls.can_go_on, n)
                status = wait_for_run(call, run, timeout=0, on_poll=relay.copy_new)
                relay.copy_new()
                if is_over and is_at_rest(status):
                    return status
            changed.wait(_REDRAW_SECONDS)


def _uncertain_lines(call: Invocation, run: Run[Any]) -> list[dict[str, str]]:
    found = [operation for operation in run.info().operations if operation.state == OperationState.UNCERTAIN]
    for operation in found:
        call.say(plain(f"Uncertain: {operation.arguments['line']}: {operation.evidence[-1].detail}"))
        call.say("\n".join(f"  {each}" for each in resolve_commands(operation)))
    return [{"line": operation.arguments["line"], "operation": operation.id} for operation in found]


def _run_lines(call: Invocation, job: Job[..., Any], request: Request, total: int) -> int:
    with job.foreground(**request.arguments) as run:
        call.interrupt_hint = f"To continue {run.id} with the lines that are left, run the same command again."
        announce_prerequisites(call, run)
        status = _follow_lines(call, run, relay := LinesRelay(call, run, total))
    uncertain = _uncertain_lines(call, run) if status.state == ReportedState.BLOCKED else []
    counts = {"succeeded": relay.succeeded, "failed": len(relay.failed), "uncertain": len(uncertain)}
    counts["not run to the end"] = total - sum(counts.values())
    summary = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    call.say(f"{counted(total, 'line')}: {summary or 'nothing to do'}.")
    if uncertain:
        call.say("See what each uncertain line has done, and resolve it as shown. Then run the same command again.")
    elif status.state == ReportedState.FAILED and relay.failed:
        call.say(f"To try only the failed lines: orchestrator resume {run.id} && {_worker_command(call)} --until-idle")
    return print_run(call, status, succeeded=relay.succeeded, failed=relay.failed, uncertain=uncertain)


def _run_command(call: Invocation, job: Job[..., Any], request: Request) -> int:
    with job.foreground(**request.arguments) as run:
        if announce_prerequisites(call, run):
            call.interrupt_hint = f"To continue, run the same command again, or see: orchestrator show {run.id}"
        elif request.idempotent or request.command.check:
            call.interrupt_hint = f"To continue, run the same command again, or: orchestrator resume {run.id}"
        else:
            call.interrupt_hint = (
                "With no --check or --idempotent, an interrupted command does not start again by itself."
                f" If it is safe to repeat, run it with --fresh; otherwise see: orchestrator show {run.id}"
            )
        status = _follow_command(call, run)
    return print_run(call, status)


def _worker_command(call: Invocation) -> str:
    return "orchestrator worker" + " --allow-exec" * call.ledger.shared


def _detach(call: Invocation, job: Job[..., Any], request: Request) -> int:
    binding_of(call.app).warns = False
    status = job.submit(**request.arguments).status()
    call.print(status, [status.id])
    if status.ended_at is None and not run_details.has_worker(call.ledger, status.id):
        location, start = call.ledger.location, _worker_command(call)
        call.say(f"no live worker runs commands for the ledger {location}. Start one: {start}")
    return 0


def _request(call: Invocation, options: dict[str, Any]) -> Request:
    """Takes the options that describe the work out of `options`."""
    each, null, jobs, timeout = map(options.pop, ("each", "null", "jobs", "timeout"))
    if each is None and (null or jobs):
        raise InvalidInput(f"{'-0' if null else '--jobs'} means nothing without a list", "Add --each FILE.")
    if timeout == 0:
        raise InvalidInput("--timeout is 0", "Give more than zero, or leave it out for no limit.")
    argv, env, check, retries = map(options.pop, ("argv", "env", "check", "retries"))
    wanted = shell.Command.here(argv, env, check, retries, is_template=each is not None)
    lines = None if each is None else read_lines(each, null)
    if lines:
        template.refuse_lines_as_code(wanted, lines)
        line, times = Counter(lines).most_common(1)[0]
        if times > 1:
            call.say(plain(f"The list has duplicate lines, and each is run. This one is there {times:,} times: {line}"))
        if not null and (padded := next((line for line in lines if line != line.strip()), None)):
            call.say(plain(f'Spaces at the start or the end of a line are kept, as in "{padded}".'))
    return Request(wanted, options.pop("idempotent"), timeout, lines, jobs or 1)


@command(
    "exec",
    example="orchestrator exec --check 'test -e backup.done' -- ./backup.sh",
    context_settings={"allow_interspersed_args": False},
)
@click.argument("argv", nargs=-1, required=True, metavar="-- CMD...")
@click.option("--each", metavar="FILE", help="Run it for each line of FILE (- for stdin). {} stands for the line.")
@click.option("-0", "--null", is_flag=True, help="With --each: a NUL ends each line, as from `find -print0`.")
@click.option("--jobs", type=click.IntRange(1, _MOST_JOBS), metavar="N", help="Lines at once.  [default: 1]")
@click.option("--timeout", type=DURATION, metavar="D", help="End the command after this long. That is a failure.")
@click.option("--check", metavar="CMD", help="Run this if no exit status was recorded. 0 means done, 1 not done.")
@click.option("--idempotent", is_flag=True, help="The command is safe to repeat if nobody knows how it ended.")
@click.option("--retries", type=click.IntRange(0, 2**31 - 1), default=0, metavar="N", help="Retries after a failure.")
@click.option("--env", multiple=True, metavar="NAME[=VALUE]", help="Set a variable. With NAME alone, it is not stored.")
@click.option("--detach", is_flag=True, help="Store it for a worker, and print the run's id.")
@after_option
@key_option
@click.option("--fresh", is_flag=True, help="Start a new run, even if the same command was interrupted before.")
def exec(call: Invocation, detach: bool, **options: Any) -> int:
    """Run a command as a durable job, in this folder and with this PATH. Its output is kept.

    If the same `exec` was interrupted before, this continues that run.
    """
    request = _request(call, options)
    job = submission.job_for(call.app, request, **options)
    if detach:
        return _detach(call, job, request)
    may_continue = not options["fresh"] and options["key"] is None
    if request.lines is not None:
        if may_continue and (earlier := submission.unfinished_run(call.app, request)):
            job = extension.taking_up(job, earlier)
        return _run_lines(call, job, request, len(request.lines))
    for id in submission.under_other_options(call.app, request) if may_continue else ():
        call.say(f"This command was cut short as {id}, with other options. To end that: orchestrator cancel {id}")
    return _run_command(call, job, request)
