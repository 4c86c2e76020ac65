"""Runs a job once for each point at which its worker can die."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from orchestrator import built_in
from orchestrator.app import App, Job, Run
from orchestrator.app.internals import binding_of
from orchestrator.errors import Duration, InvalidInput, seconds
from orchestrator.ledger.connections import close_ledgers
from orchestrator.maintenance import invariants
from orchestrator.tasks.crash_points import POINTS, VARIABLE
from orchestrator.testing.time_skipping import Stalled

R = TypeVar("R")


@dataclass(frozen=True)
class Trial(Generic[R]):
    """One run, after its crash and its recovery. Its folder and its ledger last only until `check` returns."""

    point: str | None  # as ORCHESTRATOR_CRASH_AT names it; None for the run with no crash
    folder: Path  # the working folder of its workers
    run: Run[R]

    def result(self) -> R:
        """Raises as `Run.result` does if the run did not succeed."""
        return self.run.result(timeout=0)


def crash_at_every_point(
    job: Job[..., R],
    args: Sequence[Any] = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    check: Callable[[Trial[R]], object],
    prepare: Callable[[Path], object] | None = None,
    signals: Sequence[tuple[str, Any]] = (),
    skip_time: bool = True,
    timeout: Duration = 120,
) -> list[str]:
    """Runs `job` once without a crash, then once for each crash point of each attempt that it made.

    Each run has a new ledger and an empty working folder, which `prepare` may fill. A real worker process is killed
    at the point, a second one recovers, and `check` asserts on the run and its destination. An error from it names
    the point. `signals` are sent beforehand. Returns the points at which a worker was killed.
    """
    if not isinstance(job, Job) or isinstance(args, str | bytes):
        raise InvalidInput(f"cannot run {job!r} with {args!r}", "Give a job, and a list of its arguments.")
    settings = {**_app_location(job), "path": [os.path.abspath(each) for each in sys.path], "skip_time": skip_time}
    limit = seconds(timeout, "timeout")
    points: list[str | None] = [None]
    reached = []
    for point in points:
        with tempfile.TemporaryDirectory(prefix="orchestrator-crash-") as base:
            home, folder = Path(base, "home"), Path(base, "work")
            folder.mkdir()
            app = App(binding_of(job).name, home, home / "ledger.db")
            binding_of(app).warns = False
            try:
                if prepare is not None:
                    prepare(folder)
                run = app.include(job).submit(*args, **(kwargs or {}))
                for name, value in signals:
                    run.signal(name, value)
                work = partial(_run_worker, {**settings, "home": str(home), "run": run.id}, folder, limit)
                if point is not None:
                    if not work(point):
                        warnings.warn(
                            f"{job.name} behaved differently this time, and never reached {point}", stacklevel=2
                        )
                        continue
                    reached.append(point)
                work(None)
                if problems := invariants.problems(binding_of(app).ledger(), built_in.hooks()):
                    raise AssertionError("; ".join(problems))
                if check(Trial(point, folder, run)) is False:
                    raise AssertionError("check returned False")
                if point is None:
                    points += _points(home)
            except BaseException as error:  # a test runner's own failures are not all `Exception`s
                error.add_note(f"After a crash at {point}." if point else "In the run with no crash.")
                if printed := _printed(home):
                    error.add_note(f"Its workers printed:\n{printed}")
                raise
            finally:
                close_ledgers(home)
    if not reached:
        raise InvalidInput(f"{job.name} reached no crash point, so nothing was tested", "Give it work for a step.")
    return reached


def _points(home: Path) -> Iterator[str]:
    seen = Counter[str]()
    for name in (home / "attempts").read_text().split("\n")[:-1]:
        seen[name] += 1
        yield from (f"{point}:{name}@{seen[name]}" for point in POINTS)


def _app_location(job: Job[..., Any]) -> dict[str, str]:
    """Where another process can import the job's app. The job's own module is best, since it also defines the job."""
    for name in (job.__module__, *list(sys.modules)):
        names = getattr(sys.modules.get(name), "__dict__", {})
        for attribute, value in list(names.items()):
            if issubclass(type(value), App) and binding_of(value) is binding_of(job) and names.get("__file__"):
                if "<locals>" in getattr(job, "__qualname__", "") and not any(job is x for x in names.values()):
                    continue
                return {"module": name, "file": os.path.abspath(names["__file__"]), "attribute": attribute}
    hint = "Define it, and its app, at the top level of a module."
    raise InvalidInput(f"another process could not import {job.name}", hint)


def _run_worker(settings: Mapping[str, Any], folder: Path, timeout: float, point: str | None) -> bool:
    """Runs one worker process. Returns whether it was killed at `point`."""
    home = Path(settings["home"])
    ledger = {"ORCHESTRATOR_HOME": str(home), "ORCHESTRATOR_DATABASE": str(home / "ledger.db")}
    with (home / "printed").open("ab") as printed:
        try:
            code = subprocess.call(
                [sys.executable, "-P", "-u", "-m", "orchestrator.testing.crash_worker", json.dumps(settings)],
                cwd=folder,
                env={**os.environ, **ledger, VARIABLE: point or ""},
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            raise Stalled(f"the worker was still running after {timeout:g} s", "Raise `timeout`.") from None
    if code != 0 and (point is None or code != -signal.SIGKILL):
        raise AssertionError(f"the worker ended unexpectedly, with status {code}")
    return code != 0


def _printed(home: Path) -> str:
    path = home / "printed"
    return path.read_text(errors="replace")[-4000:].strip() if path.exists() else ""
