"""Waits for a run, and shows a live progress bar if stderr is a terminal."""

import contextlib
import logging
import sys
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator
from datetime import timedelta
from typing import Any

from orchestrator import Run, RunBlocked, RunCancelled, RunFailed, RunStatus
from orchestrator.cli.invocation import Invocation
from orchestrator.cli.run_output import state_text
from orchestrator.cli.terminal import plain
from orchestrator.errors import InvalidInput, LedgerUnavailable
from orchestrator.ledger import prerequisites, runs
from orchestrator.ledger.states import ReportedState, RunState
from orchestrator.queries import run_details
from orchestrator.wording import figure, size

_REDRAW_SECONDS = 0.2
_RATE_WINDOW_SECONDS = 20.0


class Pace:
    """Works out the recent rate and the time left."""

    def __init__(self) -> None:
        self._samples: deque[tuple[float, float]] = deque()
        self._in_bytes = True

    def describe(self, now: float, done: float, total: float | None, message: str, in_bytes: bool = False) -> str:
        if in_bytes != self._in_bytes or (self._samples and done < self._samples[-1][1]):
            self._samples.clear()
        self._in_bytes = in_bytes
        self._samples.append((now, done))
        while len(self._samples) > 2 and now - self._samples[0][0] > _RATE_WINDOW_SECONDS:
            self._samples.popleft()
        then, done_then = self._samples[0]
        rate = (done - done_then) / (now - then) if now > then else 0
        amount = size if in_bytes else figure
        parts = [message]
        if done or total:
            parts.append(f"{amount(done)} of {amount(total)}" if total else amount(done))
        if rate:
            parts.append(f"{amount(round(rate) if rate >= 10 else rate)}/s")
        if rate and total:
            parts.append(f"{timedelta(seconds=round(min((total - done) / rate, 10**9)))} left")
        return "  ".join(parts)


@contextlib.contextmanager
def _bar(call: Invocation, run: Run[Any], byte_steps: Collection[str]) -> Iterator[Callable[[], None]]:
    """Shows a bar while the block lasts, and yields the function that redraws it."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = BarColumn(24), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
    handlers = [each for each in logging.getLogger().handlers if type(each) is logging.StreamHandler]
    handlers = [each for each in handlers if each.stream in (sys.stderr, sys.stdout)]
    with bar, contextlib.ExitStack() as undo:
        # rich has replaced sys.stderr with a stream that prints above the bar. The app's own log must use that too.
        for handler in handlers:
            undo.callback(handler.setStream, handler.setStream(sys.stderr))
        task, pace = bar.add_task("", total=None), Pace()

        def redraw() -> None:
            with call.snapshot() as statuses:
                n = runs.find(statuses.tx, run.id).n
                status, in_bytes = statuses.of(n), run_details.reporting_step(statuses.tx, n) in byte_steps
            words = f"{status.name}: {state_text(status)}"
            if (progress := status.progress) is None:
                done, made = run_details.calls_done(call.ledger, run.id)
                bar.update(task, description=plain(f"{words}, {done:,} of {made:,} calls done"))
            else:
                words = progress.message if progress.message and status.state == ReportedState.RUNNING else words
                words = pace.describe(time.monotonic(), progress.done, progress.total, words, in_bytes)
                bar.update(task, completed=progress.done, total=progress.total, description=plain(words))
            bar.refresh()

        yield redraw


def announce_prerequisites(call: Invocation, run: Run[Any]) -> bool:
    """Says which runs must succeed before this one starts, and returns whether there are any."""
    with call.ledger.read() as tx:
        row = runs.find(tx, run.id)
        needed = prerequisites.needed_by(tx, row.n) if row.state == RunState.OPEN else []
    for id in needed:
        unserved = "" if run_details.has_worker(call.ledger, id) else " No live worker can run it, so start one."
        call.say(f"Waiting for {id} to succeed.{unserved}")
    return bool(needed)


def wait_for_run(
    call: Invocation,
    run: Run[Any],
    timeout: float | None = None,
    on_poll: Callable[[], None] | None = None,
    byte_steps: Collection[str] = (),
) -> RunStatus:
    """Waits until the run ends or needs a person, or the time is up.

    `on_poll` is called in place of drawing a bar. `byte_steps` names the steps whose progress counts bytes.
    """
    deadline = float("inf") if timeout is None else time.monotonic() + timeout
    with contextlib.ExitStack() as stack:
        if on_poll is None and sys.stderr.isatty():
            on_poll = stack.enter_context(_bar(call, run, byte_steps))
        interval = _REDRAW_SECONDS if on_poll else 60
        while True:
            try:
                # InvalidInput means that the result no longer fits its annotation. It is shown as it was stored.
                with contextlib.suppress(RunFailed, RunCancelled, RunBlocked, InvalidInput):
                    run.result(timeout=max(min(deadline - time.monotonic(), interval), 0))
                break
            except (TimeoutError, LedgerUnavailable):
                if time.monotonic() >= deadline:
                    break
            if on_poll:
                with contextlib.suppress(LedgerUnavailable):
                    on_poll()
    return run.status()
