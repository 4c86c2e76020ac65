"""Recovering from generations that are gone. A boot and every live worker run the same sweep."""

from __future__ import annotations

import contextlib
import functools
import logging
from collections.abc import Callable

from orchestrator.ledger import Ledger, generations
from orchestrator.ledger.generations import GenerationRow

logger = logging.getLogger("orchestrator")


def sweep(ledger: Ledger, may_fence: Callable[[GenerationRow, float], bool] | None = None) -> None:
    """Takes over from the dead; and from the silent, where `may_fence(generation, now)` allows."""
    with ledger.read() as tx:
        now, unended, holding = tx.now, generations.unended(tx), generations.holding_claims(tx)
    for row in unended:
        state = generations.seen_as(ledger, row, now)
        trusted = may_fence is not None and may_fence(row, now)
        if state == "dead":
            ledger.write(functools.partial(generations.recover, generation=row.id, state="dead"))
            if (path := generations.lock_path(ledger, row)) is not None:
                with contextlib.suppress(OSError):
                    path.unlink()
            if row.id in holding:
                logger.info("generation %d (process %d) is dead; recovered its work", row.id, row.pid)
        elif state == "silent" and row.state == "alive" and trusted:
            fenced = ledger.write(functools.partial(generations.fence, generation=row.id))
            if fenced:
                logger.warning("generation %d (process %d on %s) is silent; fenced it", row.id, row.pid, row.host)
    for generation in holding - {row.id for row in unended if row.state == "alive"}:
        ledger.write(functools.partial(generations.recover, generation=generation, state=None))
