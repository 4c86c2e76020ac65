"""Admitting quarantined tasks: those that keep being interrupted, and runs whose code does not match their history.

When a worker dies, all its tasks are interrupted, although only one may be the cause. Running the suspects apart from
each other shows which one it is, so that the others are not blamed.
"""

from __future__ import annotations

import functools
import time
from collections.abc import Iterable

from orchestrator.ledger import claims, tasks
from orchestrator.ledger.claims import Quarantined, Rank
from orchestrator.tasks.dispatcher import Dispatcher

# A worker is not emptied for a suspect while a step that has run this long would keep it waiting.
_LONG_STEP = 30.0


class Suspects:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._tried: set[str] = set()

    def admit(self, waiting: Iterable[Quarantined], first_ready: Rank | None) -> None:
        """Hands out those that may run now.

        Other claims pause for one that must run alone, and for one whose turn has come while every thread is busy.
        """
        dispatcher = self._dispatcher
        pause = False
        untried = (each for each in waiting if each.mismatch not in self._tried and not dispatcher.closed)
        for task in sorted(untried, key=lambda each: (each.rank[0], -each.interruptions, each.rank)):
            has_its_turn = first_ready is None or task.rank < first_ready
            if task.interruptions >= tasks.ISOLATED:
                if not has_its_turn or self._has_long_step():
                    continue
                dispatcher.pause(True)
                pause = bool(dispatcher.current_claims()) or self._hand_out(task)
            elif self._most_interruptions() >= (tasks.ISOLATED if task.mismatch else tasks.SUSPECT):
                continue
            elif len(dispatcher.current_claims()) < sum(not slot.lost for slot in dispatcher.slots):
                self._hand_out(task)
            else:
                pause = has_its_turn
            if pause:
                break
        dispatcher.pause(pause or self._most_interruptions() >= tasks.ISOLATED)

    def _hand_out(self, task: Quarantined) -> bool:
        dispatcher = self._dispatcher
        claim = dispatcher.ledger.write(
            functools.partial(claims.claim_quarantined, claimer=dispatcher.claimer, task=task.task)
        )
        if claim is not None:
            self._tried.update([task.mismatch] if task.mismatch else [])
            dispatcher.assign(claim)
        return claim is not None

    def _most_interruptions(self) -> int:
        return max((claim.interruptions for claim in self._dispatcher.current_claims() if claim), default=0)

    def has_tried(self, mismatches: Iterable[Quarantined]) -> bool:
        return all(each.mismatch in self._tried for each in mismatches)

    def tried(self) -> frozenset[str]:
        """Returns the mismatches whose claims have been committed so far."""
        return frozenset(self._tried)

    def _has_long_step(self) -> bool:
        now = time.monotonic()
        return any(slot.attempt and not slot.lost and now - slot.since > _LONG_STEP for slot in self._dispatcher.slots)
