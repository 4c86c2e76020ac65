"""A pool of hashing subprocesses, driven by one thread."""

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

from orchestrator.inventory.scanner import hasher
from orchestrator.inventory.scanner.hasher import FINISHED, LARGE_FILE, LENGTH, Outcome
from orchestrator.inventory.store.entries import CurrentEntry

# A hasher gets the first four: the folder's path, the name, and the size and stamp to trust. The last two are the
# folder's number and the stored row. It is a plain tuple, because one is made for each file and `marshal` sends it.
FileRequest = tuple[bytes, bytes, int | None, bytes | None, int, CurrentEntry | None]
Receiver = Callable[[Sequence[FileRequest], Sequence[Outcome], int], None]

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
        self.tasks: deque[list[FileRequest]] = deque()
        self.unsent = bytearray()
        self.received = bytearray()
        self.epoch = 0
        self.on_large_file = False

    def enqueue(self, task: list[FileRequest]) -> None:
        # Version 2 is faster here, because it does not look for repeated objects.
        body = marshal.dumps((self.epoch, [request[:4] for request in task]), 2)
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
        receive: Receiver,
        tick: Callable[[], None],
    ) -> None:
        limit = sys.maxsize if max_size is None else max_size
        arguments = [str(root), algorithm, str(limit), str(int(ignore_inodes)), *_import_paths(algorithm)]
        self._command = [sys.executable, "-I", "-S", hasher.__file__, *arguments]
        self._root, self._receive, self._tick = root, receive, tick
        self._cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._processes: list[_Process] = []
        self._selector = selectors.DefaultSelector()
        self._waiting: deque[list[FileRequest]] = deque()

    def __exit__(self, *error: object) -> None:
        self._selector.close()
        for process in self._processes:
            process.kill()

    def submit(self, task: list[FileRequest]) -> None:
        """Returns once a hasher has the task, so that the listing never gets far ahead of the hashing."""
        self._waiting.append(task)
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
            process.enqueue(self._waiting.popleft())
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

    def _read_answers(self, process: _Process) -> None:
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
            elif kind == LARGE_FILE:
                self._waiting.extendleft(later for later in reversed([rest[1:], *process.tasks]) if later)
                process.tasks = deque([rest[:1]])
                process.epoch += 1
                process.on_large_file = True
            else:
                process.tasks.appendleft(rest)


def _import_paths(algorithm: str) -> list[str]:
    """Returns the folders that a hasher needs on its import path, since it starts without site-packages."""
    spec = find_spec("blake3") if "blake3" in algorithm else None
    return [os.path.dirname(folder) for folder in spec.submodule_search_locations or ()] if spec else []
