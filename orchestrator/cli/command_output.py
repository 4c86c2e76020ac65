"""Shows the output of the commands that `exec` runs, and for `--each` how each line ended."""

import os
import sys
import time
from typing import Any

from orchestrator import Run
from orchestrator.cli.invocation import Invocation
from orchestrator.cli.progress import Pace
from orchestrator.cli.terminal import plain
from orchestrator.ledger import runs
from orchestrator.ledger.states import StepState
from orchestrator.queries import effect_calls
from orchestrator.queries.effect_calls import EndedEffect
from orchestrator.queries.run_status import snapshot
from orchestrator.shell import launches


class _Relay:
    """Copies output from a launch's files to our stdout and stderr, byte for byte."""

    def __init__(self, call: Invocation, run: Run[Any]) -> None:
        self._call = call
        self._run = run
        self._home = call.ledger.home
        self._targets = {"stdout": 2 if call.json else 1, "stderr": 2}
        self._in_mid_line = False

    def _copy(self, path: str, target: int, offset: int = 0) -> int:
        """Returns the offset up to which the file has been copied."""
        try:
            size = os.stat(path).st_size
        except FileNotFoundError:
            return offset
        if offset < size:
            with open(path, "rb", buffering=0) as file:
                while offset < size and (data := os.pread(file.fileno(), 1 << 16, offset)):
                    try:
                        offset += (written := os.write(target, data))
                        self._in_mid_line = data[written - 1] != ord("\n") if target == 1 else self._in_mid_line
                    except BrokenPipeError:  # as under `| head`; the command continues, and its output is still stored
                        os.dup2(os.open(os.devnull, os.O_WRONLY), target)
        return offset

    def _end_line(self) -> None:
        if self._in_mid_line:
            sys.stdout.write("\n")


class CommandRelay(_Relay):
    """Shows the output of one command as it comes."""

    def __init__(self, call: Invocation, run: Run[Any]) -> None:
        super().__init__(call, run)
        self._attempt = 0
        self._offsets: dict[str, int] = {}
        self._key: str | None = None

    def _find_key(self) -> str | None:
        self._key = self._key or next((operation.key for operation in self._run.info().operations), None)
        return self._key

    def is_running(self) -> bool:
        return (key := self._find_key()) is not None and launches.is_running(self._home, key)

    def copy_new(self) -> None:
        for launch in launches.launches(self._home, key) if (key := self._find_key()) else []:
            if 0 < self._attempt < launch.attempt:
                self._call.say(f"Attempt {launch.attempt} of the command; the output above is from before it.")
            self._attempt = max(self._attempt, launch.attempt)
            for stream, target in self._targets.items():
                path = f"{launch.folder}/{stream}"
                self._offsets[path] = self._copy(path, target, self._offsets.get(path, 0))

    def finish(self) -> None:
        self.copy_new()
        self._end_line()


class LinesRelay(_Relay):
    """Shows the output of each line when the line has ended, so that no two are mixed."""

    def __init__(self, call: Invocation, run: Run[Any], total: int) -> None:
        super().__init__(call, run)
        self.succeeded = 0
        self.failed: list[dict[str, str | None]] = []
        self._total = total
        self._n = call.ledger.query(runs.find, run.id).n
        self._order = 0
        self._pace = Pace()
        self._is_drawn = False

    def copy_new(self) -> None:
        self._copy_ended()
        if not (self._in_mid_line and sys.stdout.isatty()):
            failed = f"{len(self.failed):,} failed," if self.failed else "Lines:"
            self._draw(self._pace.describe(time.monotonic(), self.succeeded + len(self.failed), self._total, failed))

    def _draw(self, progress: str = "") -> None:
        """Replaces the line of progress, if stderr is a terminal."""
        if sys.stderr.isatty() and (progress or self._is_drawn):
            print(f"\r\x1b[K{progress}", end="", file=sys.stderr, flush=True)
        self._is_drawn = bool(progress)

    def _copy_ended(self) -> None:
        while page := self._call.ledger.query(effect_calls.ended_after, self._n, self._order):
            self._draw()
            for ended in page:
                self._show(ended)
                self._order = ended.order

    def _show(self, ended: EndedEffect) -> None:
        if launch := launches.latest(self._home, ended.key):
            for stream, target in self._targets.items():
                self._copy(f"{launch.folder}/{stream}", target)
        if ended.state == StepState.SUCCEEDED:
            self.succeeded += 1
        elif ended.state == StepState.FAILED:
            with snapshot(self._call.ledger) as stored:
                line, error = stored.value(ended.arguments)["line"], stored.value(ended.outcome)["message"]
            self.failed.append({"line": line, "error": error, "output": launch.folder if launch else None})
            self._call.say(plain(f"Failed: {line}: {error}"))

    def close(self) -> None:
        self._draw()
        self._end_line()
