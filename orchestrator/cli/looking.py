"""`runs`, `show`, `logs` and `wait`."""

from __future__ import annotations

import itertools
import sys

import click

from orchestrator import controls
from orchestrator.cli import telling
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.parameters import DURATION
from orchestrator.cli.terminal import clock, plain, table
from orchestrator.cli.waiting import until_at_rest
from orchestrator.queries.records import RUN_STATES, document, moment
from orchestrator.queries.run_status import StatusReader

_SCREENFUL = 50


@command("runs", example="orchestrator runs --state blocked")
@click.option("--state", type=click.Choice([*RUN_STATES, "held"]), metavar="S", help=f"{', '.join(RUN_STATES)}, held.")
@click.option("--name", help="Only runs of this job.")
@click.option("--limit", type=click.IntRange(0, 2**31), metavar="N", help=f"[default: {_SCREENFUL}; with --json, all]")
def runs(call: Invocation, state: str | None, name: str | None, limit: int | None) -> int:
    """List runs, newest first."""
    most = limit if limit is not None or call.json else _SCREENFUL
    with call.ledger.read() as tx:
        found = StatusReader(tx, call.ledger, whole=call.json).search(state, name=name and plain(name))
        listed = [status for _, status in itertools.islice(found, most)]
        more = limit is None and next(found, None) is not None
    rows = [(run.id, run.app, run.name, clock(run.created_at), telling.state_of(run)) for run in listed]
    call.print(document(listed), lambda: table(("RUN", "APP", "NAME", "CREATED", "STATE"), rows) if rows else [])
    if not call.json and (more or not listed):
        call.say("There are more: raise --limit." if more else f"No such runs in {call.ledger.location}.")
    return 0


@command("show", example="orchestrator show run_3f9a")
@click.argument("run")
def show(call: Invocation, run: str) -> int:
    """Tell a run's story: each attempt and its generation, each operation and its evidence, and what to type next."""
    found = call.app.get_run(run)
    info, extras = found.info(), controls.extras(found)
    call.print({**extras, **document(info)} if call.json else None, lambda: telling.story(info, extras))
    return 0


def _print_lines(reader: controls.LogReader) -> None:
    for line in reader.new_lines():
        print(plain(f"{clock(moment(line.at))} {line.step}#{line.attempt} {line.level} {line.message}", lines=True))
    sys.stdout.flush()


@command("logs", example="orchestrator logs run_3f9a --follow")
@click.argument("run")
@click.option("--follow", "-f", is_flag=True, help="Go on until the run ends or needs a person.")
def logs(call: Invocation, run: str, follow: bool) -> int:
    """Print what the steps of a run and of its children logged, and the output of `exec`."""
    found = call.app.get_run(run)
    reader = controls.LogReader(found)
    call.how_to_go_on = "The run goes on."
    if follow:
        until_at_rest(found, each=lambda: None if call.json else _print_lines(reader))
    if call.json:
        lines = [{**line._asdict(), "at": document(moment(line.at))} for line in reader.new_lines()]
        call.print([{key: value for key, value in line.items() if key != "id"} for line in lines], list)
    else:
        _print_lines(reader)
    return 0


@command("wait", example="orchestrator wait run_3f9a --timeout 10m")
@click.argument("run")
@click.option("--timeout", type=DURATION, metavar="S", help="Give up after this long, with exit 3.")
def wait(call: Invocation, run: str, timeout: float | None) -> int:
    """Wait until a run ends or needs a person. Exits 0 if it succeeded, 1 if it failed or was cancelled, else 3."""
    found = call.app.get_run(run)
    call.how_to_go_on = f"The run goes on. To wait again: orchestrator wait {found.id}"
    status = until_at_rest(found, timeout)
    telling.print_run(call, status)
    return telling.exit_code(status)
