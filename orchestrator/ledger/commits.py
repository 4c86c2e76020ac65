"""Shared commits: threads that write at the same moment pay for one sync between them."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Any

from orchestrator.ledger.database import Transaction


class Write:
    """One thread's work, and what became of it."""

    __slots__ = ("done", "error", "result", "turn", "work")

    def __init__(self, work: Callable[[Transaction], Any]) -> None:
        self.work = work
        self.done = False
        self.result: Any = None
        self.error: BaseException | None = None
        self.turn: threading.Lock | None = None


class SharedCommits:
    """The first thread to come commits for all who are waiting, then hands the lead to the next."""

    def __init__(self, commit: Callable[[list[Write]], None]) -> None:
        self._commit = commit
        self._guard = threading.Lock()
        self._waiting: list[Write] = []
        self._led = False
        self._main = threading.main_thread().ident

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
        with self._guard:
            self._waiting.append(write)
            if self._led:
                write.turn = threading.Lock()
                write.turn.acquire()
            self._led = True
        if write.turn is not None:
            write.turn.acquire()
            if write.done:
                return
        with self._guard:
            batch, self._waiting = self._waiting, []
        try:
            self._commit(batch)
        except BaseException as error:
            for each in batch:
                each.error = each.error or error
        with self._guard:
            heir = self._waiting[0] if self._waiting else None
            self._led = heir is not None
        if heir is not None and heir.turn is not None:
            heir.turn.release()
        for each in batch:
            each.done = True
            if each is not write and each.turn is not None:
                each.turn.release()
