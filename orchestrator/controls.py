"""All that the command line, the dashboard and the testing kit use beyond the users' API. It is not public."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from orchestrator import built_in
from orchestrator.app import App, Job, Run
from orchestrator.app.binding import Binding
from orchestrator.errors import InvalidInput
from orchestrator.ledger import generations, reports, runs
from orchestrator.ledger.reports import LogLine
from orchestrator.queries import run_details
from orchestrator.workflows.definitions import Definition

if TYPE_CHECKING:
    from orchestrator.workers.worker import Worker


def binding_of(owner: App | Job[..., Any]) -> Binding:
    return owner._binding


def definition_of(job: Job[..., Any]) -> Definition:
    return job._definition


def job_named(app: App, name: str) -> Job[..., Any]:
    if name not in app._jobs:
        import difflib

        near = difflib.get_close_matches(name, app._jobs, 1)
        hint = f"Did you mean {near[0]}?" if near else f"It has: {', '.join(sorted(app._jobs)) or 'no jobs'}."
        raise InvalidInput(f"the app {app.name} has no job {name!r}", hint, code="unknown_name")
    return app._jobs[name]


def with_built_in_jobs(app: App) -> App:
    for other in built_in.apps():
        for job in other._jobs.values():
            app.include(job)
    return app


def _commands() -> dict[str, Definition]:
    from orchestrator import shell

    return shell.jobs._binding.definitions()


def new_worker(app: App, threads: int, queues: Sequence[str], lease: float, allow_exec: bool) -> Worker:
    """Whoever can write to a shared ledger can store a command, so a worker runs those only if it is allowed to."""
    binding = with_built_in_jobs(app)._binding
    return binding.worker(threads, queues, lease, _commands() if binding.ledger().shared and not allow_exec else ())


def cancel(app: App, run: Run[Any], force: bool) -> None:
    """`Run.cancel`, which also ends a command that has no worker left."""
    from orchestrator import shell

    run.cancel(force=force)
    if run._definition in _commands():
        shell.finish_cancelling(app, run)


def is_served(run: Run[Any]) -> bool:
    """Whether a live process could go on with it."""
    with run._ledger.read() as tx:
        row = runs.get(tx, run._n)
        return row.owner is not None or generations.can_serve(tx, run._ledger, row.definition, bool(row.local))


def calls_done(run: Run[Any]) -> tuple[int, int]:
    with run._ledger.read() as tx:
        return run_details.calls_done(tx, run._n)


def extras(run: Run[Any]) -> dict[str, Any]:
    """The fields that the built-in jobs add to its story."""
    with run._ledger.read() as tx:
        return {name: value for each in built_in.hooks() for name, value in each.describe(tx, run.id).items()}


class LogReader:
    """Gives each line of a run's log once."""

    def __init__(self, run: Run[Any]) -> None:
        self._run = run
        self._after = 0

    def new_lines(self) -> Iterator[LogLine]:
        while True:
            with self._run._ledger.read() as tx:
                lines = reports.log_lines(tx, self._run._n, self._after)
            if not lines:
                return
            self._after = lines[-1].id
            yield from lines
