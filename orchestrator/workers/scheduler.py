"""A worker's schedules: one run for each due time, and after downtime one for the latest that was missed."""

from __future__ import annotations

import functools
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.ledger import Ledger, schedules
from orchestrator.ledger.runs import Submission
from orchestrator.workers.cron import Cron

logger = logging.getLogger("orchestrator")


@dataclass(frozen=True)
class Schedule:
    id: str
    cron: Cron
    submission: Submission
    skips_overlap: bool = False


class Scheduler:
    def __init__(self, ledger: Ledger, entries: Sequence[Schedule]) -> None:
        self._ledger = ledger
        self._entries = entries
        self._served: dict[str, float] = {}

    def fire_due(self, now: float) -> None:
        for entry in self._entries:
            if self._served.get(entry.id, float("inf")) > now + 1:  # at first, and when the clock has gone back
                served_until = functools.partial(schedules.served_until, schedule=entry.id, now=now)
                self._served[entry.id] = self._ledger.write(served_until)
            if now // 60 <= self._served[entry.id] // 60:
                continue
            due = entry.cron.latest(self._served[entry.id], now)
            if due is not None:
                fire = functools.partial(
                    schedules.fire, schedule=entry.id, due=due, new=entry.submission, skips_overlap=entry.skips_overlap
                )
                if run := self._ledger.write(fire):
                    logger.info("started %s on schedule", run, extra={"run": run})
            self._served[entry.id] = now
