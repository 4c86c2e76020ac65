"""A semaphore that serves threads in order of arrival. The standard one lets a busy thread starve others."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable


class FairSemaphore:
    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting: deque[threading.Lock] = deque()
        self._guard = threading.RLock()  # reentrant, as the garbage collector may end an abandoned read at any time

    def try_acquire(self) -> bool:
        with self._guard:
            if not self._free:
                return False
            self._free -= 1
            return True

    def acquire(self, check: Callable[[], None]) -> None:
        """Calls `check` each second while it waits. An exception from it ends the wait."""
        with self._guard:
            if self.try_acquire():
                return
            granted = threading.Lock()
            granted.acquire()
            self._waiting.append(granted)
        try:
            while not granted.acquire(timeout=1):
                check()
        except BaseException:
            with self._guard:
                if granted in self._waiting:
                    self._waiting.remove(granted)
                else:
                    self.release()
            raise

    def release(self) -> None:
        with self._guard:
            if self._waiting:
                self._waiting.popleft().release()
            else:
                self._free += 1
