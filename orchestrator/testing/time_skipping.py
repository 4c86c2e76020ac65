"""A worker that moves its ledger's clock forward whenever there is nothing to do."""

from __future__ import annotations

import time
from collections.abc import Callable

from orchestrator.app.binding import Binding
from orchestrator.errors import OrchestratorError
from orchestrator.queries import next_due
from orchestrator.workers.relay import Relay
from orchestrator.workers.worker import Worker

_LEASE = 1e12  # long enough that no jump of the clock makes it expire


class Stalled(OrchestratorError):
    """A run under test cannot end: it waits for a signal that nobody sends, or its real time has run out."""

    code = "stalled"


class TimeSkippingWorker:
    def __init__(
        self,
        binding: Binding,
        threads: int,
        timeout: float,
        async_steps: int | None = None,
    ) -> None:
        ledger, definitions = binding.ledger(), binding.definitions()
        self._ledger = ledger
        self._relays = [Relay(ledger, tend) for tend in binding.tenders()]
        self._policies = {key: each.claim_policy for key, each in definitions.items()}
        self._timeout = timeout
        self.worker = Worker(
            ledger,
            definitions,
            threads=threads,
            async_steps=async_steps,
            lease=_LEASE,
            step_hooks=binding.hooks_by_step(),
        )

    def jump(self, seconds: float) -> None:
        self._ledger.skew += seconds

    def work(self, skip: float = 0.0, done: Callable[[], bool] = lambda: False) -> float:
        """Works until `done`, or until nothing is due within `skip` seconds. Returns the seconds not yet skipped."""
        deadline = time.monotonic() + self._timeout
        for relay in self._relays:
            relay.look()
        while True:
            if self.worker.failure is not None:
                raise self.worker.failure
            with self._ledger.read() as tx:
                now, due = tx.now, next_due.next_work(tx, self._policies)
            if due is None or due > now:
                if due is None or due - now > skip or done():
                    return skip
                self.jump(due - now)
                skip -= due - now
            if time.monotonic() > deadline:
                raise Stalled(
                    f"there is still work after {self._timeout:g} s of real time",
                    "Look for a step that hangs or a loop with no end, or raise `timeout`.",
                )
            self.worker.poll(everything=True)
            time.sleep(0.001)
