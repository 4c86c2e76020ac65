"""A worker: it boots, runs Huey's threads, and does its periodic work on one more thread until it is stopped."""

from __future__ import annotations

import contextlib
import functools
import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from orchestrator import system
from orchestrator.errors import InvalidInput, LedgerError, LedgerUnavailable
from orchestrator.ledger import (
    Ledger,
    Transaction,
    admission,
    cancellation,
    claims,
    generations,
    lanes,
    pauses,
    runs,
    shapes,
    tasks,
)
from orchestrator.ledger.claims import Claimer
from orchestrator.ledger.ownership import ExitReason
from orchestrator.ledger.states import JobKind, TaskKind
from orchestrator.reconcile.reconcile_task import ReconcileTask
from orchestrator.tasks import crash_points, late_groups, tracing
from orchestrator.tasks.advance_task import AdvanceTask
from orchestrator.tasks.assignments import Handler
from orchestrator.tasks.attempt import StopReason, capture_logs
from orchestrator.tasks.capacity import Capacity
from orchestrator.tasks.consumer import TaskThread
from orchestrator.tasks.dispatcher import Dispatcher
from orchestrator.tasks.event_loop import EventLoop
from orchestrator.tasks.step_hooks import StepHook
from orchestrator.tasks.step_task import StepTask
from orchestrator.workers.generation import Generation
from orchestrator.workers.heartbeat import Heartbeat
from orchestrator.workers.preload import preload
from orchestrator.workers.relay import Relay, Tend
from orchestrator.workers.scheduler import Schedule, Scheduler
from orchestrator.workers.shutdown import Shutdown
from orchestrator.workers.suspects import Suspects
from orchestrator.workers.sweep import Leases, sweep
from orchestrator.workers.watchdog import Watchdog
from orchestrator.workflows.definitions import Definition, shapes_of

if TYPE_CHECKING:
    import asyncio

    from orchestrator.workers.alerts.announcer import Announcer

logger = logging.getLogger("orchestrator")

MAX_THREADS = 1024
MAX_ASYNC_STEPS = 100_000
# These start and record `async def` steps while all the other threads are in plain steps. Without such steps, one is
# enough, to give back what was prefetched.
_SPARE_THREADS = 2
_SWEEP_EVERY = 0.5
_CLOCK_STEP = 1.0  # a smaller difference between the wall clock and the steady one may be only a slow statement
_SIGN_OFF_PATIENCE = 3.0  # the seconds that the last write gets once the grace is over
_ANNOUNCER_PATIENCE = 10.0  # the seconds of the grace that a last notification may take
_GRACE_AFTER_FAILURE = 30.0
_STALLED_AFTER = 30.0  # with no sweep for this long, no timer fires and no timeout is enforced


def _require_count(name: str, count: int, most: int) -> None:
    if isinstance(count, bool) or not isinstance(count, int) or not 0 < count <= most:
        raise InvalidInput(f"{name} is {count!r}", f"Give a whole number from 1 to {most}.")


class Worker:
    def __init__(
        self,
        ledger: Ledger,
        definitions: Mapping[str, Definition],
        *,
        threads: int = 8,
        async_steps: int | None = None,
        takes: Collection[str] | None = None,
        lease: float = 30.0,
        schedules: Sequence[Schedule] = (),
        foreground: bool = False,
        host: asyncio.Task[Any] | None = None,
        step_hooks: Mapping[str, Sequence[StepHook]] | None = None,
        tenders: Sequence[Tend] = (),
        announcers: Sequence[Announcer] = (),
    ) -> None:
        """`takes` names the definitions whose tasks it claims, if not all. In the foreground it takes its own runs.

        With a `host`, coroutines run on that task's event loop, and no method but `close` may be called on that loop.
        """
        _require_count("threads", threads, MAX_THREADS)
        if async_steps is not None:
            _require_count("async_steps", async_steps, MAX_ASYNC_STEPS)
        if not lease > 0:
            raise InvalidInput(f"the lease is {lease!r}", "Give more than zero seconds.")
        self.ledger = ledger
        self.failure: LedgerError | None = None  # set if the ledger broke under it
        self.has_booted = False
        self.each_sweep: Callable[[int], None] | None = None
        self._definitions = definitions
        for definition in definitions.values():
            definition.has_worker = True
        self._policies = {key: each.claim_policy for key, each in definitions.items() if takes is None or key in takes}
        steps = (definitions[key] for key, policy in self._policies.items() if policy.kind != JobKind.WORKFLOW)
        async_definitions = {each.key for each in steps if each.is_async}
        self._capacity = Capacity(threads, async_steps, async_definitions)
        self._threads = threads + (_SPARE_THREADS if async_definitions else int(threads > 1))
        self._lease = lease
        self._foreground = foreground
        self._crash = crash_points.from_environment()
        self._scheduler = Scheduler(ledger, schedules)
        self._relays = [Relay(ledger, tend) for tend in tenders]
        self._announcers = announcers
        self._look_for_deadlocks: Callable[[], None] | None = None
        if any(policy.kind == JobKind.WORKFLOW and policy.group_limits for policy in self._policies.values()):
            from orchestrator.workers.alerts.deadlocks import DeadlockLog

            self._look_for_deadlocks = DeadlockLog(ledger).look
        self._step_hooks = step_hooks or {}
        self._loop = EventLoop(host)
        self.reconciler = ReconcileTask(ledger, definitions, self._loop)
        self._resources = contextlib.ExitStack()
        self._woken = threading.Event()
        self._has_news = True
        self._alarm_at = self._look_at = float("inf")
        self._alarm_guard = threading.Lock()
        self._polling = threading.Lock()
        self._swept = 0.0
        self._started_at: float | None = None
        self._clock_offset: float | None = None
        self._has_untried_mismatches = True

    def start(self, first: Callable[[Transaction, int], None] | None = None) -> None:
        """Boots. `first` runs in the commit that registers the generation."""
        if not self._foreground:
            preload([each for each in self._definitions.values() if not each.is_built_in])
        digests = shapes_of(self._definitions.values())

        def boot(tx: Transaction, generation: int) -> None:
            self._shapes = shapes.register(tx, digests)
            generations.note_earlier_shapes(tx, generation, self._shapes.earlier)
            if first is not None:
                first(tx, generation)

        tracing.look_for_provider(self.ledger)
        sweep(self.ledger)
        generation = Generation(self.ledger, self._lease, self._policies, self._foreground, boot)
        self.has_booted, self.reconciler.shapes = True, self._shapes.own
        self._heartbeat = Heartbeat(self.ledger, self._lease, generation, self._next_generation, self._fail)
        self._leases = Leases()
        dispatcher = self._dispatcher = Dispatcher(self.ledger, self._claimer(generation.id), self._capacity)
        self._advancer = AdvanceTask(dispatcher, self._definitions, self._is_served)
        step_task = StepTask(dispatcher, self._definitions, self._advancer, self._loop, self._crash, self._step_hooks)
        handlers: dict[TaskKind, Handler] = {
            TaskKind.STEP: step_task.run,
            TaskKind.ADVANCE: self._advancer.advance,
            TaskKind.RECONCILE: functools.partial(self.reconciler.run_task, dispatcher),
        }
        if any(policy.group_limits for policy in self._policies.values()):
            handlers = {
                kind: late_groups.before(each, dispatcher, self._definitions) for kind, each in handlers.items()
            }
        add_thread = self._add_thread = functools.partial(TaskThread, dispatcher, handlers, self._fail)
        self._watchdog = Watchdog(dispatcher, self._advancer, self._loop, add_thread)
        self._shutdown = Shutdown(dispatcher, self._heartbeat, self._watchdog, self._stop_polling, self._unload)
        self._suspects = Suspects(dispatcher)
        capture_logs()
        self._resources.enter_context(self.ledger.listen(self._wake))
        if not self._foreground:
            self.ledger.write(lambda tx: tasks.promote_uncertain(tx, dispatcher.claimer.lanes_json))
        for _ in range(self._threads):
            add_thread()
        self._heartbeat.start()
        for relay in self._relays:
            self._resources.enter_context(relay.running())
        for announcer in self._announcers:
            announcer.start(lambda: self.generation)
        threading.Thread(target=self._poll_until_halted, name="orchestrator-poll", daemon=True).start()
        self._started_at = time.monotonic()

    @property
    def generation(self) -> int:
        return self._heartbeat.generation.id

    def _next_generation(self) -> Generation:
        earlier = self._shapes.earlier
        generation = Generation(self.ledger, self._lease, self._policies, self._foreground, earlier_shapes=earlier)
        self._dispatcher.claimer = self._claimer(generation.id)
        self._wake(True)
        return generation

    def _claimer(self, generation: int) -> Claimer:
        pins = [lanes.pin(), lanes.pin(host=system.host_name())] if self.ledger.shared else [lanes.pin()]
        pins = [lanes.pin(generation)] if self._foreground else pins
        return Claimer(generation, pins, self._policies, self._alarm, self._shapes)

    def _is_served(self, key: str) -> bool:
        """A step of a known app may be another worker's to run, but a foreground run has no other worker."""
        if key in self._definitions:
            return True
        return not self._foreground and any(key.startswith(f"{each.app}/") for each in self._definitions.values())

    def _fail(self, error: LedgerError) -> None:
        if self.failure is None and not self._dispatcher.patient.halted:
            self.failure = error
            logger.error("%s", error)
            self._dispatcher.close()
            self._woken.set()

    def _wake(self, urgent: bool) -> None:
        self._dispatcher.wake()
        if urgent:
            self._has_news = True
            self._woken.set()

    def _alarm(self, seconds: float) -> None:
        at = time.monotonic() + seconds
        with self._alarm_guard:
            if at < self._alarm_at:
                self._alarm_at = at
                self._woken.set()

    def _poll_until_halted(self) -> None:
        while not self._dispatcher.patient.halted:
            self._woken.clear()
            if self.failure is not None:  # it takes no more work, so it must not go on looking alive
                self.stop(_GRACE_AFTER_FAILURE)
                return
            pause = _SWEEP_EVERY
            try:
                pause = self.poll()
            except LedgerUnavailable as error:
                self._dispatcher.patient.log_outage(error)
            except LedgerError as error:
                self._fail(error)
            except Exception:
                logger.exception("the worker's periodic work failed, and goes on")
            time.sleep(0.002)  # so that a stream of notifications is handled in batches
            self._woken.wait(pause - 0.002)

    def poll(self, everything: bool = False) -> float:
        """Does the periodic work that is due, or all of it. Returns the seconds until more is due."""
        with self._polling:
            if self._dispatcher.patient.halted:
                return 0.0
            now = time.monotonic()
            with self._alarm_guard:
                alarmed = self._alarm_at <= now
                self._alarm_at = float("inf") if alarmed else self._alarm_at
            sweeping = everything or now - self._swept >= _SWEEP_EVERY
            if sweeping:
                self._swept = now
                self._sweep()
            if sweeping or alarmed or self._has_news or self._look_at <= now or self._dispatcher.paused:
                self._has_news = False
                self._look_at_queue(sweeping)
                self._watchdog.expect_stops()
            soonest = min(self._watchdog.look(), 0.05 if self._dispatcher.paused else _SWEEP_EVERY)
            return min(soonest, min(self._swept + _SWEEP_EVERY, self._alarm_at, self._look_at) - time.monotonic())

    def _sweep(self) -> None:
        tracing.look_for_provider(self.ledger)
        sweep(self.ledger, self._leases, self.generation)
        self._heartbeat.generation.keep_lock()
        self._shutdown.sign_off_fenced()
        self._watchdog.look_at_workflows()
        if self._look_for_deadlocks is not None:
            self._look_for_deadlocks()
        if self.each_sweep is not None and not self._dispatcher.closed:
            self.each_sweep(self.generation)

    def _look_at_queue(self, thoroughly: bool) -> None:
        claimer = self._dispatcher.claimer
        with self.ledger.read() as tx:
            now, offset, due = tx.now, tx.now - tx.steady, tasks.next_due(tx)
            deadline, opening = runs.next_deadline(tx), admission.next_due(tx)
            unlisted = pauses.unlisted_members(tx, self._policies)
            ready, quarantined = claims.first_ready(tx, claimer), claims.suspects(tx, claimer)
            is_starved = ready and self._dispatcher.needs_extra_thread() and claims.racing_lane(tx, claimer)
            if thoroughly or self._has_untried_mismatches:  # there may be many, and all tried long ago
                mismatches = claims.mismatches(tx, claimer)
                self._has_untried_mismatches = not self._suspects.has_tried(mismatches)
                quarantined += mismatches
        wake_at = min(each for each in (due, deadline, opening, math.inf) if each is not None)
        self._look_at = time.monotonic() + wake_at - now
        self._follow_clock(offset, has_timers=due is not None)
        if deadline is not None and deadline <= now:
            self.ledger.write(cancellation.cancel_overdue)
        if due is not None and due <= now:
            self.ledger.write(tasks.promote_due)
        if opening is not None and opening <= now:
            self.ledger.write(admission.admit_due)
        if unlisted:
            self.ledger.write(lambda tx: pauses.list_members(tx, unlisted))
        if not self._dispatcher.closed:
            self._scheduler.fire_due(now)
        self._suspects.admit(quarantined, ready)  # this comes last, because it ends the worker's first pause
        if is_starved:
            self._add_thread(is_extra=True)
        if ready is not None:
            self._dispatcher.wake()

    def _follow_clock(self, offset: float, has_timers: bool) -> None:
        """`offset` is the wall clock minus the steady clock. At boot, the wall clock may have jumped at any time."""
        if self._clock_offset is None or abs(offset - self._clock_offset) > _CLOCK_STEP:
            if self._clock_offset is not None:
                self._heartbeat.hurry()  # the machine may have slept, and other hosts would show this worker as silent
            if has_timers and (self._clock_offset is not None or not self._foreground):
                self.ledger.write(tasks.shorten_overlong_pauses)
            if outdated := self.ledger.query(admission.outdated, self._policies):
                self.ledger.write(lambda tx: admission.update_limits(tx, outdated))
            self._clock_offset = offset

    def obstacle(self) -> str | None:
        """Returns what it already knows that keeps it from claiming and recording. This never waits."""
        if self._started_at is None:
            return "the worker is starting"
        if self.failure is not None:
            return self.failure.message
        if self._dispatcher.closed:
            return "the worker is stopping, and takes no new work"
        if (stalled := time.monotonic() - max(self._swept, self._started_at)) > _STALLED_AFTER:
            return f"the worker has not looked at its timers for {stalled:.0f} s"
        return self._dispatcher.patient.outage()

    def running_steps(self) -> int:
        return 0 if self._started_at is None else len(self._dispatcher.running())

    def is_idle(self) -> bool:
        """Returns whether nothing that it can serve is ready, running, or waiting for a timer."""
        if not self._has_nothing_to_do():
            return False
        for announcer in self._announcers:
            announcer.note_idle()
        return not self._announcers or self._has_nothing_to_do()

    def _has_nothing_to_do(self) -> bool:
        if not all(relay.has_looked for relay in self._relays):
            return False
        if self._dispatcher.paused or self._dispatcher.has_claims():
            return False
        claimer = self._dispatcher.claimer
        tried = self._suspects.tried()  # read before the snapshot, in which a later claim would still look parked

        def look(tx: Transaction) -> bool:
            return claims.is_idle(tx, claimer) and all(
                each.mismatch in tried for each in claims.mismatches(tx, claimer)
            )

        return self._dispatcher.patient.read(look)

    def close(self) -> None:
        """Claims and starts no more tasks. This never waits."""
        self._dispatcher.close()

    def drain(self, reason: StopReason = StopReason.DRAINING) -> None:
        """Claims no more, and tells long steps to stop. An effect that is not safe to repeat is left to finish."""
        self.close()
        self._loop.look()
        for attempt in self._dispatcher.running():
            if reason != StopReason.DRAINING or attempt.claim.key is None or attempt.step.idempotent:
                attempt.stop(reason)

    def wait_until_idle(self, timeout: float) -> bool:
        return self._dispatcher.wait_until_idle(timeout)

    def stop(
        self,
        grace: float = 30.0,
        reason: ExitReason = ExitReason.DONE,
        also: Callable[[Transaction], None] | None = None,
        hurry: Callable[[], bool] = lambda: False,
    ) -> None:
        """Drains, waits up to `grace` or until `hurry()`, and gives back whatever is still claimed.

        Nothing counts as a crash. It returns soon after that even if the ledger does not answer.
        """
        deadline = time.monotonic() + grace

        def wait(until: Callable[[float], bool], at_most: float = math.inf) -> None:
            while not until(min(max(deadline - time.monotonic(), 0), 0.05)):
                if time.monotonic() >= min(deadline, at_most) or hurry():
                    return

        try:
            self.drain(StopReason.DRAINING if reason == ExitReason.DONE else StopReason.INTERRUPTED)
            wait(self.wait_until_idle)
            if reason == ExitReason.DONE:
                last = time.monotonic() + _ANNOUNCER_PATIENCE
                for announcer in self._announcers:
                    announcer.finish()
                for announcer in self._announcers:
                    wait(announcer.stopped.wait, last)
        except BaseException:
            deadline = 0
            raise
        finally:
            for announcer in self._announcers:
                announcer.abandon()
            shutdown = self._shutdown
            shutdown.begin(reason, also)
            wait(shutdown.signed_off.wait)
            if not shutdown.finished.wait(_SIGN_OFF_PATIENCE) and not shutdown.signed_off.wait(0):
                logger.warning("the ledger does not answer, so the next worker will recover this one's work")
            if tracing.spans is not None:
                tracing.spans.flush(1.0 if reason == ExitReason.DONE else 0.1)

    def _stop_polling(self) -> None:
        with self._polling:
            self._woken.set()
        self._resources.close()

    def _unload(self) -> None:
        self._advancer.drivers.close()
        self._loop.close()
