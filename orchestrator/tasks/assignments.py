"""A claim as its worker keeps it, the slot of a thread, and what a task's code yields when it must wait.

The code of a task is a generator. Where it yields, it may lose its thread, and another thread goes on with it later.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Generator
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

from orchestrator.ledger import Transaction
from orchestrator.ledger.attempts import Success
from orchestrator.ledger.claims import Claimer
from orchestrator.ledger.tasks import Claim
from orchestrator.tasks.attempt import Attempt


@dataclass(slots=True)
class LastWrite:
    """Ends the claim. The task is sent the result of `work` once that is durable, or is thrown its exception.

    `work` is given a claimer if it may claim the run's next step. It then returns that claim in an `Advanced`.
    A `Success` is recorded together with the others of its commit.
    """

    work: Callable[[Transaction, Claimer | None], Any] | Success
    may_wait: bool = False  # whether the thread may run other quick tasks first, so that they share one commit
    is_simple: bool = False  # whether it locks only its own run, and goes on to a single step

    @classmethod
    def of(cls, work: Callable[[Transaction], object], may_wait: bool = False) -> LastWrite:
        return cls(lambda tx, _: work(tx), may_wait)


class Suspension(NamedTuple):
    """Frees the thread. `start` is given a function that lets the task go on, which any thread or loop may call."""

    start: Callable[[Callable[[], None]], None]


# It returns the exception that ended the attempt, if one did.
Routine = Generator[LastWrite | Suspension, Any, BaseException | None]


class Assignment:
    """One claim, from the commit that makes it until its task has ended."""

    __slots__ = (
        "attempt",
        "claim",
        "error",
        "is_written",
        "key",
        "next",
        "result",
        "routine",
        "since",
        "task",
        "write",
    )

    def __init__(self, claim: Claim, since: float = 0.0) -> None:
        self.claim = claim
        self.key = claim.generation, claim.ticket
        self.since = since or time.monotonic()  # when its run was taken from the queue
        self.attempt: Attempt | None = None
        self.routine: Routine | None = None  # once its task has begun
        self.task: Any = None  # Huey's task, until Huey has been told how it ended
        self.write: LastWrite | None = None
        self.result: Any = None  # of that write
        self.error: Exception | None = None
        self.is_written = False
        self.next: Assignment | None = None  # was claimed by that write, and goes to the same thread


KEY = attrgetter("key")
Handler = Callable[[Assignment], Routine]


class WorkerSlot:
    """What one thread is working on."""

    def __init__(self, is_extra: bool = False) -> None:
        self.is_extra = is_extra  # the thread only advances racing runs, and ends when none is ready
        self.thread: int | None = None
        self.busy = is_extra
        self.lost = False  # the thread has been replaced, and ends when its step does
        self.current: Assignment | None = None
        self.claimer: Claimer | None = None  # takes only what fits in the worker
