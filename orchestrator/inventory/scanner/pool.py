"""A pool of hashing subprocesses, driven by one thread."""

from __future__ import annotations

import contextlib
import fcntl
import heapq
import itertools
import marshal
import os
import selectors
import subprocess
import sys
from collections import deque
from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import Any

from orchestrator.inventory.options import Throttle
from orchestrator.inventory.scanner import hasher
from orchestrator.inventory.scanner.hasher import FINISHED, LARGE_FILE, LENGTH, Outcome

# A hasher gets the first four: the folder's path, the name, and the size and stamp to trust. The last two come back
# with the outcome. It is a plain tuple, because one is made for each file and `marshal` sends it.
FileRequest = tuple[bytes, bytes, int | None, bytes | None, Any, Any]
Receiver = Callable[[Sequence[FileRequest], Sequence[Outcome], int], None]
# Tasks are numbered, and a part of a task keeps its number. So files are hashed in about the order of their submission.
_Task = tuple[int, list[FileRequest]]

TASK_FILES = 500
# Enough tasks of small files to keep a hasher busy while the parent commits a batch.
_QUEUED_TASKS = 8
# One parent cannot record small files faster than this many hashers read them. Large files get every core.
_SMALL_FILE_HASHERS = 4
_PIPE_BYTES = 1 << 20
_POLL_TIMEOUT = 0.05


class HasherLost(Exception):
    """A hashing subprocess ended by itself, or was killed."""


class _Process:
    def __init__(self, command: list[str], root: int) -> None:
        # In its own process group, a hasher does not get Ctrl-C. The parent gets it, and then kills the hashers.
        self.popen = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, pass_fds=(root,), process_group=0
        )
        assert self.popen.stdin and self.popen.stdout
        self.input, self.output = self.popen.stdin, self.popen.stdout
        for pipe in (self.input, self.output):
            os.set_blocking(pipe.fileno(), False)
            with contextlib.suppress(AttributeError, OSError):
                fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        self.tasks: deque[_Task] = deque()
        self.unsent = bytearray()
        self.received = bytearray()
        self.epoch = 0
        self.on_large_file = False

    def enqueue(self, task: _Task) -> None:
        # Version 2 is faster here, because it does not look for repeated objects.
        body = marshal.dumps((self.epoch, [request[:4] for request in task[1]]), 2)
        self.tasks.append(task)
        self.unsent += LENGTH.pack(len(body)) + body

    def send(self) -> None:
        # If the pipe is broken, the hasher's output ends too, and `_read_answers` reports that.
        with contextlib.suppress(BlockingIOError, BrokenPipeError):
            del self.unsent[: os.write(self.input.fileno(), self.unsent)]

    def kill(self) -> None:
        self.popen.kill()
        self.input.close()
        self.output.close()
        # A hasher that is stuck on a failed disk cannot be killed, and must not delay Ctrl-C.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.popen.wait(0.2)


class HasherPool(contextlib.AbstractContextManager["HasherPool"]):
    """Hashes the files that it is given. `receive` gets outcomes and bytes read; `tick` is called while it waits."""

    def __init__(
        self,
        root: int,
        algorithm: str,
        *,
        max_size: int | None,
        ignore_inodes: bool,
        throttle: Throttle,
        receive: Receiver,
        tick: Callable[[], None],
    ) -> None:
        limit = sys.maxsize if max_size is None else max_size
        # Under a limit one reader is enough, and a disk serves it with the fewest seeks.
        self._most = throttle.readers or (1 if throttle.limit_rate else _cores())
        self._most_on_small_files = throttle.readers or _SMALL_FILE_HASHERS
        rate = (throttle.limit_rate or 0) / self._most
        arguments = [str(root), algorithm, str(limit), str(int(ignore_inodes)), str(rate), *_import_paths(algorithm)]
        self._command = [sys.executable, "-I", "-S", hasher.__file__, *arguments]
        self._root, self._receive, self._tick = root, receive, tick
        self._processes: list[_Process] = []
        self._selector = selectors.DefaultSelector()
        self._waiting: list[_Task] = []  # a heap
        self._numbers = itertools.count()

    def __exit__(self, *error: object) -> None:
        self._selector.close()
        for process in self._processes:
            process.kill()

    def submit(self, task: list[FileRequest]) -> None:
        """Returns once a hasher has the task, so that the listing never gets far ahead of the hashing."""
        heapq.heappush(self._waiting, (next(self._numbers), task))
        self.collect()
        self._tick()
        while self._waiting:
            self.collect(_POLL_TIMEOUT)
            self._tick()

    def drain(self) -> None:
        """Returns once every outcome has been received."""
        while self._waiting or any(process.tasks for process in self._processes):
            self.collect(_POLL_TIMEOUT)
            self._tick()

    def collect(self, timeout: float = 0) -> None:
        """Receives the outcomes that are ready."""
        self._dispatch()
        for key, _ in self._selector.select(timeout):
            self._read_answers(key.data)
        self._dispatch()

    def _dispatch(self) -> None:
        while self._waiting and (process := self._least_busy()):
            process.enqueue(heapq.heappop(self._waiting))
        for process in self._processes:
            if process.unsent:
                process.send()

    def _least_busy(self) -> _Process | None:
        free = [process for process in self._processes if not process.on_large_file]
        best = min(free, key=lambda process: len(process.tasks), default=None)
        may_add = len(self._processes) < self._most and len(free) < self._most_on_small_files
        if may_add and (best is None or best.tasks):
            best = _Process(self._command, self._root)
            self._processes.append(best)
            self._selector.register(best.output, selectors.EVENT_READ, best)
        return best if best and len(best.tasks) < _QUEUED_TASKS else None

    def _read_answers(self, process: _Process) -> None:
        data = os.read(process.output.fileno(), _PIPE_BYTES)
        if not data:
            raise HasherLost(f"A hashing process ended with status {process.popen.wait()}")
        received = process.received
        received += data
        while len(received) >= LENGTH.size and len(received) >= (end := LENGTH.size + LENGTH.unpack_from(received)[0]):
            kind, bytes_read, outcomes = marshal.loads(received[LENGTH.size : end])
            del received[:end]
            number, task = process.tasks.popleft()
            self._receive(task[: len(outcomes)], outcomes, bytes_read)
            rest = task[len(outcomes) :]
            if kind == FINISHED:
                process.on_large_file = False
            elif kind == LARGE_FILE:
                for later in [(number, rest[1:]), *process.tasks]:
                    if later[1]:
                        heapq.heappush(self._waiting, later)
                process.tasks = deque([(number, rest[:1])])
                process.epoch += 1
                process.on_large_file = True
            else:
                process.tasks.appendleft((number, rest))


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _import_paths(algorithm: str) -> list[str]:
    """Returns the folders that a hasher needs on its import path, since it starts without site-packages."""
    spec = find_spec("blake3") if "blake3" in algorithm else None
    return [os.path.dirname(folder) for folder in spec.submodule_search_locations or ()] if spec else []
