"""Listing and retiring generations. Both work on a ledger in an older format, to let a person unblock its migration."""

import contextlib
from collections.abc import Iterator

from orchestrator.app.application import App
from orchestrator.errors import LedgerError, NotFound, Refused
from orchestrator.ledger import Ledger, connections, generations, older_generations
from orchestrator.ledger.states import GenerationState
from orchestrator.queries import run_details
from orchestrator.queries.records import WorkerInfo
from orchestrator.queries.run_status import StatusReader
from orchestrator.workers.sweep import sweep


@contextlib.contextmanager
def _ledger_in_any_format(app: App) -> Iterator[tuple[Ledger, bool]]:
    """Yields the ledger, and whether workers of an older release keep it in an older format."""
    binding = app._binding
    try:
        ledger, older = binding.ledger(), False
    except LedgerError as error:
        if error.code != "older_workers":
            raise
        ledger, older = connections.connect(*connections.locate(binding.home, binding.database), migrate=False), True
    with contextlib.closing(ledger) if older else contextlib.nullcontext():
        yield ledger, older


def listing(app: App, limit: int | None = None) -> list[WorkerInfo]:
    """Returns the last `limit` generations and all that may still act, oldest first."""
    with _ledger_in_any_format(app) as (ledger, older), ledger.read() as tx:
        return run_details.workers(StatusReader(tx, ledger), limit, older_generations.listing(tx) if older else None)


def find(app: App, generation: int) -> WorkerInfo | None:
    return next((each for each in listing(app) if each.generation == generation), None)


def retire_host(app: App, host: str) -> list[WorkerInfo]:
    """Retires every silent generation of a host, and returns them. Those that are alive are left alone."""
    there = [each for each in listing(app) if each.host == host]
    if not there:
        raise NotFound(f"no worker has run on the host {host!r}", "`orchestrator workers` lists them with their hosts.")
    retired = set()
    for each in there:
        if each.state == GenerationState.SILENT:
            with contextlib.suppress(Refused):  # it has just been heard from
                retire(app, each.generation)
                retired.add(each.generation)
    return [each for each in listing(app) if each.generation in retired]


def retire(app: App, generation: int) -> None:
    with _ledger_in_any_format(app) as (ledger, older):
        if not older:
            sweep(ledger)
        ledger.write(lambda tx: (older_generations if older else generations).retire(tx, ledger, generation))
