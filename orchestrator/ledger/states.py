"""Every state that the ledger stores, and the transitions that are allowed between them.

These spellings are stored in ledgers and printed as JSON, so they never change. Tests compare this module with the
schema's constraints and with docs/states.md. SQL spells a state out, because a partial index serves only a literal.
"""

from __future__ import annotations

from enum import StrEnum, auto
from typing import Any


class JobKind(StrEnum):
    WORKFLOW = auto()
    STEP = auto()
    EFFECT = auto()


class RunState(StrEnum):
    """Every state but the first is an end. To stop an open run for a while, give it a `HoldReason`."""

    OPEN = auto()
    SUCCEEDED = auto()
    FAILED = auto()
    CANCELLED = auto()


class ReportedState(StrEnum):
    """The state of a run as people see it. For an open run it is not stored: `queries/run_status.py` derives it."""

    QUEUED = auto()
    RUNNING = auto()
    WAITING = auto()
    INTERRUPTED = auto()
    BLOCKED = auto()
    CANCELLING = auto()
    SUCCEEDED = auto()
    FAILED = auto()
    CANCELLED = auto()


class HoldReason(StrEnum):
    INTERRUPTED = auto()  # the workflow has on_interrupt="hold"
    ABANDONED = auto()  # the workflow has on_interrupt="abandon"
    CTRL_C = auto()
    STEP = auto()  # a step raised `Hold`
    BACKUP = auto()  # the ledger is a backup or has been copied


class CancelCause(StrEnum):
    """Why the engine has cancelled a run that no person did."""

    DEADLINE = auto()
    PARENT = auto()  # the task that awaited it was cancelled


class InterruptPolicy(StrEnum):
    """A workflow's `on_interrupt`, from the most lenient to the strictest."""

    RESUME = auto()
    HOLD = auto()
    ABANDON = auto()


class CallKind(StrEnum):
    """What a row of `steps` records."""

    STEP = auto()
    EFFECT = auto()
    CHILD = auto()
    SLEEP = auto()
    SIGNAL = auto()
    VALUE = auto()  # `now()`, `new_id()` or `publish()`


class StepState(StrEnum):
    OPEN = auto()
    SUCCEEDED = auto()
    FAILED = auto()
    CANCELLED = auto()
    DROPPED = auto()  # it will never have an outcome


class Matching(StrEnum):
    """Exceptions to the rule that a replay must make each recorded call again. Only the first two are stored."""

    OPTIONAL = auto()  # it is no mismatch if the code does not make this call
    LOOSE = auto()  # it matches whatever its arguments are
    AFTERMATH = auto()  # it is optional, and it succeeded after a failure that was then resumed
    DROPPED = auto()  # it was given up, and must be made again


class AttemptOutcome(StrEnum):
    SUCCEEDED = auto()
    FAILED = auto()
    TIMED_OUT = auto()
    INTERRUPTED = auto()
    STOPPED = auto()
    CANCELLED = auto()


class TaskKind(StrEnum):
    STEP = auto()  # run one attempt of a step or an effect
    ADVANCE = auto()  # run a workflow's code until it has to wait
    RECONCILE = auto()  # ask whether an operation happened


class TaskState(StrEnum):
    READY = auto()
    SUSPECT = auto()  # ready, but interrupted so often that it is kept apart from other tasks
    DELAYED = auto()
    HELD = auto()  # its run is held
    PARKED = auto()  # it waits for evidence, a person, a replay, another run or its turn under a limit
    CLAIMED = auto()


class TaskCause(StrEnum):
    """Why a task is delayed or parked, or was queued again."""

    DELAY = auto()
    SLEEP = auto()
    TIMEOUT = auto()  # of a wait for a signal
    RETRY = auto()
    SETTLE = auto()
    RECHECK = auto()  # an uncertain operation is asked about again
    PROCESS = auto()  # the same, while what its effect started is still running, so the block may end by itself
    INTERRUPTED = auto()
    UNMATCHED = auto()  # a replay must first show that the code still makes this call
    NEWER_CODE = auto()
    PREREQUISITE = auto()  # another run must succeed first
    LIMIT = auto()  # its limit group is full, or another task of the group goes first
    ANCESTOR = auto()  # it was resumed together with an ancestor, which must first get a slot
    PAUSED = auto()  # it would start a run of a paused workflow


class BlockReason(StrEnum):
    UNCERTAIN_OPERATION = auto()
    MISSING_RESULT = auto()
    HISTORY_MISMATCH = auto()
    CRASH_LOOP = auto()
    INCOMPATIBLE_CHECKPOINT = auto()


class OperationState(StrEnum):
    PREPARED = auto()
    CONFIRMED = auto()
    NOT_APPLIED = auto()
    FAILED = auto()
    UNCERTAIN = auto()


class EvidenceSource(StrEnum):
    EFFECT = auto()
    RECONCILER = auto()
    PERSON = auto()
    ENGINE = auto()


class Observation(StrEnum):
    """What a piece of evidence says. It is stored in the column `verdict`."""

    RETURNED = auto()  # these five come from the effect's own attempt
    RAISED = auto()
    TIMED_OUT = auto()
    INTERRUPTED = auto()
    FAILED = auto()
    FOUND = auto()  # these three come from a reconciler
    ABSENT = auto()
    UNKNOWN = auto()
    APPLIED = auto()  # from a person
    NOT_APPLIED = auto()  # from a person, or from an effect that raised `NotApplied`
    NO_RECONCILER = auto()  # the last two say why no reconciler was asked, and are never stored
    REPEAT = auto()  # the effect is idempotent, so it is simply tried again


class SignalState(StrEnum):
    PENDING = auto()
    DELIVERED = auto()
    SET_ASIDE = auto()  # its value does not fit the type that the workflow waits for


class GenerationState(StrEnum):
    ALIVE = auto()
    SILENT = auto()  # it has lost its claims, but its process may still act
    STOPPED = auto()
    DEAD = auto()


ENDED = (ReportedState.SUCCEEDED, ReportedState.FAILED, ReportedState.CANCELLED)

_DECIDED = {OperationState.CONFIRMED, OperationState.NOT_APPLIED, OperationState.FAILED}
# For each table and each state, the states that may follow it. The key None has the states in which a row may begin.
TRANSITIONS: dict[str, dict[Any, set[Any]]] = {
    "runs": {
        None: {RunState.OPEN},
        RunState.OPEN: {RunState.SUCCEEDED, RunState.FAILED, RunState.CANCELLED},
        RunState.FAILED: {RunState.OPEN},
    },
    "steps": {
        None: {StepState.OPEN},
        StepState.OPEN: {StepState.SUCCEEDED, StepState.FAILED, StepState.CANCELLED, StepState.DROPPED},
        StepState.FAILED: {StepState.OPEN},
        StepState.CANCELLED: {StepState.OPEN},
        # A success is taken back if a person gave a result that no workflow could read, if `resume` starts a timeout
        # again, or if a signal came for a wait that was already cancelled.
        StepState.SUCCEEDED: {StepState.OPEN, StepState.CANCELLED},
    },
    "tasks": {
        None: {TaskState.READY, TaskState.DELAYED, TaskState.HELD},
        **{state: set(TaskState) for state in (TaskState.READY, TaskState.SUSPECT, TaskState.PARKED)},
        **{state: set(TaskState) - {TaskState.CLAIMED} for state in (TaskState.DELAYED, TaskState.HELD)},
        TaskState.CLAIMED: set(TaskState),
    },
    "operations": {
        None: {OperationState.PREPARED},
        OperationState.PREPARED: _DECIDED | {OperationState.UNCERTAIN},
        OperationState.UNCERTAIN: _DECIDED | {OperationState.PREPARED},
        OperationState.NOT_APPLIED: {OperationState.PREPARED},
        OperationState.FAILED: {OperationState.PREPARED},
    },
}
