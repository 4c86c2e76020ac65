"""Admitting quarantined tasks: those that keep being interrupted, and runs whose code does not match their history.

When a worker dies, all its tasks are interrupted, although only one may be the cause. Running the suspects apart from
each other shows which one it is, so that the others are not blamed.
"""

from __future__ import annotations

import time
from collections.abc import Iterable

from orchestrator.ledger import tasks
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

        Other claims pause for one that must run alone, and for one whose turn has come while the worker is full.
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
                pause = not dispatcher.wait_until_idle(0) or self._hand_out(task)
            elif dispatcher.most_interruptions() >= (tasks.ISOLATED if task.mismatch else tasks.SUSPECT):
                continue
            elif dispatcher.has_room(task.kind, task.definition):
                self._hand_out(task)
            else:
                pause = has_its_turn
            if pause:
                break
        dispatcher.pause(pause or dispatcher.most_interruptions() >= tasks.ISOLATED)

    def _hand_out(self, task: Quarantined) -> bool:
        if is_claimed := self._dispatcher.assign(task):
            self._tried.update([task.mismatch] if task.mismatch else [])
        return is_claimed

    def has_tried(self, mismatches: Iterable[Quarantined]) -> bool:
        return all(each.mismatch in self._tried for each in mismatches)

    def tried(self) -> frozenset[str]:
        """Returns the mismatches whose claims have been committed so far."""
        return frozenset(self._tried)

    def _has_long_step(self) -> bool:
        began = self._dispatcher.oldest_step()
        return began is not None and time.monotonic() - began > _LONG_STEP
