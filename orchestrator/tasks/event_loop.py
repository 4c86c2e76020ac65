"""The event loop on which a worker's `async def` steps run: the host program's, or one that starts with the first.

They share one loop, so that they can share clients. But a step may block the loop, and a thread cannot be killed. So
while a loop of the worker's own does not respond to a timeout or a cancellation, the steps that have not begun go to
another loop. Steps never leave the host's loop, because they would break the clients that they share with the host.
"""

from __future__ import annotations

import contextlib
import contextvars
import functools
import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import asyncio

logger = logging.getLogger("orchestrator")

_LOOK_EVERY = 0.1
_BLOCKED_AFTER = 1.0
_WIND_DOWN = 3.0  # how long the tasks that steps have left behind may take to end
_CALLS_IN_A_TURN = 100  # so that a crowd of new steps does not delay what else the loop has to do

OnStart = Callable[[Callable[[], None]], None]
OnEnd = Callable[[Any, BaseException | None], None]


class NotStarted(BaseException):
    """The caller gave up on a coroutine before any of its code had run."""


class _Loop:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self._asked_at: float | None = None
        self._inbox: deque[Callable[[], object]] = deque()
        self._is_woken = False
        self.has_ended = threading.Event()

    @classmethod
    def on_a_new_thread(cls) -> _Loop:
        import asyncio

        loop = asyncio.new_event_loop()
        made = cls(loop)

        def serve() -> None:
            try:
                loop.run_forever()
                # A client may keep a task, such as the one that owns an MCP server's process.
                if left := [task for task in asyncio.all_tasks(loop) if task.cancel()]:
                    loop.run_until_complete(asyncio.wait(left, timeout=_WIND_DOWN))
                loop.run_until_complete(loop.shutdown_asyncgens())
            finally:
                loop.close()
                made.has_ended.set()

        threading.Thread(target=serve, name="orchestrator-async", daemon=True).start()
        return made

    def call(self, callback: Callable[[], object]) -> None:
        """Runs `callback` on the loop. Calls share a wake-up, because a full wake-up pipe drops the host's signals."""
        self._inbox.append(callback)
        if not self._is_woken:
            self._is_woken = True
            with contextlib.suppress(RuntimeError):  # the loop has closed
                self.loop.call_soon_threadsafe(self._run_inbox, context=contextvars.Context())

    def _run_inbox(self) -> None:
        self._is_woken = False
        callbacks = [self._inbox.popleft() for _ in range(min(len(self._inbox), _CALLS_IN_A_TURN))]
        if self._inbox and not self._is_woken:
            self._is_woken = True
            self.loop.call_soon(self._run_inbox)
        for callback in callbacks:
            callback()

    def ask(self, callback: Callable[[], object] = lambda: None) -> None:
        """Runs `callback` on the loop, which counts as blocked if that takes too long."""

        def answer() -> None:
            self._asked_at = None
            callback()

        self._asked_at = self._asked_at or time.monotonic()
        self.call(answer)

    def probe(self) -> None:
        if self._asked_at is None:
            self.ask()

    @property
    def is_blocked(self) -> bool:
        asked_at = self._asked_at
        return asked_at is not None and time.monotonic() - asked_at > _BLOCKED_AFTER


@dataclass(slots=True, eq=False)
class _Offer:
    """One coroutine. Either a loop begins it or it is taken back, never both."""

    coroutine: Coroutine[Any, Any, Any]
    on_start: OnStart | None
    on_end: OnEnd
    give_up: Callable[[], object]
    probe_at: float
    context: contextvars.Context = field(default_factory=contextvars.copy_context)


class EventLoop:
    def __init__(self, host: asyncio.Task[Any] | None = None) -> None:
        """`host` is the task that the worker lives in, if the steps are to run on that task's loop."""
        self._host = host
        self._loops: list[_Loop] = [] if host is None else [_Loop(host.get_loop())]
        self._guard = threading.Lock()
        self._waiting: dict[_Offer, _Loop | None] = {}  # not begun, with the one loop that may begin each
        self._tasks: set[asyncio.Task[None]] = set()  # asyncio keeps only weak references
        self._users = 0
        self._closed = False

    def is_cancelled_with_host(self) -> bool:
        """Whether the calling task and the host's were both cancelled, as all tasks are when `asyncio.run` ends."""
        import asyncio

        if self._host is None or (task := asyncio.current_task()) is None:
            return False
        return task.cancelling() > 0 and (self._host.done() or self._host.cancelling() > 0)

    def start(
        self,
        coroutine: Coroutine[Any, Any, Any],
        on_end: OnEnd,
        on_start: OnStart | None = None,
        give_up: Callable[[], object] = lambda: False,
        patience: float | None = None,
    ) -> None:
        """Returns at once. `on_start` is given a way to cancel the coroutine, and `on_end` its value and its error.

        Both may be called on the loop, so they must not block. Until the coroutine begins, `give_up` can end it with
        `NotStarted`, and after `patience` seconds the loop is checked. That needs someone to call `look` meanwhile.
        """
        probe_at = float("inf") if patience is None else time.monotonic() + patience
        offer = _Offer(coroutine, on_start, on_end, give_up, probe_at)
        with self._guard:
            self._users += 1
            self._waiting[offer] = None
        self._look_at(offer, None)

    def run(
        self, coroutine: Coroutine[Any, Any, Any], on_start: OnStart | None = None, patience: float | None = None
    ) -> Any:
        """Blocks until the coroutine has ended, even if it is cancelled."""
        done, ending = threading.Event(), []

        def on_end(value: Any, error: BaseException | None) -> None:
            ending.append((value, error))
            done.set()

        self.start(coroutine, on_end, on_start, patience=patience)
        while not done.wait(_LOOK_EVERY if self._waiting else None):
            self.look()
        ((value, error),) = ending
        if error is not None:
            raise error
        return value

    def look(self) -> None:
        """Takes back the coroutines that have not begun and are not wanted, and moves those whose loop is blocked."""
        with self._guard:
            waiting = list(self._waiting.items())
        for offer, loop in waiting:
            self._look_at(offer, loop)

    def _look_at(self, offer: _Offer, loop: _Loop | None) -> None:
        if offer.give_up():
            self._take_back(offer, NotStarted())
        elif loop is None or (loop.is_blocked and self._host is None):
            self._place(offer)
        elif self._closed and loop.loop.is_closed():
            self._take_back(offer, RuntimeError("the event loop has closed"))
        elif time.monotonic() > offer.probe_at:
            loop.probe()

    def _place(self, offer: _Offer) -> None:
        with self._guard:
            if offer not in self._waiting:
                return
            try:
                loop = self._waiting[offer] = self._free_loop()
            except (OSError, RuntimeError):  # the host program has used all the descriptors or threads for now
                return
        loop.call(functools.partial(offer.context.copy().run, self._create_task, offer, loop))

    def _free_loop(self) -> _Loop:
        """Returns the oldest loop that is not blocked, because the steps' clients were probably made on it."""
        for loop in self._loops:
            if self._host is not None or not loop.is_blocked:
                return loop
        self._loops.append(_Loop.on_a_new_thread())
        if len(self._loops) > 1:
            logger.warning(
                "an `async def` step has blocked its event loop, so others go on in a new one."
                " Make a step that calls blocking code a plain `def`."
            )
        return self._loops[-1]

    def _take_back(self, offer: _Offer, error: BaseException) -> None:
        with self._guard:
            if offer not in self._waiting:
                return
            del self._waiting[offer]
        offer.coroutine.close()
        self._end(offer, None, error)

    def _create_task(self, offer: _Offer, loop: _Loop) -> None:
        if self._waiting.get(offer) is loop:
            loop.loop.create_task(self._begin(offer, loop))

    async def _begin(self, offer: _Offer, loop: _Loop) -> None:
        import asyncio

        if offer.give_up():
            self._take_back(offer, NotStarted())
        with self._guard:
            if self._waiting.get(offer) is not loop:
                return
            del self._waiting[offer]
        task = asyncio.current_task()
        assert task is not None
        self._tasks.add(task)
        # SystemExit and StepStopped must reach the step's task, not stop the loop.
        try:
            if offer.on_start is not None:
                offer.on_start(lambda: loop.ask(task.cancel))
            value = await offer.coroutine
        except BaseException as error:
            self._end(offer, None, error)
        else:
            self._end(offer, value, None)
        self._tasks.discard(task)

    def _end(self, offer: _Offer, value: Any, error: BaseException | None) -> None:
        offer.on_end(value, error)
        self._count_user(-1)

    def _count_user(self, change: int) -> None:
        with self._guard:
            self._users += change
            while self._closed and not self._users and self._loops and self._host is None:
                loop = self._loops.pop()
                loop.call(loop.loop.stop)

    def close(self) -> None:
        """Stops the worker's own loops once the steps on them have ended.

        If they have ended already, it waits for that. Clients that move to the next worker's loop look for it.
        """
        with self._guard:
            self._closed = True
            idle = [] if self._users or self._host is not None else list(self._loops)
        self._count_user(0)
        for loop in idle:
            loop.has_ended.wait(_WIND_DOWN)
