"""The OS lock around every write to a SQLite ledger.

SQLite before 3.51.3 can corrupt a WAL database when one connection writes as another checkpoints. Checkpoints
happen inside commits, so this lock keeps them apart. It also queues writers more fairly than a busy timeout.
"""

from __future__ import annotations

import contextlib
import logging
import os
import threading
import time
from pathlib import Path

from orchestrator.system import FileLock

_WARN_AFTER = 2.0


class WriteLock(FileLock):
    """Only one thread may use it at a time. The lock's file holds the id of the process that last took it."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._pid = b"%10d" % os.getpid()
        self._waiting_since: float | None = None
        self._watched = False

    def __enter__(self) -> None:
        try:
            if not self.acquire(wait=False):
                self._wait()
            fd = self.fileno()
            # Write only if needed, because a write changes the file's times, which the next sync must flush.
            if os.pread(fd, 10, 0) != self._pid:
                with contextlib.suppress(OSError):
                    os.pwrite(fd, self._pid, 0)
        except BaseException:
            self.release()
            raise

    def __exit__(self, *_: object) -> None:
        self.release()

    def _wait(self) -> None:
        self._waiting_since = time.monotonic()
        if not self._watched:
            self._watched = True
            threading.Thread(target=self._warn_while_waiting, name="orchestrator-lock", daemon=True).start()
        try:
            self.acquire()
        finally:
            self._waiting_since = None

    def _warn_while_waiting(self) -> None:
        time.sleep(_WARN_AFTER)
        while (since := self._waiting_since) is not None:
            if (waited := time.monotonic() - since) >= _WARN_AFTER:
                with contextlib.suppress(OSError):
                    logging.getLogger("orchestrator").warning(
                        "waiting for process %s, which holds the ledger's write lock; if it is frozen, wake or end it",
                        self.path.read_text().strip(),
                    )
            time.sleep(min(max(waited * 2, _WARN_AFTER / 4), 60))
        self._watched = False
