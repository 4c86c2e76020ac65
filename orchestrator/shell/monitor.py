"""The process that starts a command, waits for it, and writes its exit status to disk. It outlives its worker.

It takes one command at a time from the socket that is its standard input, and exits when that is closed. It holds the
operation's lock, so that the command counts as able to act. It runs as a script, and imports only the standard library
and `system`. In the file `processes`, its own id has the key "keeper".
"""

import contextlib
import errno
import fcntl
import json
import os
import select
import signal
import socket
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING or __package__:
    from orchestrator import system
else:  # importing the whole package would slow the start of every monitor
    sys.path.append(str(Path(__file__).parent.parent))
    import system

TIMED_OUT = "timed_out"  # the value of `StopReason.TIMED_OUT`
# A request begins with one byte, which says whether the outcome of the request before it is in the ledger.
RECORDED, MAYBE_UNRECORDED = b"+", b"?"
_RECORD_WAIT = 0.05  # how long to wait for that byte before syncing a status
_GRACE = 5.0  # between SIGTERM and SIGKILL
_APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND
_IGNORED = (signal.SIGPIPE, signal.SIGXFSZ)  # by Python, and a command would inherit that


def _write(path: str, content: Any) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        file.write(json.dumps(content).encode())


def write_durably(path: str, content: Any) -> None:
    """Writes JSON atomically, to a file that only its owner can read."""
    draft = f"{path}.{os.getpid()}.{time.monotonic_ns()}"
    _write(draft, content)
    system.sync(draft)
    os.replace(draft, path)
    system.sync(os.path.dirname(path))


def read(path: str) -> Any:
    """Returns None unless the file is written whole."""
    try:
        with open(path, "rb", buffering=0) as file:
            return json.load(file)
    except (FileNotFoundError, ValueError):
        return None


def signal_group(group: int, number: int) -> bool:
    try:
        os.killpg(group, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


def end_group(group: int, is_running: Callable[[], bool]) -> None:
    signal_group(group, signal.SIGTERM)
    signal_group(group, signal.SIGCONT)
    deadline = time.monotonic() + _GRACE
    while time.monotonic() < deadline and is_running():
        time.sleep(0.02)
    signal_group(group, signal.SIGKILL)


def _make_durably(folder: str) -> None:
    """Leaves a trace on disk before the command starts. For a first launch, the operation's own folder is enough."""
    of_operation = os.path.dirname(folder)
    is_first = not os.path.isdir(of_operation)
    os.makedirs(of_operation, mode=0o700, exist_ok=True)
    os.mkdir(folder)
    if not is_first:
        system.sync(of_operation)
    system.sync(os.path.dirname(of_operation))


class _Child:
    """A command in a process group of its own. `subprocess` takes longer to start a short one than it runs."""

    def __init__(self, argv: list[str], cwd: str, env: dict[str, str], out: int, err: int) -> None:
        self.code: int | None = None
        streams = (
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDWR, 0),
            (os.POSIX_SPAWN_DUP2, out, 1),
            (os.POSIX_SPAWN_DUP2, err, 2),
        )
        os.putenv("PATH", env["PATH"])
        os.chdir(cwd)
        try:
            self.pid = os.posix_spawnp(argv[0], argv, env, file_actions=streams, setpgroup=0, setsigdef=_IGNORED)
        finally:
            os.chdir("/")

    def is_running(self, wait: bool = False) -> bool:
        if self.code is None:
            pid, status = os.waitpid(self.pid, 0 if wait else os.WNOHANG)
            self.code = os.waitstatus_to_exitcode(status) if pid else None
        return self.code is None


class _Supervision:
    """One launch. A byte can be read from `child_ended` whenever a child process has ended."""

    def __init__(self, request: dict[str, Any], lock: int, child_ended: int) -> None:
        self._folder, self._lock_path = request["folder"], request["lock"]
        self._command, self._timeout = request["command"], request["timeout"]
        self._lock, self._child_ended = lock, child_ended
        self._restored_lock: system.FileLock | None = None

    def run(self) -> int:
        """Returns 0 once the status is recorded, or the `errno` for which the command was not started."""
        streams: list[int] = []
        try:
            _make_durably(self._folder)
            streams += (os.open(f"{self._folder}/{name}", _APPEND, 0o666) for name in ("stdout", "stderr"))
        except OSError as error:
            return error.errno or errno.EIO
        else:
            self._record(self._execute(*streams))
            return 0
        finally:
            for stream in streams:
                os.close(stream)
            self._unlock()

    def _execute(self, out: int, err: int) -> dict[str, Any]:
        # The command inherits the lock, so that it still counts as running if this process is killed.
        os.set_inheritable(self._lock, True)
        try:
            child = _Child(**self._command, out=out, err=err)
        except OSError as error:
            return {"code": 127, "why": f"{error.filename}: {error.strerror}"}
        deadline = None if self._timeout is None else time.monotonic() + self._timeout
        processes = {"keeper": os.getpid(), "group": child.pid, "deadline": deadline}
        with contextlib.suppress(OSError):  # keep watching the command even if the disk is full
            _write(f"{self._folder}/processes", processes)  # it is not synced, as it means nothing after a restart
        while True:
            if select.select([self._child_ended], [], [], 0.1)[0]:
                os.read(self._child_ended, 4096)
            if not child.is_running():
                return {"code": child.code}
            self._keep_lock()
            if why := TIMED_OUT if deadline and deadline <= time.monotonic() else read(f"{self._folder}/stop"):
                end_group(child.pid, lambda: child.is_running() or signal_group(child.pid, 0))
                child.is_running(wait=True)
                return {"code": child.code, "stopped": why}

    def _keep_lock(self) -> None:
        """A cleaner of temporary files may delete the lock, and the command would then count as ended."""
        if not os.path.exists(self._lock_path) and os.path.isdir(self._folder):
            with contextlib.suppress(OSError):
                self._restored_lock = system.restore_lock(Path(self._lock_path))

    def _record(self, status: dict[str, Any]) -> None:
        while os.path.isdir(self._folder):
            try:
                _write(f"{self._folder}/status", status)
                break
            except OSError:  # the disk is full; keep trying, since the status is known nowhere else
                time.sleep(1)

    def finish(self, is_recorded: bool) -> None:
        """Syncs the status, unless the worker has synced the same outcome to the ledger."""
        with contextlib.suppress(OSError):
            for path in () if is_recorded else (f"{self._folder}/status", self._folder, os.path.dirname(self._folder)):
                system.sync(path)
            os.unlink(f"{self._folder}/processes")

    def _unlock(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._lock_path)
        fcntl.flock(self._lock, fcntl.LOCK_UN)  # this also frees it for what the command left in the background
        os.close(self._lock)
        if self._restored_lock is not None:
            self._restored_lock.close()


def _main() -> None:
    child_ended, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    worker = socket.socket(fileno=0)
    worker.setblocking(True)  # the worker's program may have set a default timeout
    with worker.makefile("rb") as requests, contextlib.suppress(ConnectionError):
        # A line is cut short if the worker died while sending it.
        while (locks := socket.recv_fds(worker, 1, 1)[1]) and (line := requests.readline()).endswith(b"\n"):
            supervision = _Supervision(json.loads(line), locks[0], child_ended)
            is_recorded = False
            try:
                worker.sendall(bytes([supervision.run()]))
                if select.select([worker], [], [], _RECORD_WAIT)[0]:
                    is_recorded = worker.recv(1, socket.MSG_PEEK) == RECORDED
            finally:
                supervision.finish(is_recorded)


if __name__ == "__main__":
    _main()
