"""Waking the workers of a SQLite ledger: each listening process has a named pipe in one folder.

A ring may be lost, since workers also look by themselves once a second.
"""

from __future__ import annotations

import contextlib
import errno
import os
import select
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

_RELEASE_EVERY = 1.0


class Notifier:
    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)
        self._listeners: list[Callable[[bool], None]] = []
        self._pipe: _Pipe | None = None
        self._others: list[str] = []
        self._changed = self._changed_since = self._listed = 0.0
        self._guard = threading.Lock()

    def ring(self, news: bool) -> None:
        self._wake_listeners(news)
        self._write_to_others(b"n" if news else b"r")

    def _wake_listeners(self, news: bool) -> None:
        for wake in self._listeners:
            wake(news)

    def _write_to_others(self, message: bytes) -> None:
        with contextlib.suppress(OSError):
            changed, now = os.stat(self._folder).st_mtime, time.monotonic()
            if changed != self._changed:
                self._changed_since, self._changed = now, changed
            # A folder's time is coarse, so a listing made just after a change may already be stale.
            if self._changed_since + 0.05 > self._listed:
                self._others = [f"{self._folder}/{name}" for name in os.listdir(self._folder) if name[0] != "."]
                self._listed = now
            pipe = self._pipe
            for path in self._others:
                if pipe is None or path != pipe.path:
                    self._ring_one(path, message)

    @staticmethod
    def _ring_one(path: str, message: bytes) -> None:
        try:
            fd = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno == errno.ENXIO:  # nobody reads it, so its process has died
                with contextlib.suppress(OSError):
                    os.unlink(path)
            return
        with contextlib.suppress(OSError):
            os.write(fd, message)
        os.close(fd)

    @contextlib.contextmanager
    def listen(self, wake: Callable[[bool], None]) -> Iterator[None]:
        with self._guard:
            self._listeners = [*self._listeners, wake]
            if self._pipe is None:
                self._pipe = _Pipe(self._folder)
                self._pipe.open()
                threading.Thread(target=self._hear, args=(self._pipe,), name="orchestrator-bell", daemon=True).start()
        try:
            yield
        finally:
            with self._guard:
                self._listeners = [other for other in self._listeners if other is not wake]
                if not self._listeners and self._pipe is not None:
                    self._pipe.remove()
                    self._pipe = None

    def _hear(self, pipe: _Pipe) -> None:
        while True:
            until = time.monotonic() + _RELEASE_EVERY
            while self._pipe is pipe and (left := until - time.monotonic()) > 0:
                if rings := pipe.read(left):
                    self._wake_listeners(b"n" in rings)
            with self._guard:
                if self._pipe is not pipe:
                    pipe.close()
                    return
                # A program that reads every file in the home would wait on a pipe for ever, and take its rings. It gets
                # an end of file once the pipe has had a writer and has none. That goes for a dead process's pipe too.
                pipe.close_writer()
                self._write_to_others(b"")
                time.sleep(0.001)
                pipe.open()

    def forget_inherited(self) -> None:
        """In a forked child, whose copy of the pipe would make its parent look alive."""
        self._guard = threading.Lock()
        if self._pipe is not None:
            self._pipe.close()
            self._pipe = None


class _Pipe:
    """One process's pipe. It keeps a writing end open too, since a pipe with no writer cannot be waited on."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        name = f"{os.getpid()}-{os.urandom(4).hex()}"
        self.path, self._hidden = f"{folder}/{name}", f"{folder}/.{name}"
        self._reader: int | None = None
        self._writer: int | None = None

    def open(self) -> None:
        """Opens whichever ends are missing. If that fails, as with no descriptor free, the next call tries again."""
        with contextlib.suppress(OSError):
            if self._reader is None or not os.path.exists(self.path):
                self.close()
                with contextlib.suppress(FileExistsError):
                    os.mkdir(self._folder)
                # Hidden until it has a reader, or a ringer would take it for a dead process's.
                os.mkfifo(self._hidden, 0o600)
                try:
                    self._reader = os.open(self._hidden, os.O_RDONLY | os.O_NONBLOCK)
                    os.rename(self._hidden, self.path)
                except OSError:
                    os.unlink(self._hidden)
                    raise
            self._writer = os.open(self.path, os.O_WRONLY | os.O_NONBLOCK)

    def read(self, timeout: float) -> bytes:
        if self._reader is None or self._writer is None:
            time.sleep(timeout)
            return b""
        ready = select.poll()
        ready.register(self._reader, select.POLLIN)
        try:
            return os.read(self._reader, 65536) if ready.poll(timeout * 1000) else b""
        except BlockingIOError:  # another program has read the ring, which may have been news
            return b"n"

    def remove(self) -> None:
        """Takes away its name, and ends the wait in `read`."""
        with contextlib.suppress(OSError):
            os.unlink(self.path)
        if self._writer is not None:
            with contextlib.suppress(OSError):
                os.write(self._writer, b"r")

    def close_writer(self) -> None:
        writer, self._writer = self._writer, None
        if writer is not None:
            os.close(writer)

    def close(self) -> None:
        self.close_writer()
        reader, self._reader = self._reader, None
        if reader is not None:
            os.close(reader)
