"""How a workflow's exception becomes its run's error, and which calls `resume` should then try again."""

from __future__ import annotations

import os
import traceback
from collections.abc import Sequence

from orchestrator.errors import StepFailed
from orchestrator.ledger.history import Ending
from orchestrator.ledger.outcomes import failure
from orchestrator.workflows.branches import Failures

NOT_ASYNCIO = (
    "a workflow cannot await anything of asyncio's. Use orchestrator's `sleep` and `gather`, "
    "and move other awaits into an `async def` step"
)
_ENGINE = tuple(os.path.join(os.path.dirname(os.path.dirname(__file__)), room, "") for room in ("tasks", "workflows"))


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
        pending += (each.__cause__, each.__context__, *vars(each).get("_alongside", ()))
        pending += each.exceptions if isinstance(each, BaseExceptionGroup) else ()
    return positions


def failed(error: BaseException, failed_calls: Sequence[int], answers: Sequence[tuple[int, Failures]]) -> Ending:
    """`answers` are the calls that were made after some failure, each with the failures that it followed."""
    retry = _causes(error) or set(failed_calls)
    fatal: dict[Failures | None, bool] = {None: False}

    def is_fatal(failures: Failures | None) -> bool:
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
    return Ending("failed", text, sorted(retry), [position for position, failures in answers if is_fatal(failures)])
