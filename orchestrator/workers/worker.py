"""A worker: it boots, runs Huey's threads, and keeps house on one thread of its own until it is stopped."""

from __future__ import annotations

import contextlib
import functools
import logging
import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence

from orchestrator import system
from orchestrator.errors import InvalidInput, LedgerError, LedgerUnavailable
from orchestrator.ledger import Ledger, Transaction, claims, findings, shapes, tasks
from orchestrator.ledger.claims import Claimer
from orchestrator.reconcile.reconcile_task import ReconcileTask
from orchestrator.tasks import crash_points
from orchestrator.tasks.advance_task import AdvanceTask
from orchestrator.tasks.attempt import capture_logs
from orchestrator.tasks.consumer import Handler, TaskConsumer
from orchestrator.tasks.dispatcher import Dispatcher
from orchestrator.tasks.event_loop import EventLoop
from orchestrator.tasks.step_task import StepTask
from orchestrator.workers.generation import Generation
from orchestrator.workers.heartbeat import Heartbeat
from orchestrator.workers.preload import preload
from orchestrator.workers.scheduler import Schedule, Scheduler
from orchestrator.workers.shutdown import Shutdown
from orchestrator.workers.suspects import Suspects
from orchestrator.workers.sweep import Leases, sweep
from orchestrator.workers.watchdog import Watchdog
from orchestrator.workflows.definitions import Definition, shapes_of

logger = logging.getLogger("orchestrator")

MAX_THREADS = 1024
_SWEEP_EVERY = 0.5
_CLOCK_STEP = 1.0  # a smaller difference between the wall clock and the steady one may be only a slow statement
_SIGN_OFF_PATIENCE = 3.0  # what signing off is given once the grace is over
_GRACE_AFTER_FAILURE = 30.0


class Worker:
    def __init__(
        self,
        ledger: Ledger,
        definitions: Mapping[str, Definition],
        *,
        threads: int = 8,
        takes: Collection[str] | None = None,
        lease: float = 30.0,
        schedules: Sequence[Schedule] = (),
        foreground: bool = False,
    ) -> None:
        """`takes` names the definitions whose tasks it claims, if not all. In the foreground it claims what it owns."""
        if isinstance(threads, bool) or not isinstance(threads, int) or not 0 < threads <= MAX_THREADS:
            raise InvalidInput(f"threads is {threads!r}", f"Give a whole number from 1 to {MAX_THREADS}.")
        if not lease > 0:
            raise InvalidInput(f"the lease is {lease!r}", "Give more than zero seconds.")
        self.ledger = ledger
        self.failure: LedgerError | None = None  # set if the ledger broke under it
        self.has_booted = False
        self.each_sweep: Callable[[int], None] | None = None
        self._definitions = definitions
        self._terms = {key: each.claim_policy for key, each in definitions.items() if takes is None or key in takes}
        self._threads = threads
        self._lease = lease
        self._foreground = foreground
        self._crash = crash_points.from_environment()
        self._scheduler = Scheduler(ledger, schedules)
        self._loop = EventLoop()
        self.asker = ReconcileTask(ledger, definitions, self._loop)
        self._resources = contextlib.ExitStack()
        self._nudged = threading.Event()
        self._news = True
        self._alarm_at = self._look_at = float("inf")
        self._alarm_guard = threading.Lock()
        self._housekeeping = threading.Lock()
        self._swept = 0.0
        self._clock_offset: float | None = None
        self._has_untried_mismatches = True

    def start(self, first: Callable[[Transaction, int], None] | None = None) -> None:
        """Boots. `first` runs in the commit that stamps the generation."""
        if not self._foreground:
            preload([each for each in self._definitions.values() if not each.app.startswith("orchestrator.")])
        digests = shapes_of(self._definitions.values())

        def boot(tx: Transaction, generation: int) -> None:
            self._shapes = shapes.register(tx, digests)
            if first is not None:
                first(tx, generation)

        sweep(self.ledger)
        generation = Generation(self.ledger, self._lease, self._terms, self._foreground, boot)
        self.has_booted, self.asker.shapes = True, self._shapes.own
        self._heartbeat = Heartbeat(self.ledger, self._lease, generation, self._stamp_another, self._fail)
        self._leases = Leases()
        dispatcher = self._dispatcher = Dispatcher(self.ledger, self._claimer(generation.id))
        self._advancer = AdvanceTask(dispatcher, self._definitions, self._is_served)
        handlers: dict[str, Handler] = {
            "step": StepTask(dispatcher, self._definitions, self._advancer, self._loop, self._crash).run,
            "advance": self._advancer.advance,
            "reconcile": functools.partial(self.asker.run_task, dispatcher),
        }
        consumer = TaskConsumer(dispatcher, handlers, self._fail)
        self._watchdog = Watchdog(dispatcher, self._advancer, consumer.add_thread)
        self._shutdown = Shutdown(dispatcher, self._heartbeat, self._watchdog, self._end_upkeep, self._unload)
        self._suspects = Suspects(dispatcher)
        capture_logs()
        self._resources.enter_context(self.ledger.listen(self._hear))
        if not self._foreground:
            self.ledger.write(lambda tx: findings.ask_again(tx, dispatcher.claimer))
        for _ in range(self._threads):
            consumer.add_thread()
        self._heartbeat.start()
        threading.Thread(target=self._keep_house, name="orchestrator-upkeep", daemon=True).start()

    @property
    def generation(self) -> int:
        return self._heartbeat.generation.id

    def _stamp_another(self) -> Generation:
        generation = Generation(self.ledger, self._lease, self._terms, self._foreground)
        self._dispatcher.claimer = self._claimer(generation.id)
        self._hear(True)
        return generation

    def _claimer(self, generation: int) -> Claimer:
        pins = [tasks.pin(), tasks.pin(host=system.host_name())] if self.ledger.shared else [tasks.pin()]
        pins = [tasks.pin(generation)] if self._foreground else pins
        return Claimer(generation, pins, self._terms, self._alarm, self._shapes)

    def _is_served(self, key: str) -> bool:
        """A step of a known app may be another worker's to run, but a foreground run has no other worker."""
        app = key.partition("/")[0]
        return key in self._definitions or (
            not self._foreground and any(d.app == app for d in self._definitions.values())
        )

    def _fail(self, error: LedgerError) -> None:
        if self.failure is None and not self._dispatcher.halted:
            self.failure = error
            logger.error("%s", error)
            self._dispatcher.close("draining")
            self._nudged.set()

    def _hear(self, news: bool) -> None:
        self._dispatcher.wake()
        if news:
            self._news = True
            self._nudged.set()

    def _alarm(self, seconds: float) -> None:
        at = time.monotonic() + seconds
        with self._alarm_guard:
            if at < self._alarm_at:
                self._alarm_at = at
                self._nudged.set()

    def _keep_house(self) -> None:
        while not self._dispatcher.halted:
            self._nudged.clear()
            if self.failure is not None:  # it takes no more work, so it must not go on looking alive
                self.stop(_GRACE_AFTER_FAILURE)
                return
            pause = _SWEEP_EVERY
            try:
                pause = self.keep_house()
            except LedgerUnavailable as error:
                self._dispatcher.complain(error)
            except LedgerError as error:
                self._fail(error)
            except Exception:
                logger.exception("the worker's upkeep failed, and goes on")
            time.sleep(0.002)  # so that a stream of news is looked at in batches
            self._nudged.wait(pause - 0.002)

    def keep_house(self, now_too: bool = False) -> float:
        """Does what is due, or with `now_too` everything. Returns the seconds until more is."""
        with self._housekeeping:
            if self._dispatcher.halted:
                return 0.0
            now = time.monotonic()
            with self._alarm_guard:
                alarmed = self._alarm_at <= now
                self._alarm_at = float("inf") if alarmed else self._alarm_at
            sweeping = now_too or now - self._swept >= _SWEEP_EVERY
            if sweeping:
                self._swept = now
                self._sweep()
            if sweeping or alarmed or self._news or self._look_at <= now or self._dispatcher.paused:
                self._news = False
                self._look_at_queue(sweeping)
                self._watchdog.pass_on_stops()
            soonest = min(self._watchdog.look(), 0.05 if self._dispatcher.paused else _SWEEP_EVERY)
            return min(soonest, min(self._swept + _SWEEP_EVERY, self._alarm_at, self._look_at) - time.monotonic())

    def _sweep(self) -> None:
        sweep(self.ledger, self._leases, self.generation)
        self._heartbeat.generation.keep_lock()
        self._shutdown.sign_off_fenced()
        self._watchdog.look_at_workflows()
        if self.each_sweep is not None and not self._dispatcher.closed:
            self.each_sweep(self.generation)

    def _look_at_queue(self, thoroughly: bool) -> None:
        claimer = self._dispatcher.claimer
        with self.ledger.read() as tx:
            now, offset, due = tx.now, tx.now - tx.steady, tasks.next_due(tx)
            ready, specials = claims.first_ready(tx, claimer), claims.suspects(tx, claimer)
            if thoroughly or self._has_untried_mismatches:  # there may be many, and all tried long ago
                mismatches = claims.mismatches(tx, claimer)
                self._has_untried_mismatches = not self._suspects.has_tried(mismatches)
                specials += mismatches
        self._look_at = float("inf") if due is None else time.monotonic() + due - now
        self._follow_clock(offset, has_timers=due is not None)
        if due is not None and due <= now:
            self.ledger.write(tasks.promote_due)
        if not self._dispatcher.closed:
            self._scheduler.fire_due(now)
        self._suspects.admit(specials, ready)  # last: a worker is not idle until this has ended its first pause
        if ready is not None:
            self._dispatcher.wake()

    def _follow_clock(self, offset: float, has_timers: bool) -> None:
        """`offset` is that of the ledger's wall clock from the steady one. A worker's boot may follow any step."""
        if self._clock_offset is None or abs(offset - self._clock_offset) > _CLOCK_STEP:
            if self._clock_offset is not None:
                self._heartbeat.hurry()  # the machine may have slept, and peers go by the wall clock to show its state
            if has_timers and (self._clock_offset is not None or not self._foreground):
                self.ledger.write(tasks.shorten_overlong_pauses)
            self._clock_offset = offset

    def is_idle(self) -> bool:
        """Whether nothing that it can serve is ready, running, or waiting on a delay, sleep, retry or settle time."""
        if self._dispatcher.paused or any(self._dispatcher.in_hand()):
            return False
        claimer = self._dispatcher.claimer
        tried = self._suspects.tried()  # before the snapshot, in which one that is claimed later still looks parked

        def look(tx: Transaction) -> bool:
            return claims.is_idle(tx, claimer) and all(
                each.mismatch in tried for each in claims.mismatches(tx, claimer)
            )

        return self._dispatcher.read(look)

    def drain(self, reason: str = "draining") -> None:
        """Claims no more, and tells long steps to stop. An effect that is not safe to repeat is left to finish."""
        self._dispatcher.close(reason)
        for _, attempt in self._watchdog.running():
            if reason != "draining" or attempt.claim.key is None or attempt.step.idempotent:
                attempt.stop(reason)

    def wait_for_rest(self, timeout: float) -> bool:
        return self._dispatcher.wait_for_rest(timeout)

    def stop(
        self,
        grace: float = 30.0,
        how: str = "done",
        also: Callable[[Transaction], None] | None = None,
        hurry: Callable[[], bool] = lambda: False,
    ) -> None:
        """Drains, waits up to `grace` or until `hurry()`, and gives back whatever is still claimed.

        Nothing counts as a crash. It returns soon after that even if the ledger does not answer.
        """
        deadline = time.monotonic() + grace

        def wait(until: Callable[[float], bool]) -> None:
            while not until(min(max(deadline - time.monotonic(), 0), 0.05)):
                if time.monotonic() >= deadline or hurry():
                    return

        try:
            self.drain("draining" if how == "done" else "interrupted")
            wait(self.wait_for_rest)
        except BaseException:
            deadline = 0
            raise
        finally:
            shutdown = self._shutdown
            shutdown.begin(how, also)
            wait(shutdown.signed_off.wait)
            if not shutdown.finished.wait(_SIGN_OFF_PATIENCE) and not shutdown.signed_off.wait(0):
                logger.warning("the ledger does not answer, so the next worker will recover this one's work")

    def _end_upkeep(self) -> None:
        with self._housekeeping:
            self._nudged.set()
        self._resources.close()

    def _unload(self) -> None:
        self._advancer.drivers.close()
        self._loop.close()
