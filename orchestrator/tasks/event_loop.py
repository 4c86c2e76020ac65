"""The event loop on which a worker's `async def` steps run. It starts with the first of them.

They share one loop, so that they can share clients. But a step may block the loop, and a thread cannot be killed. So
while the loop does not respond to a timeout or a cancellation, the steps that have not begun go to another loop.
"""

from __future__ import annotations

import contextlib
import contextvars
import logging
import threading
import time
from collections.abc import Callable, Coroutine
from typing import Any

logger = logging.getLogger("orchestrator")

_LOOK_EVERY = 0.1
_BLOCKED_AFTER = 1.0

OnStart = Callable[[Callable[[], None]], None]


class NotStarted(BaseException):
    """The caller gave up on a coroutine before any of its code had run."""


class _Loop:
    def __init__(self) -> None:
        import asyncio

        self.loop = asyncio.new_event_loop()
        self._asked_at: float | None = None
        threading.Thread(target=self._serve, name="orchestrator-async", daemon=True).start()

    def _serve(self) -> None:
        try:
            self.loop.run_forever()
            self.loop.run_until_complete(self.loop.shutdown_asyncgens())
        finally:
            self.loop.close()

    def ask(self, callback: Callable[[], object] = lambda: None) -> None:
        """Runs `callback` on the loop, which counts as blocked if that takes too long."""

        def answer() -> None:
            self._asked_at = None
            callback()

        self._asked_at = self._asked_at or time.monotonic()
        with contextlib.suppress(RuntimeError):  # the loop has closed
            self.loop.call_soon_threadsafe(answer)

    @property
    def is_blocked(self) -> bool:
        asked_at = self._asked_at
        return asked_at is not None and time.monotonic() - asked_at > _BLOCKED_AFTER


class _Offer:
    """One coroutine, offered to one loop. Either the loop starts it or its caller takes it back, never both."""

    def __init__(self, loop: _Loop, coroutine: Coroutine[Any, Any, Any], on_start: OnStart | None) -> None:
        self.loop = loop
        self.taken = threading.Lock()
        self.done = threading.Event()
        self.value: Any = None
        self.error: BaseException | None = None
        self._coroutine = coroutine
        self._on_start = on_start
        loop.loop.call_soon_threadsafe(loop.loop.create_task, self._run(), context=contextvars.copy_context())

    async def _run(self) -> None:
        import asyncio

        if not self.taken.acquire(blocking=False):
            return
        # SystemExit and StepStopped must reach the step's thread, not stop the loop.
        try:
            if self._on_start is not None and (task := asyncio.current_task()) is not None:
                self._on_start(lambda: self.loop.ask(task.cancel))
            self.value = await self._coroutine
        except BaseException as error:
            self.error = error
        self.done.set()


class EventLoop:
    def __init__(self) -> None:
        self._loops: list[_Loop] = []
        self._guard = threading.Lock()
        self._users = 0
        self._closed = False

    def run(
        self,
        coroutine: Coroutine[Any, Any, Any],
        on_start: OnStart | None = None,
        give_up: Callable[[], object] = lambda: False,
        patience: float | None = None,
    ) -> Any:
        """Blocks until the coroutine has ended, even if it is cancelled. `on_start` is given a way to cancel it.

        Until it starts, `give_up` can end the wait with `NotStarted`. After `patience` seconds the loop is checked.
        """
        self._count_user(1)
        try:
            while (offer := self._offer(coroutine, on_start, give_up, patience)) is None:
                if give_up():
                    coroutine.close()
                    raise NotStarted
        finally:
            self._count_user(-1)
        if offer.error is not None:
            raise offer.error
        return offer.value

    def _offer(
        self,
        coroutine: Coroutine[Any, Any, Any],
        on_start: OnStart | None,
        give_up: Callable[[], object],
        patience: float | None,
    ) -> _Offer | None:
        """Returns once the coroutine has ended, or with None once it has been taken back."""
        try:
            loop = self._free_loop()
        except OSError:  # a loop needs file descriptors, and the host program has used them all for now
            time.sleep(_LOOK_EVERY)
            return None
        offer, began = _Offer(loop, coroutine, on_start), time.monotonic()
        while not offer.done.wait(None if offer.taken.locked() else _LOOK_EVERY):
            if patience is not None and time.monotonic() - began > patience:
                loop.ask()
            if (loop.is_blocked or give_up()) and offer.taken.acquire(blocking=False):
                return None
        return offer

    def _free_loop(self) -> _Loop:
        """Returns the oldest loop that is not blocked, because the steps' clients were probably made on it."""
        with self._guard:
            for loop in self._loops:
                if not loop.is_blocked:
                    return loop
            self._loops.append(_Loop())
            if len(self._loops) > 1:
                logger.warning(
                    "an `async def` step has blocked its event loop, so others go on in a new one."
                    " Make a step that calls blocking code a plain `def`."
                )
            return self._loops[-1]

    def _count_user(self, change: int) -> None:
        with self._guard:
            self._users += change
            while self._closed and not self._users and self._loops:
                loop = self._loops.pop()
                loop.ask(loop.loop.stop)

    def close(self) -> None:
        """Stops the loops once the steps on them have ended."""
        self._closed = True
        self._count_user(0)
