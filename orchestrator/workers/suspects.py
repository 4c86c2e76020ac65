"""Tasks that the ordinary claim leaves out: those that keep being interrupted, and runs that no longer match.

When a worker dies, every task in it is interrupted, though one may be the cause. Keeping the suspects apart
finds which, so that its neighbours are not blamed.
"""

from __future__ import annotations

import functools
import time
from collections.abc import Iterable

from orchestrator.ledger import claims, tasks
from orchestrator.ledger.claims import Rank, Special
from orchestrator.tasks.dispatcher import Dispatcher

# A worker is not emptied for a suspect while a step that has run this long would keep it waiting.
_LONG_STEP = 30.0


class Suspects:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._tried: set[str] = set()

    def admit(self, waiting: Iterable[Special], first_ready: Rank | None) -> None:
        """Hands out those that may run now.

        Other claims pause for one that must run alone, and for one whose turn has come while every thread is busy.
        """
        dispatcher = self._dispatcher
        pause = False
        untried = (each for each in waiting if each.mismatch not in self._tried and not dispatcher.closed)
        for special in sorted(untried, key=lambda each: (each.rank[0], -each.interruptions, each.rank)):
            has_its_turn = first_ready is None or special.rank < first_ready
            if special.interruptions >= tasks.LONELY:
                if not has_its_turn or self._has_long_step():
                    continue
                dispatcher.pause(True)
                pause = bool(dispatcher.in_hand()) or self._hand_out(special)
            elif self._worst() >= (tasks.LONELY if special.mismatch else tasks.SUSPECT):
                continue
            elif len(dispatcher.in_hand()) < sum(not slot.lost for slot in dispatcher.slots):
                self._hand_out(special)
            else:
                pause = has_its_turn
            if pause:
                break
        dispatcher.pause(pause or self._worst() >= tasks.LONELY)

    def _hand_out(self, special: Special) -> bool:
        dispatcher = self._dispatcher
        claim = dispatcher.ledger.write(
            functools.partial(claims.claim_special, claimer=dispatcher.claimer, task=special.task)
        )
        if claim is not None:
            self._tried.update([special.mismatch] if special.mismatch else [])
            dispatcher.hand(claim)
        return claim is not None

    def _worst(self) -> int:
        return max((claim.interruptions for claim in self._dispatcher.in_hand() if claim), default=0)

    def has_tried(self, mismatches: Iterable[Special]) -> bool:
        return all(each.mismatch in self._tried for each in mismatches)

    def tried(self) -> frozenset[str]:
        """The mismatches whose claims have been committed so far."""
        return frozenset(self._tried)

    def _has_long_step(self) -> bool:
        now = time.monotonic()
        return any(slot.attempt and not slot.lost and now - slot.since > _LONG_STEP for slot in self._dispatcher.slots)
