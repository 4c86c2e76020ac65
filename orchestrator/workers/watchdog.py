"""Watching a worker's running attempts: their reports, their timeouts, and requests to stop."""

from __future__ import annotations

import inspect
import logging
import sys
import time
from collections.abc import Callable

from orchestrator.ledger import Transaction, attempts, claims
from orchestrator.ledger.states import Observation
from orchestrator.tasks.advance_task import AdvanceTask
from orchestrator.tasks.attempt import Attempt, StopReason
from orchestrator.tasks.dispatcher import Dispatcher, WorkerSlot
from orchestrator.tasks.retries import past_of, retry_in
from orchestrator.workflows.driver import Driver
from orchestrator.workflows.failures import stored_error

logger = logging.getLogger("orchestrator")

_STOP_PATIENCE = 2.0  # for a cancelled step to stop by itself, before its run goes on without it
_REPORT_EVERY = 0.2
_STUCK_AFTER = 5.0  # for a workflow's code to come to its next await


class Watchdog:
    def __init__(self, dispatcher: Dispatcher, advancer: AdvanceTask, add_thread: Callable[[], object]) -> None:
        self._advancer = advancer
        self._turns: dict[tuple[Driver, int], float] = {}  # when each workflow was first seen at work on an outcome
        self._dispatcher = dispatcher
        self._add_thread = add_thread
        self._reported = 0.0

    def running(self) -> list[tuple[WorkerSlot, Attempt]]:
        return [
            (slot, attempt) for slot in self._dispatcher.slots if (attempt := slot.attempt) and not attempt.returned
        ]

    def pass_on_stops(self) -> None:
        """Tells the attempts that were cancelled or fenced."""
        running = [attempt for _, attempt in self.running()]  # listed first, so that the snapshot has all their claims
        if not running:
            return
        with self._dispatcher.ledger.read() as tx:
            held = {g: claims.of_generation(tx, g) for g in {attempt.claim.generation for attempt in running}}
        for attempt in running:
            cancelled = held[attempt.claim.generation].get(attempt.claim.ticket)
            if cancelled is not False:
                attempt.stop(StopReason.CANCELLED if cancelled else StopReason.FENCED)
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
        for slot, attempt in self.running():
            if attempt.given_up:
                continue
            limit = min(attempt.deadline or float("inf"), attempt.give_up_at or float("inf"))
            if limit <= now:
                self._give_up(slot, attempt, timed_out=limit == attempt.deadline)
            elif reporting:
                self.report(attempt)
            soonest = min(soonest, limit - now, _REPORT_EVERY)
        return soonest

    def look_at_workflows(self) -> None:
        """Warns where a workflow's code is stuck, and replaces its thread."""
        now, slots = time.monotonic(), self._dispatcher.slots
        busy = {
            (driver, driver.outcomes_given): slot
            for slot in slots
            if (claim := slot.claim) and not slot.lost and (driver := self._advancer.drivers.peek(claim.run))
            if driver.thread is not None and driver.thread == slot.thread
        }
        self._turns = {turn: self._turns.get(turn, now) for turn in busy}
        for (driver, count), slot in busy.items():
            if now - self._turns[driver, count] > _STUCK_AFTER and (place := _place_of(slot.thread)):
                self._turns[driver, count] = float("inf")
                self._advancer.warn(
                    driver,
                    f"its code ran for over {_STUCK_AFTER:g} s without getting to an await ({place})."
                    " Move loops and blocking calls into a step",
                )
                if sum(each.lost for each in slots) * 2 < len(slots):  # each such thread may keep a core busy
                    slot.lost = True
                    self._add_thread()

    def report(self, attempt: Attempt) -> None:
        with attempt.ending:
            if not attempt.returned and (report := attempt.unsent()) is not None:
                self._dispatcher.ledger.write(lambda tx: attempt.send(tx, report))
                attempt.mark_sent(report)

    def _give_up(self, slot: WorkerSlot, attempt: Attempt, timed_out: bool) -> None:
        """A thread cannot be killed, so it is fenced and replaced. An effect on it may still act until it ends."""
        claim, step = attempt.claim, attempt.step
        error = TimeoutError(f"{step.name} took longer than its timeout of {step.timeout or 0:g} s")
        wait = retry_in(step, claim.failures, error, past_of(claim, self._dispatcher.read)) if timed_out else None
        stored = stored_error(error)

        def fence(tx: Transaction) -> None:
            attempt.send(tx, attempt.unsent())
            if timed_out:
                attempts.fail(tx, claim, stored, wait, Observation.TIMED_OUT)
            else:
                attempts.stop(tx, claim, may_act=True)

        with attempt.ending:
            if attempt.returned:
                return
            self._dispatcher.ledger.write(fence)
            attempt.given_up = slot.lost = True
        if timed_out:
            attempt.stop(StopReason.TIMED_OUT)
            logger.info("%s of %s timed out", step.name, claim.run_id, extra={"run": claim.run_id})
        self._add_thread()


def _place_of(thread: int | None) -> str | None:
    """Returns the line of the innermost `async def` that this thread is in."""
    frame = sys._current_frames().get(thread or 0)  # noqa: SLF001
    while frame is not None and not frame.f_code.co_flags & inspect.CO_COROUTINE:
        frame = frame.f_back
    return None if frame is None else f"{frame.f_code.co_filename}, line {frame.f_lineno}"
