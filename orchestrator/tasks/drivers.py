"""A bounded cache of live coroutines, so that the cost of a step does not grow with its run."""

from __future__ import annotations

import threading
from collections.abc import Callable

from orchestrator.workflows.driver import Driver

CAPACITY = 1000


class Slot:
    """A run's place in the cache. Inside `with`, one thread has it; an exception throws its driver away."""

    __slots__ = ("_cache", "_lock", "_run", "driver", "users")

    def __init__(self, cache: Drivers, run: int) -> None:
        self.driver: Driver | None = None
        self.users = 0
        self._cache = cache
        self._run = run
        self._lock = threading.Lock()

    def __enter__(self) -> Slot:
        self._lock.acquire()
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        if kind is not None:
            self.discard()
        self._lock.release()
        self._cache.leave(self._run, self)

    def hold(self, driver: Driver) -> None:
        self.discard()
        self.driver = driver

    def discard(self) -> None:
        driver, self.driver = self.driver, None
        if driver is not None:
            self._cache.close_driver(driver)


class Drivers:
    def __init__(self, close_driver: Callable[[Driver], None]) -> None:
        self.close_driver = close_driver
        self._slots: dict[int, Slot] = {}  # least recently used first
        self._guard = threading.Lock()
        self._capacity = CAPACITY

    def slot(self, run: int) -> Slot:
        with self._guard:
            slot = self._slots.pop(run) if run in self._slots else Slot(self, run)
            self._slots[run] = slot
            slot.users += 1
        return slot

    def peek(self, run: int) -> Driver | None:
        """Only a hint: another thread may be using the driver."""
        slot = self._slots.get(run)
        return None if slot is None else slot.driver

    def leave(self, run: int, slot: Slot) -> None:
        with self._guard:
            slot.users -= 1
            if slot.driver is None and not slot.users:
                del self._slots[run]
        if len(self._slots) > self._capacity:
            self._evict()

    def _evict(self) -> None:
        while True:
            with self._guard:
                unused = (run for run, slot in self._slots.items() if not slot.users)
                oldest = next(unused, None) if len(self._slots) > self._capacity else None
                if oldest is None:
                    return
                slot = self._slots.pop(oldest)
            slot.discard()

    def close(self) -> None:
        self._capacity = 0
        self._evict()
