"""Durable jobs that check the destination before they repeat an action."""

import importlib
from typing import TYPE_CHECKING

from orchestrator.app import App, Effect, Job, Run, Step, Workflow
from orchestrator.errors import (
    Cancelled,
    Fail,
    Hold,
    InvalidInput,
    LedgerError,
    NotApplied,
    OrchestratorError,
    Refused,
    Retry,
    RunBlocked,
    RunCancelled,
    RunFailed,
    RunNotFound,
    StepFailed,
    StepStopped,
)
from orchestrator.ledger.records import OperationInfo, RunInfo, RunStatus, StepInfo
from orchestrator.reconcile import Absent, Found, Unknown
from orchestrator.tasks.context import Operation, StepContext, current_run, current_step
from orchestrator.workflows.calls import Call, gather, new_id, now, sleep, wait_for_signal

__all__ = [
    "Absent",
    "App",
    "Call",
    "Cancelled",
    "Effect",
    "Fail",
    "Found",
    "Hold",
    "InvalidInput",
    "Job",
    "LedgerError",
    "NotApplied",
    "Operation",
    "OperationInfo",
    "OrchestratorError",
    "Refused",
    "Retry",
    "Run",
    "RunBlocked",
    "RunCancelled",
    "RunFailed",
    "RunInfo",
    "RunNotFound",
    "RunStatus",
    "Step",
    "StepContext",
    "StepFailed",
    "StepInfo",
    "StepStopped",
    "Unknown",
    "Workflow",
    "current_run",
    "current_step",
    "gather",
    "new_id",
    "now",
    "sleep",
    "wait_for_signal",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """`orchestrator.inventory` and its like load on first use."""
        if name in ("agent", "inventory", "testing"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
