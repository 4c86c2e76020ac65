"""Waiting for a scan or a verification."""

from __future__ import annotations

from typing import TypeVar

from orchestrator import Run
from orchestrator.cli.pace import Pace
from orchestrator.cli.waiting import until_at_rest

T = TypeVar("T")


def counts_bytes(message: str) -> bool:
    """Reading says how many files it has done, and is measured in bytes. The other stages are measured in files."""
    return message.endswith(" files")


def result_of(run: Run[T]) -> T:
    until_at_rest(run, pace=Pace(counts_bytes))
    return run.result()
