"""A worker's monitors. Each is kept for the next command, because Python takes far longer to start than `true` does."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import select
import socket
import sys
import threading
from collections.abc import Iterator, Mapping
from typing import Any

from orchestrator.shell import monitor

_IDLE_SECONDS = 5.0  # an idle monitor is kept for at most this long


class Monitor:
    """A monitor process, as its worker sees it."""

    def __init__(self) -> None:
        import subprocess

        self._channel, theirs = socket.socketpair()
        with theirs:
            # It has a session of its own, so that no signal for the worker's group reaches it.
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", monitor.__file__],
                cwd="/",
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._channel.setblocking(True)  # the worker's program may have set a default timeout
        self._answers = select.poll()
        self._answers.register(self._channel, select.POLLIN)
        self.is_busy = False
        self.last_user: threading.Thread | None = None
        self.refusal = 0  # the `errno` that kept it from starting the last command, if any did

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def send(self, request: Mapping[str, Any], lock: int) -> None:
        """Hands a command over. The lock stays held on its way, even if this process is killed meanwhile."""
        self.is_busy, self.refusal = True, 0
        # A worker's thread commits the outcome of one attempt before it begins another.
        is_recorded, self.last_user = self.last_user is threading.current_thread(), threading.current_thread()
        data = (monitor.RECORDED if is_recorded else monitor.MAYBE_UNRECORDED) + json.dumps(request).encode() + b"\n"
        if rest := data[socket.send_fds(self._channel, [data], [lock]) :]:
            self._channel.sendall(rest)

    def wait(self, seconds: float) -> bool:
        """Returns whether it has finished with its command, or has died."""
        if self.is_busy and self._answers.poll(1000 * seconds):
            try:
                (self.refusal,) = self._channel.recv(1)
            except (ValueError, ConnectionError):  # the channel was closed with no answer
                self._process.wait()
            self.is_busy = False
        return not self.is_busy

    def dismiss(self) -> None:
        """It exits once its command has ended."""
        self._channel.close()
        if not self.is_busy:
            self._process.wait()


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._guard = threading.Lock()
        self._idle: list[Monitor] = []
        self._timer: threading.Timer | None = None

    def take(self) -> Monitor:
        """Prefers the monitor that this thread used last, which then need not sync that command's status."""
        with self._guard:
            self._idle.sort(key=lambda each: each.last_user is not threading.current_thread())
            while self._idle:
                if (found := self._idle.pop(0)).is_alive:
                    return found
                found.dismiss()
        return Monitor()

    @contextlib.contextmanager
    def returning(self, taken: Monitor) -> Iterator[None]:
        """Takes the monitor back after the block, unless its command still runs."""
        try:
            yield
        finally:
            if taken.is_busy:
                taken.dismiss()
            else:
                self._keep(taken)

    def _keep(self, idle: Monitor) -> None:
        with self._guard:
            self._idle.append(idle)
            if self._timer is None:
                self._timer = threading.Timer(_IDLE_SECONDS, self.dismiss_idle)
                self._timer.daemon = True
                self._timer.start()

    def dismiss_idle(self) -> None:
        with self._guard:
            idle, self._idle, self._timer = self._idle, [], None
        for each in idle:
            each.dismiss()


pool = _Pool()
atexit.register(pool.dismiss_idle)
os.register_at_fork(after_in_child=pool.reset)
