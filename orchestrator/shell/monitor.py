"""The process that starts a command, waits for it, and writes its exit status to disk. It outlives its worker.

It holds the operation's lock, so that the command counts as able to act. It runs as a script, and imports only the
standard library and `system`. In the file `processes`, its own id has the key "keeper".
"""

import contextlib
import fcntl
import json
import os
import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING or __package__:
    from orchestrator import system
else:  # importing the whole package would slow the start of every command
    sys.path.append(str(Path(__file__).parent.parent))
    import system

_GRACE = 5.0  # between SIGTERM and SIGKILL


def write_durably(path: str, content: Any) -> None:
    """Writes JSON atomically, to a file that only its owner can read."""
    draft = f"{path}.{os.getpid()}.{time.monotonic_ns()}"
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
        json.dump(content, file)
        file.flush()
        system.flush(file.fileno())
    os.replace(draft, path)
    system.sync(Path(path).parent)


def read(path: str) -> Any:
    try:
        with open(path) as file:
            return json.load(file)
    except FileNotFoundError:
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


def _run(folder: str, lock_path: str, lock: int, options: dict[str, Any]) -> dict[str, Any]:
    import subprocess

    with open(f"{folder}/stdout", "ab") as out, open(f"{folder}/stderr", "ab") as err:
        try:
            # The command inherits the lock, so that it still counts as running if this process is killed.
            child = subprocess.Popen(
                **options, stdin=subprocess.DEVNULL, stdout=out, stderr=err, process_group=0, pass_fds=[lock]
            )
        except OSError as error:
            return {"code": 127, "why": f"{error.filename or options['args'][0]}: {error.strerror}"}
    with contextlib.suppress(OSError):  # keep watching the command even if the disk is full
        write_durably(f"{folder}/processes", {"keeper": os.getpid(), "group": child.pid})
    while child.poll() is None:
        # A cleaner of temporary files may delete the lock, and the command would then count as ended.
        if not os.path.exists(lock_path) and os.path.isdir(folder):
            with contextlib.suppress(OSError):
                system.restore_lock(Path(lock_path))  # held until this process ends
        if os.path.exists(f"{folder}/stop"):
            end_group(child.pid, lambda: child.poll() is None or signal_group(child.pid, 0))
            return {"code": child.wait(), "stopped": read(f"{folder}/stop")}
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(0.1)
    return {"code": child.returncode}


def _main(folder: str, lock_path: str, lock: int) -> None:
    try:
        options = json.load(sys.stdin)
    except ValueError:  # the worker died before it had sent all the options
        return
    status = _run(folder, lock_path, lock, options)
    while os.path.isdir(folder):
        try:
            write_durably(f"{folder}/status", status)
            break
        except OSError:  # the disk is full; keep trying, since the status is known nowhere else
            time.sleep(1)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(lock_path)
    fcntl.flock(lock, fcntl.LOCK_UN)  # this also frees it for any process that the command left in the background


if __name__ == "__main__":
    _main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
