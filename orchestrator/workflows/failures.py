"""Converts between exceptions and stored errors, and works out which failed calls `resume` should try again."""

from __future__ import annotations

import json
import os
import re
import traceback
from collections.abc import Iterator

from orchestrator.errors import StepFailed
from orchestrator.ledger.history import Ending
from orchestrator.ledger.outcomes import failure
from orchestrator.ledger.states import CallKind, RunState
from orchestrator.workflows.failure_chains import END_OF_RUN, FailureChain

_UNDER_A_LOOP = re.compile("from a running event loop|while another loop is running")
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


def _related(error: BaseException) -> Iterator[BaseException]:
    """Yields the exception, and every one that led to it."""
    seen = set()
    pending: list[BaseException | None] = [error]
    while pending:
        each = pending.pop()
        if each is None or id(each) in seen:
            continue
        seen.add(id(each))
        yield each
        pending += (each.__cause__, each.__context__, *vars(each).get("_other_errors", ()))
        pending += each.exceptions if isinstance(each, BaseExceptionGroup) else ()


def note_timeouts(error: BaseException, failures: FailureChain | None) -> None:
    """A branch has ended with `error`. A `TimeoutError` of asyncio's is put down to the branch's last timeout."""
    if failures is not None and failures.latest_timeout is not None:
        for each in _related(error):
            if isinstance(each, TimeoutError):
                vars(each).setdefault("_position", failures.latest_timeout[1])


def needs_no_loop(error: BaseException) -> bool:
    """Whether synchronous code, such as `asyncio.run` or Django's ORM, has refused to run under an event loop."""
    return any(
        type(each).__name__ == "SynchronousOnlyOperation"
        or (type(each) is RuntimeError and _UNDER_A_LOOP.search(str(each)) is not None)
        for each in _related(error)
    )


class FailureLog:
    """The failures that one replay has given to the workflow's code."""

    def __init__(self) -> None:
        self._failed_calls: list[int] = []
        self._later_calls: list[tuple[int, FailureChain]] = []

    def note_call(self, position: int, after: FailureChain) -> None:
        """Notes a call that may be a reaction to these failures."""
        self._later_calls.append((position, after))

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
        causes = {vars(each)["_position"] for each in _related(error) if "_position" in vars(each)}
        retry = causes or set(self._failed_calls)
        # A task group wraps even a single failure, and its own message would hide that.
        shown = error
        while isinstance(shown, BaseExceptionGroup) and len(shown.exceptions) == 1 and "TaskGroup" in shown.message:
            shown = shown.exceptions[0]
        if isinstance(shown, StepFailed):
            text = failure(shown.type, shown.message, shown.traceback)
        else:
            text = stored_error(shown)
        fatal, known = retry | {END_OF_RUN}, dict[FailureChain, bool]()
        aftermath = {position for position, failures in self._later_calls if failures.includes(fatal, known)}
        return Ending(RunState.FAILED, text, sorted(retry), sorted(aftermath))
