"""Tasks that the ordinary claim leaves out: those that keep being interrupted, and runs that no longer match.

When a worker dies, every task in it is interrupted, though one may be the cause. Keeping the suspects apart
finds which, so that its neighbours are not blamed.
"""

from __future__ import annotations

import functools
import time

from orchestrator.ledger import claims, queue
from orchestrator.tasks.dispatch import Dispatcher

# A worker is not emptied for a suspect while a step that has run this long would keep it waiting.
_LONG_STEP = 30.0


class Suspects:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._tried: set[str] = set()

    def admit(self, waiting: list[tuple[int, int, str | None]]) -> None:
        """Hands out those of `claims.specials` that may run now. Other claims pause for one that must run alone."""
        dispatcher = self._dispatcher
        pause = False
        for task, interruptions, mismatch in waiting if not dispatcher.closed else ():
            if interruptions >= queue.LONELY and not self._has_long_step():
                pause = True
                dispatcher.pause(True)
            in_hand = dispatcher.in_hand()
            worst = max((claim.interruptions for claim in in_hand if claim), default=0)
            if mismatch is not None:
                admitted = mismatch not in self._tried and worst < queue.LONELY and not pause
            elif interruptions >= queue.LONELY:
                admitted = pause and not in_hand
            else:
                admitted = worst < queue.SUSPECT and not pause
            if admitted and len(in_hand) < sum(not desk.lost for desk in dispatcher.desks):
                take = functools.partial(claims.claim_special, claimer=dispatcher.claimer, task=task)
                if (claim := dispatcher.ledger.write(take)) is not None:
                    self._tried.update([mismatch] if mismatch else [])
                    dispatcher.hand(claim)
        alone = any(claim and claim.interruptions >= queue.LONELY for claim in dispatcher.in_hand())
        dispatcher.pause(pause or alone)

    def tried(self) -> frozenset[str]:
        """The mismatches whose claims have been committed so far."""
        return frozenset(self._tried)

    def _has_long_step(self) -> bool:
        now = time.monotonic()
        return any(desk.attempt and not desk.lost and now - desk.since > _LONG_STEP for desk in self._dispatcher.desks)
