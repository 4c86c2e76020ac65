"""Starts, inspects and stops a launch, which is one start of a command.

Its files are in `commands/<operation's key>/<attempt>/` under the home. Every worker imports this module, so it imports
`subprocess` only when that is needed.
"""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from orchestrator import system
from orchestrator.extension import StopReason, operation_lock
from orchestrator.shell import monitor
from orchestrator.shell.command import Command
from orchestrator.shell.monitor_pool import Monitor, pool

_MONITOR_START = 5.0  # the seconds that a new monitor may take to make a launch's folder


class Status(NamedTuple):
    code: int  # negative for a signal
    why: str | None = None  # why it could not be started
    stopped: str | None = None  # the `StopReason`, if a worker stopped it

    @property
    def is_outcome(self) -> bool:
        """Whether this ends the operation if no worker watched. A signal does not: it may have hit the worker too."""
        return self.stopped in (StopReason.CANCELLED, StopReason.TIMED_OUT) or (self.stopped is None and self.code >= 0)

    def __str__(self) -> str:
        if self.why:
            return f"could not be started: {self.why}"
        if self.stopped == StopReason.TIMED_OUT:
            return "timed out, and was ended"
        if self.stopped:
            return f"was {self.stopped}"
        if self.code < 0:
            return f"was ended by signal {-self.code} ({signal.strsignal(-self.code)})"
        return f"exited with status {self.code}"


def is_running(home: Path, key: str) -> bool:
    """Returns whether any launch of this operation may still act."""
    return system.is_locked(operation_lock(home, key)) is True


def launches(home: Path, key: str) -> list[Launch]:
    """Returns the operation's launches, oldest first."""
    try:
        numbers = sorted(int(name) for name in os.listdir(f"{home}/commands/{key}") if name.isdecimal())
    except FileNotFoundError:
        return []
    return [Launch(home, key, number) for number in numbers]


def latest(home: Path, key: str, after: int = 0) -> Launch | None:
    """Returns the last launch, if its attempt is later than `after`."""
    return next((launch for launch in reversed(launches(home, key)) if launch.attempt > after), None)


def has_trace(home: Path, key: str, after: int) -> bool:
    """Returns whether an attempt later than `after` may have been launched."""
    if is_running(home, key):
        return True
    if found := launches(home, key):
        return found[-1].attempt > after
    return os.path.isdir(f"{home}/commands/{key}")  # a power failure may leave only this of a first launch


class Launch(NamedTuple):
    home: Path
    key: str
    attempt: int

    @property
    def folder(self) -> str:
        return f"{self.home}/commands/{self.key}/{self.attempt}"

    def is_running(self) -> bool:
        return is_running(self.home, self.key)

    def status(self) -> Status | None:
        recorded = monitor.read(f"{self.folder}/status")
        return None if recorded is None else Status(**recorded)

    def is_overdue(self) -> bool:
        """Returns whether it runs past its timeout, as it may if its monitor was killed."""
        deadline = self.is_running() and (monitor.read(f"{self.folder}/processes") or {}).get("deadline")
        return bool(deadline and deadline <= time.monotonic())

    def start(self, command: Command, env: Mapping[str, str], timeout: float | None, lock: system.FileLock) -> Monitor:
        """Hands the command to a monitor, which makes the launch's folder. After an `OSError`, nothing is started."""
        started = {"argv": command.argv, "cwd": command.cwd, "env": env}
        request = {"folder": self.folder, "lock": str(lock.path), "command": started, "timeout": timeout}
        taken = pool.take()
        try:
            taken.send(request, lock.fileno())
        except OSError:
            taken.dismiss()
            raise
        return taken

    def stop(self, why: StopReason, wait: float) -> None:
        """Tells the monitor to end the command's process group, and waits up to `wait` seconds for that."""
        deadline, started_by = time.monotonic() + wait, time.monotonic() + _MONITOR_START
        while not os.path.isdir(self.folder):
            if not self.is_running() or time.monotonic() > started_by:
                return
            time.sleep(0.01)
        monitor.write_durably(f"{self.folder}/stop", why)
        while self.is_running() and time.monotonic() < deadline:
            processes = monitor.read(f"{self.folder}/processes")
            # If the monitor is dead and the lock is still held, the command's group is alive. End it from here.
            if processes and not monitor.signal_group(processes["keeper"], 0) and self.is_running():
                monitor.end_group(processes["group"], self.is_running)
                if self.status() is None:
                    monitor.write_durably(f"{self.folder}/status", {"code": -signal.SIGTERM, "stopped": why})
                return
            time.sleep(0.02)


def take_lock(home: Path, key: str) -> system.FileLock:
    """Takes the operation's lock, or raises `BlockingIOError`."""
    lock = system.FileLock(operation_lock(home, key))
    lock.path.parent.mkdir(exist_ok=True)
    # A monitor deletes the file when it exits, and a lock on a deleted file excludes nobody.
    if lock.acquire(wait=False) and os.fstat(lock.fileno()).st_nlink:
        return lock
    lock.close()
    raise BlockingIOError


def run_check(check: str, cwd: str, env: Mapping[str, str], timeout: float) -> tuple[int | None, str]:
    """Runs a `--check`. Returns its exit status, or None if it took too long, and the end of what it printed."""
    import subprocess
    import tempfile

    with tempfile.TemporaryFile() as out:
        process = subprocess.Popen(
            check, shell=True, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=out, process_group=0
        )
        try:
            code = process.wait(timeout)
        except subprocess.TimeoutExpired:
            monitor.signal_group(process.pid, signal.SIGKILL)
            process.wait()
            code = None
        out.seek(max(out.seek(0, os.SEEK_END) - 300, 0))
        return code, out.read().decode(errors="backslashreplace").strip()
