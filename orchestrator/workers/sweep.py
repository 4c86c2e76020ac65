"""Recovering from generations that are gone. A boot and every live worker run the same sweep."""

from __future__ import annotations

import contextlib
import functools
import logging
import time

from orchestrator.ledger import Ledger, generations
from orchestrator.ledger.generations import GenerationRow
from orchestrator.ledger.states import GenerationState

logger = logging.getLogger("orchestrator")

_STALL = 2.0  # a longer gap between two sweeps means that this worker, or the database, stood still


class Leases:
    """Decides whose lease has run out. It never uses the wall clock, because that may jump."""

    def __init__(self) -> None:
        self._heard: dict[GenerationRow, float] = {}  # when each peer's latest heartbeat was first seen
        self._calm_since = self._swept_at = time.monotonic()
        self._has_stalled = False

    def expired(self, silences: dict[GenerationRow, float | None]) -> list[GenerationRow]:
        """`silences` has the seconds since each peer's last heartbeat, or None if the peer has another steady clock."""
        now = time.monotonic()
        if now - self._swept_at > _STALL:
            self._calm_since, self._has_stalled = now, True
        self._swept_at = now
        self._heard = {peer: self._heard.get(peer, now) for peer in silences}
        # Peers may have stood still together with this worker or with the database, so they get time to be heard.
        return [
            peer
            for peer, silence in silences.items()
            if (now - self._heard[peer] if silence is None else silence) > peer.lease
            and now - self._calm_since >= (peer.lease if self._has_stalled else min(peer.lease, _STALL))
        ]


def sweep(ledger: Ledger, leases: Leases | None = None, own: int | None = None) -> None:
    """Recovers the work of dead generations. With `leases` it also fences silent ones, except the caller's `own`."""
    with ledger.read() as tx:
        unended, holding = generations.unended(tx), generations.holding_work(tx)
        dead = [row for row in unended if generations.seen_as(ledger, row, tx) == GenerationState.DEAD]
        alive = {row: generations.silence(row, tx) for row in unended if row.state == GenerationState.ALIVE}
    peers = {row: silence for row, silence in alive.items() if row not in dead and row.id != own}
    expired = leases.expired(peers) if leases else []
    for row in dead:
        ledger.write(functools.partial(generations.recover, generation=row.id, state=GenerationState.DEAD))
        if (path := generations.lock_path(ledger, row)) is not None:
            with contextlib.suppress(OSError):
                path.unlink()
        if row.id in holding:
            logger.info("generation %d (process %d) is dead; recovered its work", row.id, row.pid)
    for row in expired:
        if ledger.write(functools.partial(generations.fence, seen=row)):
            logger.warning("generation %d (process %d on %s) is silent; fenced it", row.id, row.pid, row.host)
    for generation in holding - {row.id for row in alive}:
        ledger.write(functools.partial(generations.recover, generation=generation, state=None))
