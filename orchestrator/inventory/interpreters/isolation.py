"""Runs the parsers in a subprocess, so that a parser that hangs or crashes fails only one file."""

from __future__ import annotations

import contextlib
import json
import logging
import os
import queue
import resource
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable

from orchestrator.errors import OrchestratorError
from orchestrator.inventory.interpreters.extraction import Extraction, extract_text

_MEMORY_LIMIT = 2 * 2**30
_START_LIMIT = 120.0
_TIME_LIMIT = 60.0
_POLL_SECONDS = 0.1
_LENGTH = struct.Struct("!Q")
# The child imports what its parent would, and nothing from the working folder, which may be the one being scanned.
_BOOTSTRAP = (
    f"import sys; sys.path[:] = sys.argv[3:]; from {__name__} import serve; serve(int(sys.argv[1]), float(sys.argv[2]))"
)

Check = Callable[[], None]


class Interpreter(contextlib.AbstractContextManager["Interpreter"]):
    """Runs `extract_text` in a subprocess, which starts with the first file. It is not thread-safe."""

    def __init__(self, *, time_limit: float = _TIME_LIMIT) -> None:
        self._time_limit = time_limit
        self._child: _Child | None = None

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pid(self) -> int | None:
        """The id of the subprocess, if it is running."""
        return self._child.process.pid if self._child else None

    def close(self) -> None:
        child, self._child = self._child, None
        if child:
            child.kill()

    def extract(self, data: bytes, check: Check = lambda: None) -> Extraction:
        """The file's text. A parser that crashes or passes the time limit gives "failed", and is replaced.

        `check` is called several times a second while waiting. It may raise to cancel.
        """
        try:
            child = self._ready_child(check)
            deadline = _Deadline(self._time_limit, check)
            try:
                child.send(data, deadline)
                state, detail = json.loads(child.receive(deadline))
                return Extraction(state, child.receive(deadline).decode(), detail)
            except TimeoutError:
                if not deadline.expired:
                    raise
                self.close()
                return Extraction("failed", "", f"over the time limit of {self._time_limit:g} s for one file")
            except _ChildExited:
                self.close()
                return Extraction("failed", "", f"the parser crashed ({_describe_exit(child.process.returncode)})")
        except BaseException:
            # Otherwise the answer for this file would be read as the answer for the next one.
            self.close()
            raise

    def _ready_child(self, check: Check) -> _Child:
        if self._child and self._child.process.poll() is None:
            return self._child
        self.close()
        self._child = child = _Child(self._time_limit)
        try:
            child.receive(_Deadline(_START_LIMIT, check))
        except _ChildExited:
            # This raises, because the file is not the cause and must not be stored as failed.
            self.close()
            raise OrchestratorError(
                f"The process that interprets files did not start ({_describe_exit(child.process.returncode)})",
                f"Check that {sys.executable} can import orchestrator.",
            ) from None
        return child


class _ChildExited(Exception):
    """The subprocess closed its end of the socket."""


class _Deadline:
    """A time limit that does not count the time in which this process was stopped or the machine was asleep."""

    def __init__(self, seconds: float, check: Check) -> None:
        self._left = seconds
        self._check = check
        self._last = time.monotonic()

    @property
    def expired(self) -> bool:
        return self._left <= 0

    def poll(self) -> None:
        self._check()
        now = time.monotonic()
        self._left -= min(now - self._last, 10 * _POLL_SECONDS)
        self._last = now
        if self.expired:
            raise TimeoutError("the process that interprets files did not answer")


class _Child:
    def __init__(self, time_limit: float) -> None:
        self._socket, child_socket = socket.socketpair()
        self._socket.settimeout(_POLL_SECONDS)
        with child_socket:
            child_socket.setblocking(True)
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOTSTRAP, str(child_socket.fileno()), str(time_limit), *_import_path()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                pass_fds=[child_socket.fileno()],
                # Otherwise Ctrl-C in the terminal would kill the child, and a good file would be stored as failed.
                start_new_session=True,
            )

    def kill(self) -> None:
        self.process.kill()
        self._socket.close()
        self.process.wait()

    def send(self, message: bytes, deadline: _Deadline) -> None:
        self._transfer_all(self._socket.send, memoryview(_LENGTH.pack(len(message)) + message), deadline)

    def receive(self, deadline: _Deadline) -> bytearray:
        header = bytearray(_LENGTH.size)
        self._transfer_all(self._socket.recv_into, memoryview(header), deadline)
        message = bytearray(_LENGTH.unpack(header)[0])
        self._transfer_all(self._socket.recv_into, memoryview(message), deadline)
        return message

    @staticmethod
    def _transfer_all(transfer: Callable[[memoryview], int], rest: memoryview, deadline: _Deadline) -> None:
        while rest:
            try:
                count = transfer(rest)
            except TimeoutError:
                deadline.poll()
                continue
            except ConnectionError:
                count = 0
            if not count:
                raise _ChildExited
            rest = rest[count:]


def _import_path() -> list[str]:
    own = os.path.abspath(os.path.join(__file__, *[os.pardir] * len(__name__.split("."))))
    return [*(os.fspath(entry) for entry in sys.path if entry), own]


def _describe_exit(status: int) -> str:
    return f"exit status {status}" if status >= 0 else signal.strsignal(-status) or f"signal {-status}"


def serve(descriptor: int, time_limit: float) -> None:
    """The main function of the subprocess. It answers each file with its `Extraction`, until the parent exits."""
    # A service manager sends SIGTERM to every process of a worker. The parent decides when this one ends.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    logging.disable()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with contextlib.suppress(ValueError, OSError):  # macOS refuses, and a lower limit may be in force already.
        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_LIMIT, _MEMORY_LIMIT))
    connection = socket.socket(fileno=descriptor)
    messages: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(connection, messages), daemon=True).start()
    connection.sendall(_LENGTH.pack(0))
    while True:
        data = messages.get()
        # If a parser hangs in C code, `_listen` cannot see that the parent died. This timer then ends the process.
        signal.setitimer(signal.ITIMER_PROF, time_limit + 5)
        state, text, detail = extract_text(data)
        signal.setitimer(signal.ITIMER_PROF, 0)
        for message in (json.dumps([state, detail]).encode(), text.encode()):
            connection.sendall(_LENGTH.pack(len(message)) + message)


def _listen(connection: socket.socket, messages: queue.SimpleQueue[bytes]) -> None:
    try:
        with connection.makefile("rb") as stream:
            while header := stream.read(_LENGTH.size):
                messages.put(stream.read(_LENGTH.unpack(header)[0]))
    finally:
        os._exit(0)
