"""`cancel`, `signal` and `resume`."""

from __future__ import annotations

from typing import Any

import click

from orchestrator import Run, controls
from orchestrator.cli import telling
from orchestrator.cli.invocation import Invocation, command
from orchestrator.values import parse_json


def _print(call: Invocation, run: Run[Any], **extras: Any) -> int:
    status = run.status()
    telling.print_run(call, status, **extras)
    if status.ended_at is not None:
        for operation in run.info().operations:
            if operation.state in ("prepared", "uncertain"):
                call.say(f"Its operation {operation.id} is still {operation.state}: orchestrator show {run.id}")
    elif not status.next and not controls.is_served(run):
        call.say(f"No live worker can go on with it. Start one: {telling.worker_command(status)}")
    return 0


@command("cancel", example="orchestrator cancel run_3f9a")
@click.argument("run")
@click.option("--force", is_flag=True, help="End it now, without its clean-up. Open operations stay declared.")
def cancel(call: Invocation, run: str, force: bool) -> int:
    """Ask a run to stop. Its effects in flight get their outcomes, then its `finally` blocks run."""
    found = call.app.get_run(run)
    controls.cancel(call.app, found, force)
    return _print(call, found)


@command(
    "signal",
    example="""orchestrator signal run_3f9a approval '{"ok": true}'""",
    context_settings={"ignore_unknown_options": True},  # so that -1 is a value
)
@click.argument("run")
@click.argument("name")
@click.argument("value", metavar="[JSON]", default="null")
@click.option("--key", metavar="K", help="A signal with this key is delivered once, however often it is sent.")
def signal(call: Invocation, run: str, name: str, value: str, key: str | None) -> int:
    """Send a signal to a run. It is kept until the workflow waits for it."""
    found = call.app.get_run(run)
    stored = found.signal(name, parse_json(value, "the value"), key=key)
    if not stored:
        call.say(f"This is a duplicate, and was not stored: the run already has a signal with the key {key}.")
    return _print(call, found, duplicate=not stored)


@command("resume", example="orchestrator resume run_3f9a")
@click.argument("run")
@click.option(
    "--treat-as",
    type=click.Choice(["same", "new"]),
    help="For a history mismatch: the call takes the recorded one's outcome, or runs.",
)
@click.option("--drop-checkpoint", is_flag=True, help="Start a blocked, failed or held step without its saved state.")
@click.option("--force", is_flag=True, help="Go on even though an effect ran after the failure.")
@click.option("--drop-unknown", is_flag=True, help="After a rollback: let older code drop the fields that it lacks.")
def resume(call: Invocation, run: str, **options: Any) -> int:
    """Queue a held, blocked or failed run again; a failed one at the steps that failed."""
    found = call.app.get_run(run)
    found.resume(**options)
    return _print(call, found)
