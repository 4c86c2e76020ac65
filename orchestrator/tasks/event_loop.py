"""The one event loop on which a worker's `async def` steps run. It starts with the first of them."""

from __future__ import annotations

import contextlib
import contextvars
import threading
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import asyncio


class EventLoop:
    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._guard = threading.Lock()
        self._users = 0
        self._closed = False

    def run(self, awaitable: Awaitable[Any], on_start: Callable[[Callable[[], None]], None] | None = None) -> Any:
        """Blocks until it has really ended, cancelled or not. `on_start` is given a way to cancel it."""
        import asyncio

        done = threading.Event()
        outcome: list[Any] = [None, None]

        async def guarded() -> None:
            # SystemExit and StepStopped must reach the step's thread, not stop the loop.
            try:
                if on_start is not None and (task := asyncio.current_task()) is not None:
                    on_start(lambda: _call_soon(loop, task.cancel))
                outcome[0] = await awaitable
            except BaseException as error:
                outcome[1] = error
            done.set()

        loop = self._enter()
        try:
            loop.call_soon_threadsafe(loop.create_task, guarded(), context=contextvars.copy_context())
            done.wait()
        finally:
            self._leave(-1)
        if outcome[1] is not None:
            raise outcome[1]
        return outcome[0]

    def _enter(self) -> asyncio.AbstractEventLoop:
        import asyncio

        with self._guard:
            self._users += 1
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=_serve, args=(self._loop,), name="orchestrator-async", daemon=True).start()
            return self._loop

    def _leave(self, change: int) -> None:
        with self._guard:
            self._users += change
            if self._closed and not self._users and self._loop is not None:
                _call_soon(self._loop, self._loop.stop)
                self._loop = None

    def close(self) -> None:
        """Stops the loop once the steps on it have ended."""
        self._closed = True
        self._leave(0)


def _call_soon(loop: asyncio.AbstractEventLoop, callback: Callable[[], object]) -> None:
    with contextlib.suppress(RuntimeError):  # the loop has closed
        loop.call_soon_threadsafe(callback)


def _serve(loop: asyncio.AbstractEventLoop) -> None:
    try:
        loop.run_forever()
        loop.run_until_complete(loop.shutdown_asyncgens())
    finally:
        loop.close()
