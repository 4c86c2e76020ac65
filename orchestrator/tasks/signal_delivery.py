"""Pairing a run's waits with its signals. It happens outside the commit, since it runs the user's validators."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from orchestrator.ledger import waits
from orchestrator.ledger.history import Decision, Read
from orchestrator.workflows.driver import Driver
from orchestrator.workflows.stored_values import NeedsNewerCode, load_result, reason


def pair(read: Read, driver: Driver, decision: Decision, listening: Mapping[str, Collection[int]]) -> None:
    """Each signal, in order, goes to the oldest wait that had not timed out when it was sent."""
    pending, expired = read(lambda tx: waits.pending(tx, driver.run.n, listening))
    deliveries, set_aside = [], []
    for name, signals in pending.items():
        positions = sorted(listening[name], reverse=True)
        for signal in signals:
            while positions and expired.get(positions[-1], signal.sent_at) < signal.sent_at:
                positions.pop()
            if not positions:
                break
            codec = driver.signal_codec(positions[-1])
            try:
                load_result("/signal", codec, signal.value, driver.shape_status)
            except NeedsNewerCode as error:
                decision.newer = error.newer
                return
            try:
                value = codec.admit(signal.value)
            except Exception as error:
                set_aside.append((signal.number, reason(error)))
            else:
                deliveries.append((positions.pop(), signal.number, value))
    decision.deliveries, decision.set_aside = deliveries, set_aside
