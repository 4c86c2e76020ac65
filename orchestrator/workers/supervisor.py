"""`--processes N`: N whole workers, each started again if it dies. They are started afresh, never forked."""

from __future__ import annotations

import logging
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Sequence

from orchestrator.tasks import crash_points

logger = logging.getLogger("orchestrator")

_LIFELINE = "ORCHESTRATOR_SUPERVISOR_FD"
_BAD_INPUT = 2


def when_orphaned(stop: Callable[[], None]) -> None:
    """In a supervised worker: calls `stop` if the supervisor dies, however it does."""
    fd = os.environ.pop(_LIFELINE, None)
    if fd is None:
        return

    def watch() -> None:
        os.read(int(fd), 1)
        stop()

    os.set_inheritable(int(fd), False)
    threading.Thread(target=watch, name="orchestrator-lifeline", daemon=True).start()


class Supervisor:
    def __init__(self, command: Sequence[str], count: int) -> None:
        self._command = command
        self._lifeline, self._held_end = os.pipe()
        self._children: dict[subprocess.Popen[bytes], tuple[float, float]] = {}  # when started, and the last pause
        self._starts = [(0.0, 0.0)] * count  # when due, and after what pause
        self._stopping = False

    def stop(self) -> None:
        """Asks every worker to drain. A second call makes them stop at once."""
        self._stopping = True
        for child in list(self._children):
            child.send_signal(signal.SIGTERM)

    def run(self) -> int:
        """Returns when every worker has ended by itself or on request, with the exit code for the whole."""
        code = 0
        while self._children or (self._starts and not self._stopping):
            now = time.monotonic()
            for due, pause in [start for start in self._starts if start[0] <= now and not self._stopping]:
                self._starts.remove((due, pause))
                self._start(pause)
            for child in [child for child in self._children if child.poll() is not None]:
                started, pause = self._children.pop(child)
                if child.returncode == _BAD_INPUT and not pause:
                    code = _BAD_INPUT
                    self.stop()
                elif child.returncode and not self._stopping:
                    pause = 0.1 if now - started > 30 else min(max(pause * 2, 0.1), 10)
                    logger.warning("worker process %d ended with %d; starting another", child.pid, child.returncode)
                    self._starts.append((now + pause, pause))
            time.sleep(0.05)
        return code

    def _start(self, pause: float) -> None:
        environment = {**os.environ, _LIFELINE: str(self._lifeline)}
        if pause:
            environment.pop(crash_points.VARIABLE, None)
        # In a session of its own, so that a terminal's Ctrl-C reaches it once: through `stop`.
        child = subprocess.Popen(self._command, env=environment, pass_fds=[self._lifeline], start_new_session=True)
        self._children[child] = (time.monotonic(), pause)
        if self._stopping:
            child.send_signal(signal.SIGTERM)
