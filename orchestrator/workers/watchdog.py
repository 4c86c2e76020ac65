"""Watching a worker's running attempts: their reports, their timeouts, and requests to stop."""

from __future__ import annotations

import contextlib
import functools
import inspect
import logging
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence

from orchestrator.ledger import Transaction, attempts, claims
from orchestrator.ledger.states import Observation
from orchestrator.tasks import endings
from orchestrator.tasks.advance_task import AdvanceTask
from orchestrator.tasks.attempt import Attempt, StopReason
from orchestrator.tasks.committer import BATCH
from orchestrator.tasks.dispatcher import Dispatcher
from orchestrator.tasks.event_loop import EventLoop
from orchestrator.tasks.retries import past_of, retry_in
from orchestrator.workflows.driver import Driver
from orchestrator.workflows.failures import stored_error

logger = logging.getLogger("orchestrator")

_STOP_PATIENCE = 2.0  # for a cancelled step to stop by itself, before its run goes on without it
_REPORT_EVERY = 0.2
_STUCK_AFTER = 5.0  # for a workflow's code to come to its next await
# A look reads every running attempt, so with many of them it must come less often. These are the seconds of rest that
# each hundred attempts earn, and each hundred reports.
_REST_AFTER_LOOK = 0.005
_REST_AFTER_REPORTS = 0.05


class Watchdog:
    def __init__(
        self, dispatcher: Dispatcher, advancer: AdvanceTask, loop: EventLoop, add_thread: Callable[[], object]
    ) -> None:
        self._advancer = advancer
        self._turns: dict[tuple[Driver, int], float] = {}  # when each workflow was first seen at work on an outcome
        self._dispatcher = dispatcher
        self._loop = loop
        self._add_thread = add_thread
        self._look_at = self._report_at = 0.0
        self._expects_stops = False

    def expect_stops(self) -> None:
        """Makes the next look ask the ledger which attempts were cancelled or fenced."""
        self._expects_stops = True

    def _pass_on_stops(self, running: Sequence[Attempt]) -> None:
        """The attempts are listed before the snapshot is taken, so that it has all their claims."""
        with self._dispatcher.patient.ledger.read() as tx:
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
        if now < self._look_at:
            return self._look_at - now
        running = self._dispatcher.running()
        self._look_at = now + len(running) // 100 * _REST_AFTER_LOOK
        if self._expects_stops and running:
            self._pass_on_stops(running)
        self._expects_stops = False
        self._loop.look()
        now = time.monotonic()
        limits = {attempt: _limit_of(attempt) for attempt in running if not attempt.given_up}
        for overdue in _batches([attempt for attempt, limit in limits.items() if limit <= now]):
            self._give_up(overdue)
        if now >= self._report_at:
            sent = self.report([attempt for attempt in limits if not attempt.given_up])
            self._report_at = now + max(_REPORT_EVERY, sent // 100 * _REST_AFTER_REPORTS)
        return min(min(limits.values()) - now, _REPORT_EVERY) if limits else float("inf")

    def look_at_workflows(self) -> None:
        """Warns where a workflow's code is stuck, and replaces its thread."""
        now, slots = time.monotonic(), self._dispatcher.slots
        busy = {
            (driver, driver.outcomes_given): (slot, current.claim)
            for slot in slots
            if (current := slot.current)
            and not slot.lost
            and (driver := self._advancer.drivers.peek(current.claim.run))
            if driver.thread is not None and driver.thread == slot.thread
        }
        self._turns = {turn: self._turns.get(turn, now) for turn in busy}
        for (driver, count), (slot, claim) in busy.items():
            if now - self._turns[driver, count] > _STUCK_AFTER and (place := _place_of(slot.thread)):
                self._turns[driver, count] = float("inf")
                self._advancer.warn(
                    driver,
                    f"its code ran for over {_STUCK_AFTER:g} s without getting to an await ({place})."
                    " Move loops and blocking calls into a step",
                )
                # Each such thread may keep a core busy.
                if sum(each.lost for each in slots) * 2 < len(slots) and self._dispatcher.abandon(claim):
                    self._add_thread()

    def report(self, running: Sequence[Attempt]) -> int:
        """Sends the progress and the log lines that are new. Returns how many attempts had some."""
        with_news = [attempt for attempt in running if attempt.unsent()]
        for batch in _batches(with_news):
            with _kept_from_ending(batch) as held:
                reports = {attempt: report for attempt in held if (report := attempt.unsent())}
                self._write({each: functools.partial(each.send, report=report) for each, report in reports.items()})
                for attempt, report in reports.items():
                    attempt.mark_sent(report)
        return len(with_news)

    def _write(self, writes: Mapping[Attempt, Callable[[Transaction], None]]) -> None:
        def write_all(tx: Transaction) -> None:
            claims.lock_runs(tx, [attempt.claim for attempt in writes])
            for write in writes.values():
                write(tx)

        if writes:
            self._dispatcher.patient.ledger.write(write_all)

    def _give_up(self, overdue: Sequence[Attempt]) -> None:
        """Code cannot be killed, so it is fenced, and its thread is replaced. An effect may still act until it ends."""
        timed_out = {attempt for attempt in overdue if _limit_of(attempt) == attempt.deadline}
        fences = {attempt: self._fence(attempt, attempt in timed_out) for attempt in overdue}
        with _kept_from_ending(overdue) as held:
            self._write({attempt: fences[attempt] for attempt in held})
            for attempt in held:
                attempt.given_up = True
                endings.abandon_span(attempt, StopReason.TIMED_OUT if attempt in timed_out else attempt.stop_reason)
                if attempt in timed_out:
                    attempt.stop(StopReason.TIMED_OUT)
                if self._dispatcher.abandon(attempt.claim):
                    self._add_thread()
        for attempt in timed_out.intersection(held):
            run = attempt.claim.run_id
            logger.info("%s of %s timed out", attempt.step.name, run, extra={"run": run})

    def _fence(self, attempt: Attempt, timed_out: bool) -> Callable[[Transaction], None]:
        claim, step = attempt.claim, attempt.step
        error = TimeoutError(f"{step.name} took longer than its timeout of {step.timeout or 0:g} s")
        read = self._dispatcher.patient.read
        wait = retry_in(step, claim.failures, error, past_of(claim, read)) if timed_out else None
        stored = stored_error(error)

        def fence(tx: Transaction) -> None:
            attempt.send(tx, attempt.unsent())
            if timed_out:
                attempts.fail(tx, claim, stored, wait, Observation.TIMED_OUT)
            else:
                attempts.stop(tx, claim, may_act=True)

        return fence


def _limit_of(attempt: Attempt) -> float:
    return min(attempt.deadline or float("inf"), attempt.give_up_at or float("inf"))


def _batches(running: Sequence[Attempt]) -> list[Sequence[Attempt]]:
    return [running[start : start + BATCH] for start in range(0, len(running), BATCH)]


@contextlib.contextmanager
def _kept_from_ending(running: Sequence[Attempt]) -> Iterator[list[Attempt]]:
    """Yields those that have not returned. Their own last writes wait until the block ends."""
    with contextlib.ExitStack() as locks:
        for attempt in running:
            locks.enter_context(attempt.ending)
        yield [attempt for attempt in running if not attempt.returned]


def _place_of(thread: int | None) -> str | None:
    """Returns the line of the innermost `async def` that this thread is in."""
    frame = sys._current_frames().get(thread or 0)  # noqa: SLF001
    while frame is not None and not frame.f_code.co_flags & inspect.CO_COROUTINE:
        frame = frame.f_back
    return None if frame is None else f"{frame.f_code.co_filename}, line {frame.f_lineno}"
