"""Watching a worker's running attempts: their reports, their timeouts, and word that they must stop."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable

from orchestrator.ledger import Transaction, attempts, claims
from orchestrator.tasks.attempt import Attempt
from orchestrator.tasks.dispatch import Desk, Dispatcher
from orchestrator.tasks.retries import retry_in
from orchestrator.workflows.endings import stored_error

logger = logging.getLogger("orchestrator")

_STOP_PATIENCE = 2.0  # for a cancelled step to stop by itself, before its run goes on without it
_REPORT_EVERY = 0.2


class Overseer:
    def __init__(self, dispatcher: Dispatcher, add_thread: Callable[[], None]) -> None:
        self._dispatcher = dispatcher
        self._add_thread = add_thread
        self._reported = 0.0

    def running(self) -> list[tuple[Desk, Attempt]]:
        return [
            (desk, attempt) for desk in self._dispatcher.desks if (attempt := desk.attempt) and not attempt.returned
        ]

    def pass_on_stops(self) -> None:
        """Tells the attempts that were cancelled or fenced."""
        running = [attempt for _, attempt in self.running()]  # listed first: the snapshot must be the later one
        if not running:
            return
        with self._dispatcher.ledger.read() as tx:
            held = {g: claims.of_generation(tx, g) for g in {attempt.claim.generation for attempt in running}}
        for attempt in running:
            cancelled = held[attempt.claim.generation].get(attempt.claim.ticket)
            if cancelled is not False:
                attempt.stop("cancelled" if cancelled else "fenced")
                # A cancelled effect is waited for: its outcome decides what must be cleaned up.
                if attempt.give_up_at is None and not (cancelled and attempt.claim.key):
                    attempt.give_up_at = time.monotonic() + _STOP_PATIENCE

    def look(self) -> float:
        """Sends reports and gives up on what is overdue. Returns the seconds until it should look again."""
        now = time.monotonic()
        reporting = now - self._reported >= _REPORT_EVERY
        if reporting:
            self._reported = now
        soonest = float("inf")
        for desk, attempt in self.running():
            if attempt.given_up:
                continue
            limit = min(attempt.deadline or float("inf"), attempt.give_up_at or float("inf"))
            if limit <= now:
                self._give_up(desk, attempt, timed_out=limit == attempt.deadline)
            elif reporting:
                self.report(attempt)
            soonest = min(soonest, limit - now, _REPORT_EVERY)
        return soonest

    def report(self, attempt: Attempt) -> None:
        with attempt.ending:
            if not attempt.returned and (report := attempt.unsent()) is not None:
                self._dispatcher.ledger.write(lambda tx: attempt.send(tx, report))
                attempt.mark_sent(report)

    def _give_up(self, desk: Desk, attempt: Attempt, timed_out: bool) -> None:
        """A thread cannot be killed, so it is fenced and replaced. An effect on it may still act until it ends."""
        claim, step = attempt.claim, attempt.step
        error = TimeoutError(f"{step.name} took longer than its timeout of {step.timeout or 0:g} s")
        stored, wait = stored_error(error), retry_in(step, claim.failures, error) if timed_out else None

        def fence(tx: Transaction) -> None:
            attempt.send(tx, attempt.unsent())
            if timed_out:
                attempts.fail(tx, claim, stored, wait, timed_out=True)
            else:
                attempts.stop(tx, claim, powerless=False)

        with attempt.ending:
            if attempt.returned:
                return
            self._dispatcher.ledger.write(fence)
            attempt.given_up = desk.lost = True
        if timed_out:
            attempt.stop("timed_out")
            logger.info("%s of %s timed out", step.name, claim.run_id, extra={"run": claim.run_id})
        self._add_thread()
