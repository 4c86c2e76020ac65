"""Waiting for a run, with a live progress bar if there is a terminal for one."""

from __future__ import annotations

import contextlib
import logging
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from orchestrator import Run, RunBlocked, RunCancelled, RunFailed, RunStatus, controls
from orchestrator.cli.pace import Pace
from orchestrator.cli.telling import state_of
from orchestrator.cli.terminal import plain
from orchestrator.errors import InvalidInput, LedgerUnavailable

_REDRAW_EVERY = 0.2


def _handlers_on_the_terminal() -> list[logging.StreamHandler[Any]]:
    """Such as the one that an app's `logging.basicConfig` made."""
    streams = (each for each in logging.getLogger().handlers if type(each) is logging.StreamHandler)
    return [each for each in streams if each.stream in (sys.stderr, sys.stdout)]


@contextlib.contextmanager
def _bar(run: Run[Any], pace: Pace) -> Iterator[Callable[[], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

    columns = BarColumn(24), TaskProgressColumn(), TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
    handlers = _handlers_on_the_terminal()
    with bar, contextlib.ExitStack() as undo:
        for handler in handlers:  # rich has replaced sys.stderr with one that prints above the bar
            undo.callback(handler.setStream, handler.setStream(sys.stderr))
        task = bar.add_task("", total=None)

        def redraw() -> None:
            status = run.status()
            words = f"{status.name}: {state_of(status)}"
            if (progress := status.progress) is None:
                done, made = controls.calls_done(run)
                bar.update(task, description=plain(f"{words}, {done:,} of {made:,} calls done"))
            else:
                words = progress.message if progress.message and status.state == "running" else words
                words = pace.describe(time.monotonic(), progress.done, progress.total, words)
                bar.update(task, completed=progress.done, total=progress.total, description=plain(words))
            bar.refresh()

        yield redraw


def until_at_rest(
    run: Run[Any], timeout: float | None = None, each: Callable[[], None] | None = None, pace: Pace | None = None
) -> RunStatus:
    """How the run stands once it has ended or needs a person, or when the time is up. `each` replaces the bar."""
    deadline = float("inf") if timeout is None else time.monotonic() + timeout
    with contextlib.nullcontext(each) if each else _bar(run, pace or Pace()) as redraw:
        turn = _REDRAW_EVERY if redraw else 60
        while True:
            left = deadline - time.monotonic()
            try:
                # InvalidInput: the result no longer fits its annotation, and is shown as it was stored.
                with contextlib.suppress(RunFailed, RunCancelled, RunBlocked, InvalidInput):
                    run.result(timeout=max(min(left, turn), 0))
                break
            except (TimeoutError, LedgerUnavailable):
                if time.monotonic() >= deadline:
                    break
            if redraw:
                with contextlib.suppress(LedgerUnavailable):
                    redraw()
    return run.status()
