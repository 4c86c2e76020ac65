"""One start of a command, as its folder shows it: `commands/<operation's key>/<attempt>/` under the home."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from orchestrator import system
from orchestrator.extension import operation_lock
from orchestrator.shell import monitor
from orchestrator.shell.command import Command

STREAMS = ("stdout", "stderr")


@dataclass(frozen=True)
class Status:
    code: int  # negative for a signal
    why: str | None = None  # it could not be started
    stopped: str | None = None  # "cancelled" or "interrupted", if we ended it

    @property
    def is_outcome(self) -> bool:
        """Whether it speaks for a command that nobody watched. A signal may be the one that ended its worker."""
        return self.stopped == "cancelled" or (self.stopped is None and self.code >= 0)

    def __str__(self) -> str:
        if self.why:
            return f"could not be started: {self.why}"
        if self.stopped:
            return f"was {self.stopped}"
        if self.code < 0:
            return f"was ended by signal {-self.code} ({signal.strsignal(-self.code)})"
        return f"exited with status {self.code}"


def is_running(home: Path, key: str) -> bool:
    """Whether any launch of this operation may still act."""
    return system.is_locked(operation_lock(home, key)) is True


def launches(home: Path, key: str, after: int = 0) -> list[Launch]:
    """Those of the attempts later than `after`, oldest first."""
    try:
        numbers = sorted(int(name) for name in os.listdir(home / "commands" / key) if name.isdecimal())
    except FileNotFoundError:
        return []
    return [Launch(home, key, number) for number in numbers if number > after]


@dataclass(frozen=True)
class Launch:
    home: Path
    key: str
    attempt: int

    @property
    def folder(self) -> Path:
        return self.home / "commands" / self.key / str(self.attempt)

    def status(self) -> Status | None:
        recorded = monitor.read(f"{self.folder}/status")
        return None if recorded is None else Status(**recorded)

    def start(self, command: Command, env: Mapping[str, str], lock: system.FileLock) -> subprocess.Popen[bytes]:
        """Starts the monitor, in a session of its own so that no signal for the worker's group reaches it."""
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir()
        process = subprocess.Popen(
            [sys.executable, "-I", "-S", monitor.__file__, self.folder, lock.path, str(lock.fileno())],
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[lock.fileno()],
            start_new_session=True,
        )
        assert process.stdin is not None
        with contextlib.suppress(BrokenPipeError), process.stdin as order:
            order.write(json.dumps({"args": command.argv, "cwd": command.cwd, "env": env}).encode())
        return process

    def end(self, why: str, wait: float) -> None:
        """Ends its process group, and waits up to `wait` seconds for that. The monitor goes on if we do not."""
        monitor.write_durably(f"{self.folder}/stop", why)
        deadline = time.monotonic() + wait
        while is_running(self.home, self.key) and time.monotonic() < deadline:
            processes = monitor.read(f"{self.folder}/processes")
            # The monitor leads a group of its own. With it gone, the held lock shows that the command's is not.
            if processes and not monitor.signal_group(processes["keeper"], 0) and is_running(self.home, self.key):
                monitor.end_group(processes["group"], lambda: is_running(self.home, self.key))
                if self.status() is None:
                    monitor.write_durably(f"{self.folder}/status", {"code": -signal.SIGTERM, "stopped": why})
                return
            time.sleep(0.02)


def take_lock(path: Path, check: Callable[[], None]) -> system.FileLock:
    path.parent.mkdir(exist_ok=True)
    while True:
        lock = system.FileLock(path)
        # A monitor removes the file as it leaves, and a lock on a removed file would keep nobody out.
        if lock.acquire(wait=False) and os.fstat(lock.fileno()).st_nlink:
            return lock
        lock.close()
        check()
        time.sleep(0.05)


def ask(check: str, cwd: str, env: Mapping[str, str], timeout: float) -> tuple[int | None, str]:
    """Runs a `--check`. Returns its exit status, or None if it took too long, and the end of what it printed."""
    import tempfile

    with tempfile.TemporaryFile() as said:
        process = subprocess.Popen(
            check, shell=True, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=said, stderr=said, process_group=0
        )
        try:
            code = process.wait(timeout)
        except subprocess.TimeoutExpired:
            monitor.signal_group(process.pid, signal.SIGKILL)
            process.wait()
            code = None
        said.seek(max(said.seek(0, os.SEEK_END) - 300, 0))
        return code, said.read().decode(errors="backslashreplace").strip()
