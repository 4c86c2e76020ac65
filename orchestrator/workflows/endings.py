"""Decides how a run ends, once its workflow has returned, has raised, or can never go on."""

from __future__ import annotations

from asyncio import CancelledError
from typing import Any

from orchestrator.errors import InvalidInput
from orchestrator.ledger.history import Ending
from orchestrator.ledger.runs import short_name
from orchestrator.ledger.states import RunState
from orchestrator.workflows import places
from orchestrator.workflows.failures import FailureLog
from orchestrator.workflows.runner import BranchRunner


def ending_of(runner: BranchRunner, failures: FailureLog, is_cancelled: bool) -> Ending:
    value, error = runner.result or _deadlock(runner)
    error = runner.loop.refusal or error or _never_awaited(runner)
    if error is None and not is_cancelled:
        return Ending(RunState.SUCCEEDED, value)
    if error is None or (is_cancelled and isinstance(error, CancelledError)):
        return Ending(RunState.CANCELLED, None)
    ending = failures.ending(error)
    return Ending(RunState.CANCELLED, ending.outcome) if is_cancelled else ending


def _deadlock(runner: BranchRunner) -> tuple[Any, BaseException]:
    place = places.of_waiting_code(next(reversed(runner.live)))
    return None, InvalidInput(
        f"the workflow can never go on: no call or timer is open that could end its wait ({place})",
        "Look for a lock, an event or a queue that no task will release, or for a thread, which belongs in a step.",
        code="deadlock",
    )


def _never_awaited(runner: BranchRunner) -> InvalidInput | None:
    if not runner.scope.unawaited:
        return None
    name = short_name(next(iter(runner.scope.unawaited)).definition)
    return InvalidInput(f"{name}(...) was called but never awaited, so it did not run", "Put `await` before it.")
