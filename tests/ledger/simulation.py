"""Real workers on a fake clock, with no threads: each of theirs is a greenlet, and a seed picks which one goes next.

A thread gives way before each read and write of the ledger, and wherever it would wait. There it can be frozen or
killed. The ledger and the generations' lock files are real.
"""

import asyncio
import contextlib
import contextvars
import functools
import math
import random
import sys
from types import SimpleNamespace

from greenlet import GreenletExit, getcurrent, greenlet

from orchestrator import StepStopped
from orchestrator.ledger import Transaction, attempts
from orchestrator.storage.events import is_urgent, wakes_workers
from orchestrator.tasks.event_loop import NotStarted
from orchestrator.workers import generation, worker

ROOMS = ("orchestrator.workers.", "orchestrator.tasks.", "orchestrator.reconcile.")


class Process:
    def __init__(self):
        self.dead = False
        self.thaws_at = -math.inf
        self.locks = []
        self.listeners = []
        self.serves = False  # whether it is a worker, and has not been asked to stop
        self.must_stop = False


class Thread(greenlet):
    def __init__(self, process, target):
        super().__init__(target)
        self.process = process
        self.condition, self.deadline = None, -math.inf
        self.doing = None
        self.is_cancelled = False  # for one that runs a coroutine


class Simulation:
    def __init__(self, ledger, patch):
        self.now = 1_800_000_000.0
        self.wall_error = 0.0  # how far the wall clock is from the true time
        self.chance = random.Random(0)
        self.calm = False  # no more stalls
        self.processes = []
        self.threads = []
        self.read = ledger.read  # for observers: it does not give way
        self._patch_ledger(ledger, patch)
        self._patch_engine(patch)

    @property
    def wall(self):
        return self.now + self.wall_error

    def start(self, target):
        process = Process()
        self.processes.append(process)
        self.spawn(process, functools.partial(target, process))
        return process

    def spawn(self, process, target):
        self.threads.append(Thread(process, target))
        return self.threads[-1]

    def kill(self, process):
        process.dead = True
        for lock in process.locks:
            lock.close()
        for thread in [each for each in self.threads if each.process is process]:
            thread.throw()
        self.threads = [each for each in self.threads if each.process is not process]
        self.processes.remove(process)

    def is_frozen(self, process):
        return process.thaws_at > self.now

    def wait(self, condition=None, timeout=None):
        thread = getcurrent()
        if isinstance(thread, Thread):
            if not thread.process.dead:
                thread.condition, thread.deadline = condition, math.inf if timeout is None else self.now + timeout
                loop = asyncio._get_running_loop()  # all the greenlets share this thread's
                asyncio._set_running_loop(None)
                try:
                    thread.parent.switch()
                finally:
                    asyncio._set_running_loop(loop)
            if thread.process.dead:  # raised again each time, since a step's runner catches everything
                raise GreenletExit
        return condition is not None and bool(condition())

    def sleep(self, seconds):
        self.wait(timeout=seconds)

    def tick(self):
        """Lets one thread go on to where it next gives way. If none can, moves the clock."""
        awake = [each for each in self.threads if not self.is_frozen(each.process)]
        ready = [each for each in awake if each.deadline <= self.now or (each.condition and each.condition())]
        if ready:
            self.now += 0.001
            thread = self.chance.choice(ready)
            thread.parent = getcurrent()
            thread.switch()
            if thread.dead:
                self.threads.remove(thread)
                if not any(each.process is thread.process for each in self.threads):
                    self.kill(thread.process)
        else:
            self.now = min([self.now + 0.25, *(each.deadline for each in awake)])

    def _patch_ledger(self, ledger, patch):
        begin, read, write = Transaction.__init__, ledger.read, ledger.write

        def write_in_turn(work):
            self.sleep(0 if self.calm or self.chance.random() > 0.02 else self.chance.uniform(0, 3))
            tx, result = write(lambda tx: (tx, work(tx)))
            if wakes_workers(tx.events):
                for wake in [wake for process in self.processes for wake in process.listeners]:
                    wake(is_urgent(tx.events))
            return result

        def read_in_turn():
            self.sleep(0)
            return read()

        def listen(wake):
            getcurrent().process.listeners.append(wake)
            return contextlib.nullcontext()

        def begin_now(tx, *_):
            begin(tx, self.wall)
            tx.steady = self.now

        patch.setattr(Transaction, "__init__", begin_now)
        for name, value in {
            "write": write_in_turn,
            "read": read_in_turn,
            "listen": listen,
            "now": lambda: self.wall,
        }.items():
            patch.setattr(ledger, name, value)

    def _patch_engine(self, patch):
        file_lock = generation.FileLock

        def owned_lock(path):
            getcurrent().process.locks.append(lock := file_lock(path))
            return lock

        clock = SimpleNamespace(time=lambda: self.wall, monotonic=lambda: self.now, sleep=self.sleep)
        parts = {"Lock": Lock, "Condition": Condition, "Event": Event, "Thread": Starter}
        threading = SimpleNamespace(**{name: functools.partial(part, self) for name, part in parts.items()})
        for module in [module for name, module in sys.modules.items() if name.startswith(ROOMS)]:
            for name, value in {"time": clock, "threading": threading}.items():
                if hasattr(module, name):
                    patch.setattr(module, name, value)
        patch.setattr(generation, "FileLock", owned_lock)
        patch.setattr(worker, "EventLoop", functools.partial(EventLoop, self))
        patch.setattr(worker, "TaskThread", functools.partial(TaskThread, self))


class Lock:
    def __init__(self, simulation):
        self._simulation = simulation
        self._held = False

    def acquire(self, blocking=True):
        while self._held:
            if not blocking:
                return False
            self._simulation.wait(lambda: not self._held)
        self._held = True
        return True

    def release(self, *_):
        self._held = False

    __enter__, __exit__ = acquire, release


class Condition:
    def __init__(self, simulation, lock):
        self._simulation = simulation
        self._lock = lock

    def wait_for(self, predicate, timeout=None):
        self._lock.release()
        result = predicate() or self._simulation.wait(predicate, timeout)
        self._lock.acquire()
        return result

    def notify(self):
        """The scheduler looks at every predicate anyway."""

    notify_all = notify


class Event:
    def __init__(self, simulation):
        self._simulation = simulation
        self._set = False

    def set(self):
        self._set = True

    def clear(self):
        self._set = False

    def wait(self, timeout=None):
        return self._simulation.wait(lambda: self._set, timeout)


class Starter:
    def __init__(self, simulation, target, **_):
        self._simulation = simulation
        self._target = target

    def start(self):
        self._thread = self._simulation.spawn(getcurrent().process, self._target)

    def join(self, timeout=None):
        self._simulation.wait(lambda: self._thread.dead, timeout)


class EventLoop:
    """Each coroutine is a thread too. It never awaits, but gives way as the others do, and may be slow to begin."""

    def __init__(self, simulation, host):
        self._simulation = simulation

    def start(self, coroutine, on_end, on_start, give_up, patience):
        simulation, context = self._simulation, contextvars.copy_context()

        def run():
            simulation.wait(give_up, 0 if simulation.calm else simulation.chance.choice([0, 0, 0, 0.5]))
            try:
                if give_up():
                    raise NotStarted
                on_start(lambda: setattr(thread, "is_cancelled", True))
                context.run(coroutine.send, None)
            except StopIteration as returned:
                on_end(returned.value, None)
            except (Exception, StepStopped, NotStarted, asyncio.CancelledError) as error:
                on_end(None, error)

        thread = simulation.spawn(getcurrent().process, run)

    def is_cancelled_with_host(self):
        return False

    def look(self):
        """The scheduler looks at every `give_up` anyway."""

    close = look


class TaskThread:
    """In place of Huey's, which would swallow a handler's error: here one fails the test."""

    def __init__(self, simulation, dispatcher, handlers, on_error, is_extra=False):
        self._dispatcher = dispatcher
        self._handlers = handlers
        simulation.spawn(getcurrent().process, functools.partial(self._work, self._dispatcher.add_slot(is_extra)))

    def _work(self, slot):
        while (assignment := self._dispatcher.take(slot)) is not None:
            self._dispatcher.run(slot, self._handlers, frees_huey=True)
            if slot.current and not assignment.is_written and not self._dispatcher.patient.halted:
                self._dispatcher.patient.write(functools.partial(attempts.crash, claim=assignment.claim))
