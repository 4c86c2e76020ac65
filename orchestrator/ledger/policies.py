"""What the ledger must know of a definition to claim its tasks. Workers bring it with them, and it is not stored."""

from __future__ import annotations

from typing import NamedTuple

from orchestrator.ledger.states import JobKind


class Limits(NamedTuple):
    """The limits of one limit group."""

    concurrency: int | None = None
    rate_count: int | None = None
    rate_period: float | None = None


class ClaimPolicy(NamedTuple):
    """What a claim must know of a definition."""

    kind: JobKind
    idempotent: bool = False
    settle: float = 0.0
    concurrency: int | None = None
    rate: tuple[int, float] | None = None
    needs_result: bool = True
    group_limits: Limits | None = None  # of a workflow, or of a step with `per`, in place of the two limits above
    queue: str | None = None  # workflows and the built-in jobs have none

    @property
    def has_limits(self) -> bool:
        return self.concurrency is not None or self.rate is not None
