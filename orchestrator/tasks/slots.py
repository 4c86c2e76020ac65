"""Where a worker keeps each of its claims: in the slot of a thread, or detached from any thread."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from orchestrator.ledger.claims import Claimer
from orchestrator.ledger.tasks import Claim
from orchestrator.tasks.attempt import Attempt
from orchestrator.tasks.capacity import Reservation


class WorkerSlot:
    """What one thread is working on."""

    def __init__(self, is_extra: bool = False) -> None:
        self.is_extra = is_extra  # the thread only advances racing runs, and ends when none is ready
        self.thread: int | None = None
        self.busy = is_extra
        self.lost = False  # the thread has been replaced, and ends when its step does
        self.claim: Claim | None = None
        self.attempt: Attempt | None = None  # if it comes with the claim, its coroutine has ended
        self.task: Any = None  # Huey's task for the claim
        self.batch: Sequence[Detached] = ()  # other ended attempts, to be recorded in the same commit
        self.next: Claim | None = None  # claimed by the commit that ended `claim`
        self.reservation: Reservation | None = None  # of the write that it is making
        self.claimer: Claimer | None = None  # admits tasks under that reservation
        self.finished = True
        self.since = 0.0


@dataclass(slots=True, eq=False)
class Detached:
    """A claim that no thread holds. It waits for a thread, or its coroutine is on the event loop."""

    claim: Claim
    since: float
    attempt: Attempt | None = None
    task: Any = None
    batch: list[Detached] = field(default_factory=list)
