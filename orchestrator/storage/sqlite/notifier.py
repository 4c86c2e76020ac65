"""Notifies the workers of a SQLite ledger. Each listening process has a named pipe in one folder.

A notification may be lost without harm, because workers also poll.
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

_REOPEN_INTERVAL = 1.0
_URGENT, _READY = b"n", b"r"


class Notifier:
    def __init__(self, folder: Path) -> None:
        self._folder = str(folder)
        self._listeners: list[Callable[[bool], None]] = []
        self._pipe: _Pipe | None = None
        self._paths: list[str] = []
        self._mtime = self._mtime_seen_at = self._listed_at = 0.0
        self._guard = threading.Lock()

    def notify(self, urgent: bool) -> None:
        self._wake_listeners(urgent)
        self._write_to_others(_URGENT if urgent else _READY)

    def _wake_listeners(self, urgent: bool) -> None:
        for wake in self._listeners:
            wake(urgent)

    def _write_to_others(self, message: bytes) -> None:
        with contextlib.suppress(OSError):
            mtime, now = os.stat(self._folder).st_mtime, time.monotonic()
            if mtime != self._mtime:
                self._mtime_seen_at, self._mtime = now, mtime
            # A folder's mtime is coarse, so a listing made just after a change may already be stale.
            if self._mtime_seen_at + 0.05 > self._listed_at:
                self._paths = [f"{self._folder}/{name}" for name in os.listdir(self._folder) if name[0] != "."]
                self._listed_at = now
            pipe = self._pipe
            for path in self._paths:
                if pipe is None or path != pipe.path:
                    _write_to_pipe(path, message)

    @contextlib.contextmanager
    def listen(self, wake: Callable[[bool], None]) -> Iterator[None]:
        with self._guard:
            self._listeners = [*self._listeners, wake]
            if self._pipe is None:
                self._pipe = _Pipe(self._folder)
                self._pipe.open()
                threading.Thread(
                    target=self._receive, args=(self._pipe,), name="orchestrator-notify", daemon=True
                ).start()
        try:
            yield
        finally:
            with self._guard:
                self._listeners = [other for other in self._listeners if other is not wake]
                if not self._listeners and self._pipe is not None:
                    self._pipe.remove()
                    self._pipe = None

    def _receive(self, pipe: _Pipe) -> None:
        while True:
            until = time.monotonic() + _REOPEN_INTERVAL
            while self._pipe is pipe and (left := until - time.monotonic()) > 0:
                if messages := pipe.read(left):
                    self._wake_listeners(_URGENT in messages)
            with self._guard:
                if self._pipe is not pipe:
                    pipe.close()
                    return
                # A program that reads every file in the home would wait on a pipe for ever, and take its messages.
                # Opening and closing the writing end gives that program an end of file, also on a dead process's pipe.
                pipe.close_writer()
                self._write_to_others(b"")
                time.sleep(0.001)
                pipe.open()

    def forget_inherited(self) -> None:
        """Runs in a forked child, whose copy of the pipe would make a dead parent look alive."""
        self._guard = threading.Lock()
        if self._pipe is not None:
            self._pipe.close()
            self._pipe = None


def _write_to_pipe(path: str, message: bytes) -> None:
    try:
        fd = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno == errno.ENXIO:  # the pipe has no reader, so its process has died
            with contextlib.suppress(OSError):
                os.unlink(path)
        return
    with contextlib.suppress(OSError):
        os.write(fd, message)
    os.close(fd)


class _Pipe:
    """One process's pipe. It keeps a writing end open too, since a pipe with no writer cannot be waited on."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        name = f"{os.getpid()}-{os.urandom(4).hex()}"
        self.path, self._hidden = f"{folder}/{name}", f"{folder}/.{name}"
        self._reader: int | None = None
        self._writer: int | None = None

    def open(self) -> None:
        """Opens whichever ends are missing. If that fails, say for lack of descriptors, the next call retries."""
        with contextlib.suppress(OSError):
            if self._reader is None or not os.path.exists(self.path):
                self.close()
                with contextlib.suppress(FileExistsError):
                    os.mkdir(self._folder)
                # The pipe is hidden until it has a reader. Otherwise a sender would think its process had died.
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
        except BlockingIOError:  # another program took the message, which may have been urgent
            return _URGENT

    def remove(self) -> None:
        """Deletes the pipe's file, and ends the wait in `read`."""
        with contextlib.suppress(OSError):
            os.unlink(self.path)
        if self._writer is not None:
            with contextlib.suppress(OSError):
                os.write(self._writer, _READY)

    def close_writer(self) -> None:
        writer, self._writer = self._writer, None
        if writer is not None:
            os.close(writer)

    def close(self) -> None:
        self.close_writer()
        reader, self._reader = self._reader, None
        if reader is not None:
            os.close(reader)
