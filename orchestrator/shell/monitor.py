"""The process that stands between a worker and its command, and outlives the worker if it must.

It holds the operation's lock, so that the command counts as able to act, and records the exit status on disk.
It is run as a script and imports only the standard library and `system`.
"""

import contextlib
import fcntl
import json
import os
import signal
import subprocess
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

PATIENCE = 5.0  # between SIGTERM and SIGKILL


def write_durably(path: str, content: Any) -> None:
    """As JSON that only its owner can read, whole or not at all."""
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
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline and is_running():
        time.sleep(0.02)
    signal_group(group, signal.SIGKILL)


def _run(folder: str, lock_path: str, lock: int, order: dict[str, Any]) -> dict[str, Any]:
    with open(f"{folder}/stdout", "ab") as out, open(f"{folder}/stderr", "ab") as err:
        try:
            # It shares the lock, so that it still counts as running if this process is killed.
            child = subprocess.Popen(
                **order, stdin=subprocess.DEVNULL, stdout=out, stderr=err, process_group=0, pass_fds=[lock]
            )
        except OSError as error:
            return {"code": 127, "why": f"{error.filename or order['args'][0]}: {error.strerror}"}
    with contextlib.suppress(OSError):  # a full disk is no reason to leave the command alone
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


def _keep(folder: str, lock_path: str, lock: int) -> None:
    try:
        order = json.load(sys.stdin)
    except ValueError:  # the worker died before it had given the whole order
        return
    status = _run(folder, lock_path, lock, order)
    while os.path.isdir(folder):
        try:
            write_durably(f"{folder}/status", status)
            break
        except OSError:  # a full disk: an outcome that is in hand is not to be dropped
            time.sleep(1)
    with contextlib.suppress(FileNotFoundError):
        os.unlink(lock_path)
    fcntl.flock(lock, fcntl.LOCK_UN)  # also for whatever the command left running in the background


if __name__ == "__main__":
    _keep(sys.argv[1], sys.argv[2], int(sys.argv[3]))
