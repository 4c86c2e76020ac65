"""Reads a run's events in order, and follows them as they come."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from orchestrator.errors import InvalidInput, LedgerUnavailable
from orchestrator.ledger import Ledger, run_events
from orchestrator.ledger.run_events import EventRow
from orchestrator.queries.event_watcher import Wake, watching
from orchestrator.queries.records import RunEvent, moment
from orchestrator.values import Codec

_RETRY = 0.5  # the pause after a read that the database did not answer

load_value = Codec(Any, "the published value").load


class EventReader:
    """Yields each event after the number `after` once. `load` turns a stored value into the event's `value`."""

    def __init__(
        self, ledger: Ledger, run: int, after: int, follow: bool, load: Callable[[str], Any] = load_value
    ) -> None:
        if isinstance(after, bool) or not isinstance(after, int) or after < 0:
            raise InvalidInput(f"after is {after!r}", "Give the number of the last event that you have, or 0.")
        self._ledger = ledger
        self._run = run
        self._after = after
        self._follow = follow
        self._load = load
        self._has_more = False
        self._is_done = False

    def _event(self, row: EventRow) -> RunEvent:
        if row.name is None or row.value is None:
            return RunEvent(row.number, moment(row.at), "state", row.state.value, row.state.value)
        return RunEvent(row.number, moment(row.at), "published", row.name, self._load(row.value))

    def _next_page(self) -> list[RunEvent]:
        try:
            rows, standing = self._ledger.query(run_events.page, self._run, self._after)
        except LedgerUnavailable:  # the run outlasts a lost server, and so does whoever follows it
            if not self._follow:
                raise
            self._has_more = True
            return []
        self._after = rows[-1].number if rows else self._after
        self._has_more = standing is None
        self._is_done = standing is not None and (standing.ended_at is not None or not self._follow)
        return [self._event(row) for row in rows]

    def _watching(self, wake: Wake) -> contextlib.AbstractContextManager[None]:
        return watching(self._ledger, self._run, wake) if self._follow else contextlib.nullcontext()

    def __iter__(self) -> Iterator[RunEvent]:
        changed = threading.Event()
        with self._watching(changed.set):
            while not self._is_done:
                changed.clear()
                yield from (found := self._next_page())
                if not self._is_done and not (found and self._has_more):
                    changed.wait(_RETRY if self._has_more else None)

    async def __aiter__(self) -> AsyncIterator[RunEvent]:
        import asyncio

        changed, loop = asyncio.Event(), asyncio.get_running_loop()
        with self._watching(lambda: loop.call_soon_threadsafe(changed.set)):
            while not self._is_done:
                changed.clear()
                for event in (found := await asyncio.to_thread(self._next_page)):
                    yield event
                if not self._is_done and not (found and self._has_more):
                    with contextlib.suppress(TimeoutError):
                        await asyncio.wait_for(changed.wait(), _RETRY if self._has_more else None)
