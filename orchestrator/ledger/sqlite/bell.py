"""Waking the workers of a SQLite ledger: each listening process has a named pipe in one folder.

A ring may be lost, since workers also look by themselves once a second.
"""

from __future__ import annotations

import contextlib
import errno
import os
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path


class Bell:
    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)
        self._own = f"{os.getpid()}-{os.urandom(4).hex()}"
        self._listeners: list[Callable[[bool], None]] = []
        self._pipe: int | None = None
        self._others: list[str] = []
        self._listed = 0.0
        self._guard = threading.Lock()

    def ring(self, news: bool) -> None:
        for wake in self._listeners:
            wake(news)
        with contextlib.suppress(OSError):
            changed = os.stat(self._folder).st_mtime
            # A folder's time is coarse, so a listing made just after a change may already be stale.
            if changed + 0.05 > self._listed:
                self._listed = time.time()
                self._others = [name for name in os.listdir(self._folder) if name != self._own and name[0] != "."]
            for name in self._others:
                self._ring_one(f"{self._folder}/{name}", news)

    @staticmethod
    def _ring_one(path: str, news: bool) -> None:
        try:
            fd = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno == errno.ENXIO:  # nobody reads it, so its process has died
                with contextlib.suppress(OSError):
                    os.unlink(path)
            return
        with contextlib.suppress(OSError):
            os.write(fd, b"n" if news else b"r")
        os.close(fd)

    @contextlib.contextmanager
    def listen(self, wake: Callable[[bool], None]) -> Iterator[None]:
        with self._guard:
            self._listeners = [*self._listeners, wake]
            if self._pipe is None:
                with contextlib.suppress(OSError):
                    self._open()
        try:
            yield
        finally:
            with self._guard:
                self._listeners = [other for other in self._listeners if other is not wake]
                if not self._listeners and self._pipe is not None:
                    with contextlib.suppress(OSError):
                        os.unlink(f"{self._folder}/{self._own}")
                    os.write(self._pipe, b"x")
                    self._pipe = None

    def _open(self) -> None:
        os.makedirs(self._folder, exist_ok=True)
        # Hidden until it has a reader, or a ringer would take it for a dead process's.
        hidden = f"{self._folder}/.{self._own}"
        os.mkfifo(hidden, 0o600)
        self._pipe = os.open(hidden, os.O_RDWR)
        os.rename(hidden, f"{self._folder}/{self._own}")
        threading.Thread(target=self._hear, args=(self._pipe,), name="orchestrator-bell", daemon=True).start()

    def _hear(self, pipe: int) -> None:
        while b"x" not in (rings := os.read(pipe, 65536)):
            for wake in self._listeners:
                wake(b"n" in rings)
        os.close(pipe)
