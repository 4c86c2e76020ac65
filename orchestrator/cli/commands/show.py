import textwrap
from collections.abc import Iterator
from typing import Any

import click

from orchestrator import RunInfo, StepInfo, built_in
from orchestrator.cli import run_output
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.run_output import call_text, short_json
from orchestrator.cli.terminal import coloured, plain, timestamp
from orchestrator.ledger.states import OperationState, ReportedState
from orchestrator.queries.next_actions import Resume
from orchestrator.queries.records import document

_MOST_ITEMS = 200  # a longer list of steps or operations is cut down to its unusual ones
_LAST_STEPS = 10


@command("show", example="orchestrator show run_3f9a")
@click.argument("run")
def show(call: Invocation, run: str) -> None:
    """Show a run in full: each attempt and its generation, each operation and its evidence, and what to type next."""
    info = call.app.get_run(run).info()
    with call.ledger.read() as tx:
        extras = {name: value for each in built_in.hooks() for name, value in each.describe(tx, info.id).items()}
        takeover = built_in.takeover_commands(tx, info.id) if info.held and extras.get("chat") else []
    if info.state != ReportedState.WAITING:
        extras.pop("approval", None)  # its process has died, so nothing can be approved
    call.print(extras | document(info) if call.json else None, _lines(info, extras, takeover))


def _lines(info: RunInfo, extras: dict[str, Any], takeover: list[str]) -> Iterator[str]:
    yield f"{info.id}  {call_text(info.name, info.arguments)}  {coloured(plain(run_output.state_text(info)))}"
    ended = f", ended {timestamp(info.ended_at)}" if info.ended_at else ""
    yield f"  app {plain(info.app)}, created {timestamp(info.created_at)}{ended}"
    for name, value in {"key": info.key, "parent": info.parent, **extras}.items():
        if name == "approval":
            yield f"  to approve: {run_output.whole_call(value['tool'], value['arguments'])}"
        elif value is not None:
            yield from (f"  {name}: {short_json(each, 300)}" for each in (value if type(value) is list else [value]))
    yield from run_output.status_lines(info)
    yield from _step_lines(info.steps)
    operations = info.operations
    if len(operations) > _MOST_ITEMS:
        operations = [each for each in operations if each.state != OperationState.CONFIRMED or len(each.evidence) > 1]
    if operations:
        yield "\nOperations"
        yield from (f"  {line}" for each in operations for line in run_output.operation_lines(each))
    if info.signals:
        yield "\nSignals"
    for signal in info.signals[-_MOST_ITEMS:]:
        why = f": {plain(signal.detail)}" if signal.detail else ""
        yield f"  {timestamp(signal.sent_at)}  {plain(signal.name)} {short_json(signal.value)}  {signal.state}{why}"
    if info.error and info.error.traceback:
        yield "\n" + textwrap.indent(plain(info.error.traceback.rstrip(), lines=True), "  ")
    if commands := _next_commands(info, extras, takeover):
        yield from ["", *run_output.next_lines(commands)]


def _step_lines(steps: list[StepInfo]) -> Iterator[str]:
    if (total := len(steps)) > _MOST_ITEMS:
        usual = (ReportedState.SUCCEEDED, ReportedState.QUEUED)
        unusual = [step for step in steps[:-_LAST_STEPS] if step.state not in usual or len(step.attempts) > 1]
        steps = unusual[: _MOST_ITEMS - _LAST_STEPS] + steps[-_LAST_STEPS:]
        yield f"\nSteps ({len(steps)} of {total:,}; --json has all)"
    elif steps:
        yield "\nSteps"
    for step in steps:
        called = call_text(step.name, step.arguments, step.label)
        result = f" -> {short_json(step.result, 60)}" if step.state == ReportedState.SUCCEEDED else ""
        child = f"  {step.child}" if step.child else ""
        kept = f"  (kept from {step.kept_from})" if step.kept_from else ""
        yield f"{step.position:>4}  {called}  {coloured(step.state)}{result}{child}{kept}"
        for attempt in step.attempts:
            error = f": {plain(attempt.error.type)}: {plain(attempt.error.message)[:200]}" if attempt.error else ""
            outcome = attempt.outcome or ReportedState.RUNNING
            yield f"        attempt {attempt.number}, generation {attempt.generation}: {outcome}{error}"


def _next_commands(info: RunInfo, extras: dict[str, Any], takeover: list[str]) -> list[str]:
    commands = [each for operation in info.operations for each in run_output.resolve_commands(operation)]
    if extras.get("recovered_by"):
        return commands
    is_abandoned = info.held and Resume(info.id).commands()[0] not in info.next
    if is_abandoned:
        commands += map(plain, takeover)
    commands += info.next
    if not commands and info.state in (ReportedState.INTERRUPTED, ReportedState.QUEUED):
        return [run_output.worker_command(info)]
    return list(dict.fromkeys(commands))
