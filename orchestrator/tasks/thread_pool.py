"""Threads for the blocking calls that an event loop awaits.

A loop's own executor may be full of the host's work, and the process cannot exit while one of its threads waits for a
ledger that does not answer. These threads are daemons, and they end when they have nothing to do.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import asyncio
    from concurrent.futures import Future

T = TypeVar("T")


class ThreadPool:
    def __init__(self, size: int) -> None:
        self._size = size
        self._threads = 0
        self._calls: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._guard = threading.Lock()

    def submit(self, call: Callable[[], T]) -> asyncio.Future[T]:
        """Calls start in order. Cancelling the future stops only a call that has not started."""
        import asyncio
        from concurrent.futures import Future

        future: Future[T] = Future()
        with self._guard:
            if self._threads < self._size:
                threading.Thread(target=self._serve, name="orchestrator-pool", daemon=True).start()
                self._threads += 1
            self._calls.append((call, future))
        return asyncio.wrap_future(future)

    def _serve(self) -> None:
        while True:
            with self._guard:
                if not self._calls:
                    self._threads -= 1
                    return
                call, future = self._calls.popleft()
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(call())
                except BaseException as error:
                    future.set_exception(error)
