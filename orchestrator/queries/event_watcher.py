"""Wakes the followers of runs' events. One thread looks for all of a process's followers, with one query.

It polls, so a run pays nothing to be followed, and following works through a connection pooler.
"""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator

from orchestrator.ledger import Ledger, run_events
from orchestrator.storage.rows import Row

_PAUSE = 0.015
_PAUSE_AFTER_ERROR = 0.5
_REST = 3  # with very many followers, the thread rests this many times as long as a look takes

Wake = Callable[[], object]

_followers: dict[Ledger, dict[Wake, int]] = {}  # each with its run's number; a ledger is here while it has a thread
_guard = threading.Lock()


@contextlib.contextmanager
def watching(ledger: Ledger, run: int, wake: Wake) -> Iterator[None]:
    """Calls `wake` on another thread when the run may have a new event, for as long as the block lasts."""
    with _guard:
        if ledger not in _followers:
            threading.Thread(target=_watch, args=(ledger,), name="orchestrator-events", daemon=True).start()
        followers = _followers.setdefault(ledger, {})
        followers[wake] = run
    try:
        yield
    finally:
        del followers[wake]  # without the lock, since the collector may close a generator while that is held


def _watch(ledger: Ledger) -> None:
    seen: dict[Wake, Row | None] = {}
    while True:
        with _guard:
            if not (followers := _followers[ledger].copy()):
                del _followers[ledger]
                return
        began = time.monotonic()
        try:
            found = ledger.query(run_events.standings, list(set(followers.values())))
            pause = min(max(_PAUSE, _REST * (time.monotonic() - began)), _PAUSE_AFTER_ERROR)
        except Exception:  # each follower is woken, and meets the error in its own read
            found, pause = {}, _PAUSE_AFTER_ERROR
        earlier, seen = seen, {wake: found.get(run) for wake, run in followers.items()}
        for wake, standing in seen.items():
            if standing is None or standing != earlier.get(wake):
                with contextlib.suppress(RuntimeError):  # the follower's event loop has been closed
                    wake()
        time.sleep(pause)


def _after_fork_in_child() -> None:
    global _guard
    _guard = threading.Lock()
    _followers.clear()


os.register_at_fork(after_in_child=_after_fork_in_child)
