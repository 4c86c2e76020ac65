"""The first page: what needs a person, what is under way, who works, and how fast. And the list of all workers."""

from __future__ import annotations

import contextlib
from itertools import islice
from typing import Any, NamedTuple

from flask import Blueprint, Response

from orchestrator.agent.store import turns
from orchestrator.errors import InvalidInput, RunNotFound
from orchestrator.ledger import runs
from orchestrator.queries import overview, run_details
from orchestrator.queries.run_status import StatusReader
from orchestrator.web import pages

routes = Blueprint("home", __name__)

_FEW = 5
_UNDER_WAY = 8
_GENERATIONS = 200
_FIRST = {"interrupted": 0, "running": 1, "cancelling": 2, "waiting": 3}


class Window(NamedTuple):
    label: str
    bar: str
    width: int
    bars: int


_WINDOWS = {
    "hour": Window("Hour", "minute", 60, 60),
    "day": Window("Day", "half hour", 1800, 48),
    "month": Window("Month", "day", 86400, 30),
}


@routes.get("/")
def first() -> Response:
    with pages.snapshot() as statuses:
        tx = statuses.tx
        counts = overview.run_counts(tx)
        workers = run_details.workers(statuses, _FEW)[::-1]
        open_runs = [statuses.of(n) for n in overview.open_runs(tx, 2 * _UNDER_WAY)]
        under_way = [run for run in open_runs if run.state != "blocked" and not run.held]
        values = {**_needs(statuses), **_chart(statuses)}
    return pages.render(
        "home.html",
        live=True,
        counts=counts,
        under_way=sorted(under_way, key=lambda run: _FIRST.get(run.state, len(_FIRST)))[:_UNDER_WAY],
        workers=sorted(workers, key=lambda worker: worker.state in ("dead", "stopped"))[:_UNDER_WAY],
        alive=sum(worker.state == "alive" for worker in workers),
        **values,
    )


def _needs(statuses: StatusReader) -> dict[str, Any]:
    """Each thing once: an uncertain operation stands for its run, and a blocked child for its parents."""
    tx = statuses.tx
    uncertain = [id for id, *_ in overview.operation_places(tx, "uncertain", None, _FEW)]
    causes = {
        block.run_id: n for n, block in reversed(statuses.blocks.items()) if block.reason != "uncertain_operation"
    }
    # A run that is held by its policy is so from the crash on, even if no worker has recorded that yet.
    unswept = [n for n, run in islice(statuses.search("interrupted", page=50), 50) if run.held and not run.parent]
    held = {*overview.held_roots(tx), *unswept} - statuses.blocks.keys()
    for id in turns.passed_runs(tx) if held else ():
        with contextlib.suppress(RunNotFound):
            held.discard(runs.find(tx, id).n)
    totals = {"uncertain": overview.count_uncertain(tx), "blocked": len(causes), "held": len(held)}
    return {
        "uncertain": run_details.operations_by_id(statuses, uncertain)[::-1],
        "blocked": [statuses.of(n) for n in sorted(causes.values(), reverse=True)[:_FEW]],
        "held": [statuses.of(n) for n in sorted(held, reverse=True)[:_FEW]],
        "failed": [statuses.of(n) for n in overview.failed_roots(tx, _FEW)],
        "totals": totals,
        "needed": sum(totals.values()),
    }


def _chart(statuses: StatusReader) -> dict[str, Any]:
    """By default, the shortest window in which a run has ended."""
    quiet = statuses.tx.now - (overview.last_end(statuses.tx) or statuses.tx.now)
    fitting = (name for name, each in _WINDOWS.items() if quiet < each.width * (each.bars - 1))
    chosen = pages.text("window") or next(fitting, "month")
    if chosen not in _WINDOWS:
        raise InvalidInput(f"there is no window {chosen!r}", f"The windows are: {', '.join(_WINDOWS)}.")
    window = _WINDOWS[chosen]
    return {"windows": _WINDOWS, "window": window, "buckets": overview.throughput(statuses.tx, *window[2:])}


@routes.get("/workers")
def workers() -> Response:
    with pages.snapshot() as statuses:
        listed = run_details.workers(statuses, _GENERATIONS)[::-1]
    listed.sort(key=lambda worker: worker.state in ("dead", "stopped"))
    return pages.render("workers.html", live=True, workers=listed, limit=_GENERATIONS)
