"""The exceptions of the public API."""

from __future__ import annotations

from datetime import timedelta
from typing import TYPE_CHECKING, Any

Duration = float | timedelta


class OrchestratorError(Exception):
    """An error with a cause (`message`), a next step (`hint`) and a stable `code` for programs."""

    message: str
    hint: str | None
    code: str = "error"
    exit_code = 2

    def __init__(self, message: str, hint: str | None = None, *, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint
        if code is not None:
            self.code = code

    def __str__(self) -> str:
        if not self.hint:
            return self.message
        return f"{self.message.rstrip('.')}. {self.hint}"


class InvalidInput(OrchestratorError, ValueError):
    """An argument, a value or a setting is wrong. Nothing was stored."""

    code = "invalid_input"


class Refused(OrchestratorError):
    """The request is valid, but not in the present state. Nothing was changed."""

    code = "refused"


class NotFound(OrchestratorError, LookupError):
    """Nothing in the ledger has that id or name."""

    code = "not_found"


class RunNotFound(NotFound):
    """No run has an id that is, or begins with, the given text."""

    code = "run_not_found"


class MissingExtra(OrchestratorError, ImportError):
    """A feature needs packages that are not installed."""

    code = "missing_extra"

    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the `{extra}` extra", f"From the project's folder, run: pip install '.[{extra}]'"
        )


class LedgerError(OrchestratorError):
    """The ledger cannot be opened, read or written."""

    code = "ledger_error"


class LedgerUnavailable(LedgerError):
    """The disk is full or the server cannot be reached. The same write may work later, so workers wait and retry."""

    code = "ledger_unavailable"


class IncompatibleCheckpoint(Refused):
    """A checkpoint is damaged, or was written with other rules or another version. In a step, it blocks the run."""

    code = "incompatible_checkpoint"


class RunFailed(OrchestratorError):
    """The run ended with an error, whose class name is `type`."""

    type: str
    traceback: str
    code = "run_failed"
    exit_code = 1

    def __init__(self, message: str, hint: str | None = None, *, type: str = "", traceback: str = "") -> None:
        super().__init__(message, hint)
        self.type = type
        self.traceback = traceback


class RunCancelled(OrchestratorError):
    """The run was cancelled."""

    code = "run_cancelled"
    exit_code = 1


class RunBlocked(OrchestratorError):
    """The run needs evidence or a person. `reason` says why it is blocked, or is "held" for a held run."""

    reason: str
    code = "run_blocked"
    exit_code = 3

    def __init__(self, message: str, hint: str | None = None, *, reason: str = "held") -> None:
        super().__init__(message, hint)
        self.reason = reason


class StepFailed(Exception):
    """Raised in a workflow when a step has failed and has no retries left. A replay raises the same error."""

    type: str
    message: str
    traceback: str

    def __init__(self, type: str, message: str, traceback: str = "") -> None:
        super().__init__(type, message, traceback)
        self.type = type
        self.message = message
        self.traceback = traceback

    def __str__(self) -> str:
        return f"{self.type}: {self.message}"


class Retry(Exception):
    """Fails this attempt and sets the next wait. It uses one of the `retries`, and is no evidence about an effect."""

    def __init__(self, after: Duration | None = None) -> None:
        super().__init__("the step asked to be tried again")
        self.after = None if after is None else seconds(after, "after")


class NotApplied(Exception):
    """An effect raises this if nothing happened at the destination. It may then be retried, within its `retries`."""

    def __init__(self, message: str, after: Duration | None = None) -> None:
        super().__init__(message)
        self.after = None if after is None else seconds(after, "after")


class Fail(Exception):
    """A known, final failure, such as a declined card. The call is neither retried nor reconciled."""


class Hold(Exception):
    """A step raises this to hold the run until a person resumes it. The step then starts again, and uses no retry."""


class StepStopped(BaseException):
    """Raised by `progress`, `save` and `check` when the step must stop. Do not swallow it."""


_LONGEST = 1000 * 365 * 86400


def seconds(duration: Any, name: str) -> float:
    """Returns the duration in seconds. If it is invalid, raises `InvalidInput` with the setting's `name`."""
    value = duration.total_seconds() if isinstance(duration, timedelta) else duration
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= _LONGEST:
        raise InvalidInput(f"{name} is {duration!r}", "Give seconds or a timedelta, from zero to 1,000 years.")
    return float(value)


# `Cancelled` is raised at the `await` of a workflow whose run or task is cancelled. It is asyncio's own class, because
# task groups and timeouts accept no other. It loads on first use, so that clients need not import asyncio.
if TYPE_CHECKING:
    from asyncio import CancelledError as Cancelled  # noqa: F401
else:

    def __getattr__(name: str) -> object:
        if name != "Cancelled":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from asyncio import CancelledError

        return CancelledError
