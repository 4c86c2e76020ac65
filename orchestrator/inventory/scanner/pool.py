"""Keeps hashing subprocesses busy, from one thread."""

from __future__ import annotations

import contextlib
import fcntl
import marshal
import os
import selectors
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any

from orchestrator.inventory.scanner import hasher
from orchestrator.inventory.scanner.hasher import FINISHED, HANDED_BACK, LENGTH, Outcome

# The folder's path, the name, and the size and stamp to trust, if any; then what only the parent needs.
Order = tuple[bytes, bytes, int | None, bytes | None, int, Any]
Receiver = Callable[[Sequence[Order], Sequence[Outcome], int], None]

TASK_FILES = 500
# Enough small files for a hasher to go on with while the parent commits a batch.
_QUEUED_TASKS = 8
# One parent cannot record small files faster than this many hashers read them. Large files get every core.
_SMALL_FILE_HASHERS = 4
_PIPE_BYTES = 1 << 20
_PATIENCE = 0.05


class HasherLost(Exception):
    """A hashing subprocess ended by itself, or was killed."""


class _Process:
    def __init__(self, command: list[str], root: int) -> None:
        # A group of its own: Ctrl-C is for the parent, which then ends its hashers.
        self.popen = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, pass_fds=(root,), process_group=0
        )
        assert self.popen.stdin and self.popen.stdout
        self.input, self.output = self.popen.stdin, self.popen.stdout
        for pipe in (self.input, self.output):
            os.set_blocking(pipe.fileno(), False)
            with contextlib.suppress(AttributeError, OSError):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self.tasks: deque[list[Order]] = deque()
        self.unsent = bytearray()
        self.received = bytearray()
        self.epoch = 0
        self.on_large_file = False

    def give(self, task: list[Order]) -> None:
        body = marshal.dumps((self.epoch, [order[:4] for order in task]))
        self.tasks.append(task)
        self.unsent += LENGTH.pack(len(body)) + body

    def send(self) -> None:
        # A broken pipe shows as the end of its output, and is reported there.
        with contextlib.suppress(BlockingIOError, BrokenPipeError):
            del self.unsent[: os.write(self.input.fileno(), self.unsent)]

    def end(self) -> None:
        self.popen.kill()
        self.input.close()
        self.output.close()
        # One that is stuck in a dead disk must not keep Ctrl-C waiting.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.popen.wait(0.2)


class HasherPool:
    """Hashes the files that it is given. `receive` gets outcomes and bytes read; `pulse` is called while it waits."""

    def __init__(
        self,
        root: int,
        algorithm: str,
        *,
        max_size: int | None,
        ignore_inodes: bool,
        receive: Receiver,
        pulse: Callable[[], None],
    ) -> None:
        limit = sys.maxsize if max_size is None else max_size
        arguments = [str(root), algorithm, str(limit), str(int(ignore_inodes)), *_import_paths(algorithm)]
        self._command = [sys.executable, "-I", "-S", hasher.__file__, *arguments]
        self._root, self._receive, self._pulse = root, receive, pulse
        self._cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._processes: list[_Process] = []
        self._selector = selectors.DefaultSelector()
        self._waiting: deque[list[Order]] = deque()

    def __enter__(self) -> HasherPool:
        return self

    def __exit__(self, *error: object) -> None:
        self._selector.close()
        for process in self._processes:
            process.end()

    def submit(self, task: list[Order]) -> None:
        """Returns once a hasher has the task, so that the caller never runs far ahead."""
        self._waiting.append(task)
        self.collect()
        self._pulse()
        while self._waiting:
            self.collect(_PATIENCE)
            self._pulse()

    def drain(self) -> None:
        """Returns once every outcome has been received."""
        while self._waiting or any(process.tasks for process in self._processes):
            self.collect(_PATIENCE)
            self._pulse()

    def collect(self, timeout: float = 0) -> None:
        """Receives the outcomes that are ready."""
        self._hand_out()
        for key, _ in self._selector.select(timeout):
            self._listen(key.data)
        self._hand_out()

    def _hand_out(self) -> None:
        while self._waiting and (process := self._least_busy()):
            process.give(self._waiting.popleft())
        for process in self._processes:
            if process.unsent:
                process.send()

    def _least_busy(self) -> _Process | None:
        free = [process for process in self._processes if not process.on_large_file]
        best = min(free, key=lambda process: len(process.tasks), default=None)
        if (best is None or best.tasks) and len(self._processes) < self._cores and len(free) < _SMALL_FILE_HASHERS:
            best = _Process(self._command, self._root)
            self._processes.append(best)
            self._selector.register(best.output, selectors.EVENT_READ, best)
        return best if best and len(best.tasks) < _QUEUED_TASKS else None

    def _listen(self, process: _Process) -> None:
        data = os.read(process.output.fileno(), _PIPE_BYTES)
        if not data:
            raise HasherLost(f"A hashing process ended with status {process.popen.wait()}")
        received = process.received
        received += data
        while len(received) >= LENGTH.size and len(received) >= (end := LENGTH.size + LENGTH.unpack_from(received)[0]):
            kind, bytes_read, outcomes = marshal.loads(received[LENGTH.size : end])
            del received[:end]
            task = process.tasks.popleft()
            self._receive(task[: len(outcomes)], outcomes, bytes_read)
            rest = task[len(outcomes) :]
            if kind == FINISHED:
                process.on_large_file = False
            elif kind == HANDED_BACK:
                self._waiting.extendleft(later for later in reversed([rest[1:], *process.tasks]) if later)
                process.tasks = deque([rest[:1]])
                process.epoch += 1
                process.on_large_file = True
            else:
                process.tasks.appendleft(rest)


def _import_paths(algorithm: str) -> list[str]:
    """Where a hasher, which starts without site-packages, finds its hash."""
    spec = find_spec("blake3") if "blake3" in algorithm else None
    return [os.path.dirname(folder) for folder in spec.submodule_search_locations or ()] if spec else []
