"""The overview page and the list of workers."""

from typing import NamedTuple

from flask import Blueprint, Response

from orchestrator.agent.store import turns
from orchestrator.errors import InvalidInput
from orchestrator.ledger.states import GenerationState, ReportedState
from orchestrator.queries import dashboard, run_details
from orchestrator.queries.records import WorkerInfo
from orchestrator.queries.run_status import StatusReader
from orchestrator.web import pages

routes = Blueprint("home", __name__)

_FEW = 5
_ROWS = 8
_GENERATIONS = 200
_LISTED_FIRST = (ReportedState.INTERRUPTED, ReportedState.RUNNING, ReportedState.CANCELLING, ReportedState.WAITING)
_RANKS: dict[str, int] = {state: rank for rank, state in enumerate(_LISTED_FIRST)}


class Window(NamedTuple):
    """The period that the chart covers."""

    bar: str
    width: int  # of one bar, in seconds
    bars: int


_WINDOWS = {"hour": Window("minute", 60, 60), "day": Window("half hour", 1800, 48), "month": Window("day", 86400, 30)}


@routes.get("/")
def overview() -> Response:
    with pages.snapshot() as statuses:
        workers = _workers(statuses, _FEW)
        under_way = dashboard.under_way(statuses, 2 * _ROWS)
        window = _window_name(dashboard.seconds_since_a_run_ended(statuses.tx))
        values = dashboard.needs(statuses, _FEW, superseded=turns.superseded_runs)._asdict() | {
            "counts": dashboard.run_counts(statuses.tx),
            "buckets": dashboard.throughput(statuses.tx, _WINDOWS[window].width, _WINDOWS[window].bars),
            "under_way": sorted(under_way, key=lambda run: _RANKS.get(run.state, len(_RANKS)))[:_ROWS],
            "alive": sum(worker.state == GenerationState.ALIVE for worker in workers),
        }
    return pages.render("home.html", live=True, workers=workers[:_ROWS], windows=_WINDOWS, chosen=window, **values)


def _window_name(quiet_seconds: float) -> str:
    """The default is the shortest window in which a run has ended."""
    fitting = (name for name, each in _WINDOWS.items() if quiet_seconds < each.width * (each.bars - 1))
    chosen = pages.text("window") or next(fitting, "month")
    if chosen not in _WINDOWS:
        raise InvalidInput(f"there is no window {chosen!r}", f"The windows are: {', '.join(_WINDOWS)}.")
    return chosen


@routes.get("/workers")
def workers() -> Response:
    with pages.snapshot() as statuses:
        listed = _workers(statuses, _GENERATIONS)
    return pages.render("workers.html", live=True, workers=listed, limit=_GENERATIONS)


def _workers(statuses: StatusReader, limit: int) -> list[WorkerInfo]:
    """Newest first, with those that have ended after the others."""
    newest_first = reversed(run_details.workers(statuses, limit))
    return sorted(newest_first, key=lambda worker: worker.state in (GenerationState.DEAD, GenerationState.STOPPED))
