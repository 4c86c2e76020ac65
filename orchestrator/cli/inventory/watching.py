"""Waits for a scan or a verification, with a progress bar if there is a terminal for one."""

from __future__ import annotations

import contextlib
import sys
import time
from collections import deque
from datetime import timedelta
from typing import TYPE_CHECKING, TypeVar

from orchestrator.cli.inventory import output
from orchestrator.cli.terminal import plain

if TYPE_CHECKING:
    from orchestrator import Run

T = TypeVar("T")

_REDRAW_EVERY = 0.2
_RATE_OVER = 20.0


def result_of(run: Run[T]) -> T:
    if not sys.stderr.isatty():
        return run.result()
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = BarColumn(24), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    pace = Pace()
    with Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("starting", total=None)
        while True:
            with contextlib.suppress(TimeoutError):
                return run.result(timeout=_REDRAW_EVERY)
            if progress := run.status().progress:
                line = pace.describe(time.monotonic(), progress.done, progress.total, progress.message or "")
                bar.update(task, completed=progress.done, total=progress.total, description=plain(line))
            bar.refresh()


class Pace:
    """The rate of late, and the time left at that rate. Reading is measured in bytes, and other stages in files."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, float]] = deque()
        self._in_bytes = True

    def describe(self, now: float, done: float, total: float | None, message: str) -> str:
        in_bytes = message.endswith(" files")
        if in_bytes != self._in_bytes or (self._samples and done < self._samples[-1][1]):
            self._samples.clear()
        self._in_bytes = in_bytes
        self._samples.append((now, done))
        while len(self._samples) > 2 and now - self._samples[0][0] > _RATE_OVER:
            self._samples.popleft()
        then, done_then = self._samples[0]
        rate = (done - done_then) / (now - then) if now > then else 0
        amount = output.size if in_bytes else "{:,.0f}".format
        parts = [message]
        if done or total:
            parts.append(f"{amount(done)} of {amount(total)}" if total else amount(done))
        if rate:
            parts.append(f"{amount(rate)}/s")
        if rate and total:
            parts.append(f"{timedelta(seconds=round(min((total - done) / rate, 10**9)))} left")
        return "  ".join(parts)
