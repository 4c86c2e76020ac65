"""Unit tests of workflows: the real engine on a temporary ledger, with replaced steps and skipped time."""

from __future__ import annotations

import contextlib
import inspect
import math
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec, Self, TypeVar
from unittest.mock import patch

from orchestrator.app import App, Job, Run
from orchestrator.app.internals import binding_of, definition_of
from orchestrator.app.run import is_at_rest
from orchestrator.errors import Duration, InvalidInput, seconds
from orchestrator.ledger.connections import close_ledgers
from orchestrator.ledger.states import JobKind
from orchestrator.testing.time_skipping import Stalled, TimeSkippingWorker
from orchestrator.values import signature_of

P = ParamSpec("P")
R = TypeVar("R")


class Harness:
    """While its `with` block lasts, `app` has an empty ledger of its own and a worker in this process.

    Each method returns once nothing more can happen without time passing, and raises `Stalled` if that takes more
    than `timeout` of real time. Schedules do not fire.
    """

    def __init__(self, app: App, *, threads: int = 8, async_steps: int | None = None, timeout: Duration = 60) -> None:
        if not isinstance(app, App):
            raise InvalidInput(f"Harness was given {app!r}", "Give the App whose workflows you test.")
        self._app = app
        self._threads = threads
        self._async_steps = async_steps
        self._timeout = seconds(timeout, "timeout")
        self._undo = contextlib.ExitStack()
        self._worker: TimeSkippingWorker | None = None

    def __enter__(self) -> Self:
        binding = binding_of(self._app)
        with contextlib.ExitStack() as undo:
            home = Path(undo.enter_context(tempfile.TemporaryDirectory(prefix="orchestrator-test-")))
            undo.callback(close_ledgers, home)
            undo.enter_context(patch.multiple(binding, home=home, database=home / "ledger.db", sandbox=f"|{home.name}"))
            self._worker = TimeSkippingWorker(binding, self._threads, self._timeout, self._async_steps)
            self._worker.worker.start()
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        # The worker stops first, or it could reach a real step that had been replaced.
        with self._undo:
            self._open_worker().worker.stop(1)
            self._worker = None

    def _open_worker(self) -> TimeSkippingWorker:
        if self._worker is None:
            raise InvalidInput("this Harness is not open", "Use it inside `with Harness(app) as harness:`.")
        return self._worker

    def _require_served(self, job: Job[..., Any]) -> None:
        self._open_worker()
        if not isinstance(job, Job) or definition_of(job) not in binding_of(self._app).definitions().values():
            raise InvalidInput(f"{job!r} is not a job of {self._app.name}", "Give one of its steps or workflows.")

    def replace(
        self,
        job: Job[..., Any],
        fn: Callable[..., Any] | None = None,
        *,
        returns: Any = None,
        reconciler: Callable[..., Any] | None = None,
    ) -> list[dict[str, Any]]:
        """Runs `fn`, which takes the same parameters, in place of a step, an effect or a child workflow.

        Without `fn`, it returns `returns`. The job's options and types still apply, but an effect has no reconciler
        unless one is given. Returns a list to which each call of the replacement adds its arguments, by name.
        """
        self._require_served(job)
        if fn is not None and (not callable(fn) or isinstance(fn, Job) or returns is not None):
            raise InvalidInput(f"{job.name} cannot be replaced by that", "Give either a plain function or returns=.")
        definition, calls = definition_of(job), []
        signature = signature_of(definition.fn)

        def replacement(*args: Any, **kwargs: Any) -> Any:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            calls.append(dict(list(bound.arguments.items())[definition.kind == JobKind.EFFECT :]))
            return returns if fn is None else fn(*bound.args, **bound.kwargs)

        async def async_replacement(*args: Any, **kwargs: Any) -> Any:
            value = replacement(*args, **kwargs)
            return await value if inspect.isawaitable(value) else value

        replacement.__dict__["__signature__"] = async_replacement.__dict__["__signature__"] = signature
        stand_in = async_replacement if definition.kind == JobKind.WORKFLOW else replacement
        self._undo.enter_context(patch.multiple(definition, fn=stand_in, reconciler=reconciler))
        return calls

    def start(self, job: Job[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Run[R]:
        """Submits a run, and executes it until it ends or waits."""
        self._require_served(job)
        run = self._app.include(job).submit(*args, **kwargs)
        self._open_worker().work()
        return run

    def signal(self, run: Run[Any], name: str, value: Any = None) -> None:
        """Sends a signal, and continues the run until it ends or waits again."""
        run.signal(name, value)
        self._open_worker().work()

    def skip(self, duration: Duration = 0) -> None:
        """Moves the ledger's clock forward, and runs each sleep, timeout and retry that falls due, in order."""
        worker = self._open_worker()
        worker.jump(worker.work(seconds(duration, "the duration")))
        worker.work()

    def finish(self, run: Run[R]) -> R:
        """Skips as much time as the run needs, and returns its result or raises as `Run.result` does."""
        self._open_worker().work(math.inf, lambda: is_at_rest(run.status()))
        status = run.status()
        if not is_at_rest(status):
            raise Stalled(
                f"{status.name} is still {status.state} ({status.waiting_for}), and no time would change that",
                "Use harness.start, then harness.signal, then harness.finish.",
            )
        return run.result(timeout=0)

    def run(self, job: Job[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """`start`, then `finish`."""
        return self.finish(self.start(job, *args, **kwargs))
