"""Waiting for a run, with a live progress bar if there is a terminal for one."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from orchestrator import Run, RunBlocked, RunCancelled, RunFailed, RunStatus
from orchestrator.cli.telling import state_of
from orchestrator.cli.terminal import plain
from orchestrator.errors import InvalidInput, LedgerUnavailable

_REDRAW_EVERY = 0.2


@contextlib.contextmanager
def _bar(run: Run[Any]) -> Iterator[Callable[[], None]]:
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.BarColumn(24),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}", markup=False),
    )
    with progress.Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task = bar.add_task("", total=None)

        def redraw() -> None:
            status = run.status()
            words = f"{status.name}: {state_of(status)}"
            if status.progress is None:
                done, made = run._calls_done()
                bar.update(task, description=plain(f"{words}, {done:,} of {made:,} calls done"))
            else:
                words += f", {status.progress.message}" if status.progress.message else ""
                bar.update(task, completed=status.progress.done, total=status.progress.total, description=plain(words))
            bar.refresh()

        yield redraw


def until_at_rest(run: Run[Any], timeout: float | None = None, each: Callable[[], None] | None = None) -> RunStatus:
    """How the run stands once it has ended or needs a person, or when the time is up. `each` replaces the bar."""
    deadline = float("inf") if timeout is None else time.monotonic() + timeout
    with contextlib.nullcontext(each) if each else _bar(run) as redraw:
        while True:
            left = deadline - time.monotonic()
            try:
                # InvalidInput: the result no longer fits its annotation, and is shown as it was stored.
                with contextlib.suppress(RunFailed, RunCancelled, RunBlocked, InvalidInput):
                    run.result(timeout=max(min(left, _REDRAW_EVERY), 0))
                break
            except (TimeoutError, LedgerUnavailable):
                if left <= _REDRAW_EVERY:
                    break
            with contextlib.suppress(LedgerUnavailable):
                redraw()
    return run.status()
