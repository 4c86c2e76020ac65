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
from orchestrator.ledger import Ledger, Transaction, claims, findings, generations, queue
from orchestrator.ledger.claims import Claimer
from orchestrator.reconcile.asking import Asker
from orchestrator.tasks import crash_points
from orchestrator.tasks.advancing import Advancer
from orchestrator.tasks.attempt import capture_logs
from orchestrator.tasks.dispatch import Dispatcher
from orchestrator.tasks.event_loop import EventLoop
from orchestrator.tasks.huey_queue import Handler, TaskConsumer
from orchestrator.tasks.stepping import Stepper
from orchestrator.workers.generation import Generation
from orchestrator.workers.oversight import Overseer
from orchestrator.workers.suspects import Suspects
from orchestrator.workers.sweep import Leases, sweep
from orchestrator.workers.timetable import Schedule, Timetable
from orchestrator.workflows.definitions import Definition

logger = logging.getLogger("orchestrator")

MAX_THREADS = 1024
_SWEEP_EVERY = 0.5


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
        self.each_sweep: Callable[[int], None] | None = None
        self._definitions = definitions
        self._terms = {key: each.terms for key, each in definitions.items() if takes is None or key in takes}
        self._threads = threads
        self._lease = lease
        self._foreground = foreground
        self._crash = crash_points.from_environment()
        self._timetable = Timetable(ledger, schedules)
        self._loop = EventLoop()
        self.asker = Asker(ledger, definitions, self._loop)
        self._fenced: list[Generation] = []
        self._resources = contextlib.ExitStack()
        self._nudged = threading.Event()
        self._news = True
        self._alarm_at = self._look_at = float("inf")
        self._alarm_guard = threading.Lock()
        self._housekeeping = threading.Lock()
        self._swept = self._beaten = 0.0

    def start(self, first: Callable[[Transaction, int], None] | None = None) -> None:
        """Boots. `first` runs in the commit that stamps the generation."""
        sweep(self.ledger)
        self._generation = Generation(self.ledger, self._lease, self._terms, self._foreground, first)
        self._beaten = time.time()
        self._leases = Leases()
        dispatcher = self._dispatcher = Dispatcher(self.ledger, self._claimer())
        self._advancer = Advancer(dispatcher, self._definitions, self._is_served)
        handlers: dict[str, Handler] = {
            "step": Stepper(dispatcher, self._definitions, self._advancer, self._loop, self._crash).run,
            "advance": self._advancer.advance,
            "reconcile": functools.partial(self.asker.run_task, dispatcher),
        }
        consumer = TaskConsumer(dispatcher, handlers, self._fail)
        self._overseer = Overseer(dispatcher, consumer.add_thread)
        self._suspects = Suspects(dispatcher)
        capture_logs()
        self._resources.enter_context(self.ledger.listen(self._hear))
        if not self._foreground:
            self.ledger.write(lambda tx: findings.ask_again(tx, dispatcher.claimer))
        for _ in range(self._threads):
            consumer.add_thread()
        threading.Thread(target=self._keep_house, name="orchestrator-upkeep", daemon=True).start()

    @property
    def generation(self) -> int:
        return self._generation.id

    def _claimer(self) -> Claimer:
        pins = [queue.pin(), queue.pin(host=system.host_name())] if self.ledger.shared else [queue.pin()]
        return Claimer(
            self.generation, [queue.pin(self.generation)] if self._foreground else pins, self._terms, self._alarm
        )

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
            # By the wall clock, so that a laptop that wakes is heard from at once.
            if not 0 <= time.time() - self._beaten < min(self._lease / 4, 5):
                self._beat()
            sweeping = now_too or now - self._swept >= _SWEEP_EVERY
            if sweeping:
                self._swept = now
                self._sweep()
            if sweeping or alarmed or self._news or self._look_at <= now or self._dispatcher.paused:
                self._news = False
                self._look_at_queue()
                self._overseer.pass_on_stops()
            soonest = min(self._overseer.look(), self._lease / 4, 0.05 if self._dispatcher.paused else _SWEEP_EVERY)
            return min(soonest, min(self._swept + _SWEEP_EVERY, self._alarm_at, self._look_at) - time.monotonic())

    def _beat(self) -> None:
        started = time.time()
        if not self.ledger.write_urgently(lambda tx: generations.beat(tx, self.ledger, self.generation)):
            fenced = self._generation
            self._generation = Generation(self.ledger, self._lease, self._terms, self._foreground)
            self._fenced.append(fenced)
            self._dispatcher.claimer = self._claimer()
            self._news = True
            logger.warning("generation %d was fenced while it was silent; going on as %d", fenced.id, self.generation)
        self._beaten = started

    def _sweep(self) -> None:
        sweep(self.ledger, self._leases, self.generation)
        self._sign_off_fenced()
        if self.each_sweep is not None and not self._dispatcher.closed:
            self.each_sweep(self.generation)

    def _may_act(self, generation: int) -> bool:
        held = (claim for desk in self._dispatcher.desks for claim in (desk.claim, desk.next) if claim is not None)
        return any(claim.generation == generation and claim.key is not None for claim in held)

    def _sign_off_fenced(self) -> None:
        for generation in [each for each in self._fenced if not self._may_act(each.id)]:
            self._fenced.remove(generation)
            generation.sign_off()

    def _look_at_queue(self) -> None:
        claimer = self._dispatcher.claimer
        with self.ledger.read() as tx:
            now, due = tx.now, queue.next_due(tx)
            ready, specials = claims.has_ready(tx, claimer), claims.specials(tx, claimer)
        self._look_at = float("inf") if due is None else time.monotonic() + due - now
        if due is not None and due <= now:
            self.ledger.write(queue.promote_due)
        if not self._dispatcher.closed:
            self._timetable.fire_due(now)
        self._suspects.admit(specials)  # last: a worker is not idle until this has ended its first pause
        if ready:
            self._dispatcher.wake()

    def is_idle(self) -> bool:
        """Whether nothing that it can serve is ready, running, or waiting on a delay, sleep, retry or settle time."""
        if self._dispatcher.paused or any(self._dispatcher.in_hand()):
            return False
        claimer = self._dispatcher.claimer
        tried = self._suspects.tried()  # before the snapshot, in which one that is claimed later still looks parked

        def look(tx: Transaction) -> bool:
            return claims.is_idle(tx, claimer) and all(each in tried for *_, each in claims.specials(tx, claimer))

        return self._dispatcher.read(look)

    def drain(self, reason: str = "draining") -> None:
        """Claims no more, and tells long steps to stop. An effect that is not safe to repeat is left to finish."""
        self._dispatcher.close(reason)
        for _, attempt in self._overseer.running():
            if reason != "draining" or attempt.claim.key is None or attempt.step.idempotent:
                attempt.stop(reason)

    def wait_for_rest(self, timeout: float) -> bool:
        return self._dispatcher.wait_for_rest(timeout)

    def stop(self, grace: float = 30.0, how: str = "done", also: Callable[[Transaction], None] | None = None) -> None:
        """Drains, waits up to `grace`, and gives back whatever is still claimed. Nothing counts as a crash."""
        try:
            self.drain("draining" if how == "done" else "interrupted")
            self.wait_for_rest(grace)
        finally:
            with self._housekeeping:
                self._dispatcher.halted = True
            self._nudged.set()
            self._resources.close()
            self._sign_off(how, also)

    def _sign_off(self, how: str, also: Callable[[Transaction], None] | None) -> None:
        try:
            for _, attempt in self._overseer.running():
                self._overseer.report(attempt)
                attempt.stop("fenced")
            if self._may_act(self.generation):
                self._fenced.append(self._generation)
                self._generation.fall_silent(how)
                if also is not None:
                    self.ledger.write(also)
            else:
                self._generation.sign_off(how, also)
        except LedgerError as error:
            logger.warning("could not sign off, so the next worker will recover this one's work: %s", error.message)
        self._advancer.drivers.close()
        self._loop.close()
        if self._fenced:
            threading.Thread(target=self._linger, name="orchestrator-linger", daemon=True).start()

    def _linger(self) -> None:
        while self._fenced:
            time.sleep(0.1)
            with contextlib.suppress(LedgerError):
                self._sign_off_fenced()
