"""The options with which a job is submitted or run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from orchestrator.ledger import Transaction


@dataclass(frozen=True)
class Options:
    key: str | None = None
    priority: int = 0
    delay: float = 0.0
    deadline: float | None = None
    after: tuple[str, ...] = ()
    fresh: bool = False
    threads: int = 8
    async_steps: int | None = None
    any_host: bool = False
    alongside: Callable[[Transaction, str], None] | None = None  # runs in the commit that stores a new run
    identity: str | None = None  # what makes two foreground calls equal, in place of all their arguments
    earlier: int | None = None  # the run that a foreground call takes up, in place of one that an equal call left
