"""The flags with which `resume` and `cancel` take many runs in place of one, and how the outcome is printed."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import click

from orchestrator import Run
from orchestrator.app import bulk
from orchestrator.cli.invocation import CommandFunction, Invocation
from orchestrator.cli.parameters import DURATION
from orchestrator.cli.terminal import plain
from orchestrator.errors import InvalidInput
from orchestrator.queries.run_status import STATE_FILTERS
from orchestrator.wording import counted


class Request(NamedTuple):
    selection: bulk.Selection
    dry_run: bool


def run_or_selection(function: CommandFunction) -> CommandFunction:
    """The command's function gets a run's id or a `Request` as its second argument."""

    @click.argument("run", required=False)
    @click.option("--state", type=click.Choice(STATE_FILTERS), metavar="S", help="In place of RUN: all in this state.")
    @click.option("--name", metavar="N", help="With --state: only the runs of this job.")
    @click.option("--since", type=DURATION, metavar="D", help="With --state: only runs submitted or ended within D.")
    @click.option("--dry-run", is_flag=True, help="With --state: say what would be done, and change nothing.")
    @functools.wraps(function)
    def choose(
        call: Invocation,
        run: str | None,
        state: str | None,
        name: str | None,
        since: float | None,
        dry_run: bool,
        **options: Any,
    ) -> int | None:
        hint = f"See `{click.get_current_context().command_path} --help`."
        if run is not None and state is None:
            if name is not None or since is not None or dry_run:
                raise InvalidInput("--name, --since and --dry-run go with --state, not with a run", hint, code="usage")
            return function(call, run, **options)
        if run is not None or state is None:
            raise InvalidInput("give either a run or --state", hint, code="usage")
        app = None if call.app_name is None else call.app.name
        return function(call, Request(bulk.Selection(state, app, name and plain(name), since), dry_run), **options)

    return choose


def apply(
    call: Invocation, request: Request, verb: str, action: bulk.Action, then: Callable[[Run[Any]], None] | None = None
) -> int:
    """Calls `then` for each run that was changed. Returns the exit code."""
    done, refused = [], []
    call.interrupt_hint = "The same command deals with the runs that are left."
    for id, refusal in bulk.apply(call.ledger, request.selection, action, request.dry_run):
        if refusal is not None:
            refused.append({"run": id, "message": f"{refusal.message}. {refusal.hint or ''}".rstrip()})
            continue
        done.append(id)
        if then is not None and not request.dry_run:
            then(call.app.get_run(id))
    would = "would be " if request.dry_run else ""
    lines = [f"{id}  {would}{verb}" for id in done]
    lines += [f"{each['run']}  {would}refused: {plain(each['message'])}" for each in refused]
    call.print({"done": done, "refused": refused}, lines)
    if not call.json:
        call.say(f"{counted(len(done), 'run')} {would}{verb}, and {len(refused):,} refused.")
    return 3 if refused else 0
