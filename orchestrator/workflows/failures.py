"""Converts between exceptions and stored errors, and works out which failed calls `resume` should try again."""

from __future__ import annotations

import json
import os
import traceback

from orchestrator.errors import StepFailed
from orchestrator.ledger.history import Ending
from orchestrator.ledger.outcomes import failure
from orchestrator.ledger.states import CallKind, RunState
from orchestrator.workflows.branches import FailureChain

NOT_ASYNCIO = (
    "a workflow cannot await anything of asyncio's. Use orchestrator's `sleep` and `gather`, "
    "and move other awaits into an `async def` step"
)
_ENGINE = tuple(os.path.join(os.path.dirname(os.path.dirname(__file__)), name, "") for name in ("tasks", "workflows"))


def stored_error(error: BaseException) -> str:
    """An exception as the ledger keeps it, without the engine's own frames."""
    try:
        message = str(error)
    except Exception:
        message = "(its __str__ failed)"
    if isinstance(error, SystemExit):
        message = f"it called sys.exit({'' if error.code is None else repr(error.code)})"
    summary = traceback.TracebackException.from_exception(error)
    summary.stack[:] = [frame for frame in summary.stack if not frame.filename.startswith(_ENGINE)]
    return failure(type(error).__name__, message, "".join(summary.format()))


def _causes(error: BaseException) -> set[int]:
    """The positions of the failed calls that led to this exception."""
    positions, seen = set(), set()
    pending: list[BaseException | None] = [error]
    while pending:
        each = pending.pop()
        if each is None or id(each) in seen:
            continue
        seen.add(id(each))
        if "_position" in vars(each):
            positions.add(vars(each)["_position"])
        pending += (each.__cause__, each.__context__, *vars(each).get("_other_errors", ()))
        pending += each.exceptions if isinstance(each, BaseExceptionGroup) else ()
    return positions


class FailureLog:
    """The failures that one replay has given to the workflow's code."""

    def __init__(self) -> None:
        self._failed_calls: list[int] = []
        self.later_calls: list[tuple[int, FailureChain]] = []  # each call made after a failure, with those failures

    def exception_for(self, position: int, kind: CallKind, stored: str) -> Exception:
        """The exception that a failed call raises in the workflow."""
        fields = json.loads(stored)
        error = TimeoutError(fields["message"]) if kind == CallKind.SIGNAL else StepFailed(**fields)
        vars(error)["_position"] = position
        if kind != CallKind.SIGNAL:
            self._failed_calls.append(position)
        return error

    def ending(self, error: BaseException) -> Ending:
        """How the run ends if its workflow raises `error`."""
        retry = _causes(error) or set(self._failed_calls)
        fatal: dict[FailureChain | None, bool] = {None: False}

        def is_fatal(failures: FailureChain | None) -> bool:
            chain = []
            while failures is not None and failures not in fatal:
                chain.append(failures)
                failures = failures.earlier
            verdict = fatal[failures]
            for link in reversed(chain):
                verdict = fatal[link] = verdict or not retry.isdisjoint(link.positions)
            return verdict

        if isinstance(error, StepFailed):
            text = failure(error.type, error.message, error.traceback)
        elif isinstance(error, RuntimeError) and "event loop" in str(error):
            text = stored_error(RuntimeError(f"{error}: {NOT_ASYNCIO}").with_traceback(error.__traceback__))
        else:
            text = stored_error(error)
        aftermath = [position for position, failures in self.later_calls if is_fatal(failures)]
        return Ending(RunState.FAILED, text, sorted(retry), aftermath)
