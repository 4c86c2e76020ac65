"""Runs and operations in words, with the command to type next."""

from __future__ import annotations

import json
import shlex
import textwrap
from collections.abc import Iterator
from typing import Any

from orchestrator.cli.invocation import Invocation
from orchestrator.cli.terminal import clock, coloured, plain
from orchestrator.ledger import operations
from orchestrator.queries.records import OperationInfo, RunInfo, RunStatus, StepInfo, document

_EXIT_CODES = {"succeeded": 0, "failed": 1, "cancelled": 1}
_MOST_STEPS = 200


def exit_code(status: RunStatus) -> int:
    return _EXIT_CODES.get(status.state, 3)


def state_of(status: RunStatus) -> str:
    notes = [note for note in (status.reason, status.waiting_for, "held" if status.held else None) if note]
    return f"{status.state} ({', '.join(notes)})" if notes else status.state


def worker_command(status: RunStatus) -> str:
    return "orchestrator worker" + ("" if status.app == "orchestrator" else " --app MODULE")


def brief(value: Any, longest: int = 100) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return plain(text if len(text) <= longest else text[: longest - 3] + "...")


def _call(name: str, arguments: dict[str, Any], label: str | None = None) -> str:
    shown = ", ".join(f"{plain(key)}={brief(value, 40)}" for key, value in arguments.items())
    return f"{plain(name)}({shown})" + ("" if label is None else f" [{plain(label)}]")


def _standing(status: RunStatus) -> Iterator[str]:
    if status.detail:
        yield f"  why: {plain(status.detail)}"
    if status.progress and status.ended_at is None:
        done, total, message = status.progress.done, status.progress.total, status.progress.message
        yield f"  progress: {done:,}{'' if total is None else f' of {total:,}'} {plain(message or '')}".rstrip()
    if status.error:
        yield f"  error: {plain(status.error.type)}: {plain(status.error.message)}"
    if status.state == "succeeded":
        yield f"  result: {brief(status.result, 100_000)}"


def _next(commands: list[str]) -> Iterator[str]:
    for index, command in enumerate(commands):
        yield f"{'  or:' if index else 'Next:'} {command}"


def print_run(call: Invocation, status: RunStatus, **extras: Any) -> None:
    def lines() -> Iterator[str]:
        yield f"{status.id}  {plain(status.name)}  {coloured(plain(state_of(status)))}"
        yield from _standing(status)
        yield from _next([f"orchestrator show {status.id}"] * (status.state == "failed") + status.next)

    call.print(document(status) | extras, lines)


def operation_lines(operation: OperationInfo) -> Iterator[str]:
    yield f"{operation.id}  {_call(operation.name, operation.arguments, operation.label)}  {coloured(operation.state)}"
    yield f"    key {operation.key}, in {operation.run}"
    evidence = operation.evidence
    for index, each in enumerate(evidence):
        if index == 3 and len(evidence) > 8:
            yield f"    ... {len(evidence) - 7} more; --json has them all"
        if index < 3 or index >= len(evidence) - 4 or len(evidence) <= 8:
            detail = f": {plain(each.detail)}" if each.detail else ""
            warning = "  (CONTRADICTS the verdict)" if each.contradicts else ""
            yield f"    {clock(each.at)}  attempt {each.attempt}  {each.source}: {each.verdict}{detail}{warning}"


def resolve_commands(operation: OperationInfo) -> list[str]:
    return operations.resolve_commands(operation.id, operation.attempt) if operation.state == "uncertain" else []


def _step_lines(step: StepInfo) -> Iterator[str]:
    result = f" -> {brief(step.result, 60)}" if step.state == "succeeded" else ""
    child = f"  {step.child}" if step.child else ""
    yield f"{step.position:>4}  {_call(step.name, step.arguments, step.label)}  {coloured(step.state)}{result}{child}"
    for attempt in step.attempts:
        error = f": {plain(attempt.error.type)}: {plain(attempt.error.message)[:200]}" if attempt.error else ""
        outcome = attempt.outcome or "running"
        yield f"        attempt {attempt.number}, generation {attempt.generation}: {outcome}{error}"


def story(info: RunInfo, extras: dict[str, Any]) -> Iterator[str]:
    yield f"{info.id}  {_call(info.name, info.arguments)}  {coloured(plain(state_of(info)))}"
    ended = f", ended {clock(info.ended_at)}" if info.ended_at else ""
    yield f"  app {plain(info.app)}, created {clock(info.created_at)}{ended}"
    for name, value in {"key": info.key, "parent": info.parent, **extras}.items():
        if isinstance(value, list):
            yield from (f"  {name}: {brief(each, 300)}" for each in value)
        elif value is not None:
            yield f"  {name}: {brief(value, 300)}"
    yield from _standing(info)
    steps = info.steps
    if len(steps) > _MOST_STEPS:
        unusual = [step for step in steps[:-10] if step.state not in ("succeeded", "queued") or len(step.attempts) > 1]
        steps = unusual[: _MOST_STEPS - 10] + steps[-10:]
    if steps:
        yield f"\nSteps ({len(steps)} of {len(info.steps):,}; --json has all)" if steps is not info.steps else "\nSteps"
    for step in steps:
        yield from _step_lines(step)
    shown = info.operations
    if len(shown) > _MOST_STEPS:
        shown = [each for each in shown if each.state != "confirmed" or len(each.evidence) > 1]
    if shown:
        yield "\nOperations"
    for operation in shown:
        yield from (f"  {line}" for line in operation_lines(operation))
    if info.signals:
        yield "\nSignals"
    for signal in info.signals[-_MOST_STEPS:]:
        why = f": {plain(signal.detail)}" if signal.detail else ""
        yield f"  {clock(signal.sent_at)}  {plain(signal.name)} {brief(signal.value)}  {signal.state}{why}"
    if info.error and info.error.traceback:
        yield "\n" + textwrap.indent(plain(info.error.traceback.rstrip(), lines=True), "  ")
    commands = [command for operation in info.operations for command in resolve_commands(operation)]
    if info.held and extras.get("chat") and not extras.get("recovered_by"):
        commands.append(plain(f"orchestrator chat --chat {shlex.quote(extras['chat'])} ...  (a new request goes on)"))
    commands += info.next
    if not commands and info.state in ("interrupted", "queued"):
        commands = [worker_command(info)]
    if commands:
        yield ""
    yield from _next(list(dict.fromkeys(commands)))
