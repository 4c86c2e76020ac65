"""Shared commits: threads that write at the same moment pay for one sync between them."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any

from orchestrator.storage.database import Transaction

# How long a batch's threads are waited for, for each of them. It is about what a step that does nothing takes.
_LINGER = 0.00025
_PROMPT = 0.002


class Write:
    """One thread's work, and what became of it."""

    __slots__ = ("done", "error", "result", "work")

    def __init__(self, work: Callable[[Transaction], Any]) -> None:
        self.work = work
        self.done = False
        self.result: Any = None
        self.error: BaseException | None = None


class _Seat:
    """One thread's place in the line."""

    def __init__(self) -> None:
        self.write: Write | None = None
        self.prompt = False  # it came straight back from its last write
        self.prompt_until = 0.0
        self.nudges: SimpleQueue[None] = SimpleQueue()  # word to look again: its write is done, or it now leads


class GroupCommit:
    """One thread commits for all who are waiting.

    Threads that keep coming straight back are waited for a moment, and the last to come leads. That makes one batch of
    them all. It also spares the leader a fight for the interpreter lock, which SQLite gives up at every statement.
    """

    def __init__(self, commit: Callable[[list[Write]], None]) -> None:
        self._commit = commit
        self._guard = threading.Lock()
        self._main = threading.main_thread().ident
        self._local = threading.local()
        self._waiting: list[_Seat] = []
        self._leader: _Seat | None = None
        self._committing = False
        self._expected: set[_Seat] = set()
        self._until = 0.0

    def write(self, work: Callable[[Transaction], Any]) -> Any:
        write = Write(work)
        if threading.get_ident() == self._main:
            # Ctrl-C can land anywhere on the main thread, so no other thread's write may depend on it.
            self._commit([write])
        else:
            self._join(write)
        if write.error is not None:
            raise write.error
        return write.result

    def _join(self, write: Write) -> None:
        seat: _Seat = self._local.__dict__.get("seat") or self._local.__dict__.setdefault("seat", _Seat())
        now = time.monotonic()
        seat.write, seat.prompt = write, now < seat.prompt_until
        with self._guard:
            self._waiting.append(seat)
            self._expected.discard(seat)
            if self._leader is None or not (self._committing or self._expected):
                self._leader = seat
        while not write.done:
            with self._guard:
                leading = self._leader is seat
                patience = self._until - time.monotonic() if self._expected else 0.0
                batch = self._waiting if leading and patience <= 0 else None
                if batch is not None:
                    self._waiting, self._committing = [], True
            if batch is not None:
                self._lead(seat, batch)
            else:
                with contextlib.suppress(Empty):
                    seat.nudges.get(timeout=patience if leading else None)
        seat.write, seat.prompt_until = None, time.monotonic() + _PROMPT

    def _lead(self, own: _Seat, batch: list[_Seat]) -> None:
        writes = [seat.write for seat in batch if seat.write is not None]
        try:
            self._commit(writes)
        except BaseException as error:
            for write in writes:
                write.error = write.error or error
        with self._guard:
            self._committing = False
            self._expected = {seat for seat in batch if seat.prompt}
            self._until = time.monotonic() + _LINGER * len(batch)
            heir = self._leader = self._waiting[0] if self._waiting else None
        for write in writes:
            write.done = True
        for seat in (heir, *batch):
            if seat is not None and seat is not own:
                seat.nudges.put(None)
