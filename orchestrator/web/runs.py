"""The lists of runs and operations, and the pages of one run."""

import json
from typing import Any

from flask import Blueprint, Response, url_for

from orchestrator.errors import InvalidInput, NotFound
from orchestrator.ledger import runs
from orchestrator.ledger.states import OperationState, ReportedState
from orchestrator.queries import dashboard, run_details
from orchestrator.queries.next_actions import Resume
from orchestrator.queries.records import document
from orchestrator.queries.run_status import STATE_FILTERS
from orchestrator.web import pages, timeline

routes = Blueprint("runs", __name__)

_PAGE = 50
_LOG_TAIL = 30
_LOG_PAGE = 500
_QUESTIONS = 10
_NOTICES = {
    "resolve": "Your verdict is kept as evidence.",
    "reconcile": "The reconciler was asked. What it found is in the operation's evidence.",
    "resume": "The run is queued again.",
    "cancel": "The run was told to stop.",
    "signal": "The signal is stored. It is kept until the workflow waits for it.",
    "duplicate": "That is a duplicate, and was not stored: the run already has a signal with this key.",
}


@routes.get("/runs")
def listing() -> Response:
    state, text = pages.text("state") or None, pages.text("q").strip()
    with pages.snapshot() as statuses:
        found = dashboard.run_list(statuses, state, text, pages.number("before"), _PAGE + 1)
    listed, older = [run for _, run in found[:_PAGE]], found[_PAGE - 1][0] if len(found) > _PAGE else None
    return pages.render("runs.html", live=not text, runs=listed, older=older, states=STATE_FILTERS)


@routes.get("/operations")
def operations() -> Response:
    state, run = pages.text("state") or None, pages.number("before")
    if state not in (None, *OperationState):
        raise InvalidInput(f"there is no state {state!r}", f"The states are: {', '.join(OperationState)}.")
    before = None if run is None else (run, pages.number("position") or 0)
    with pages.snapshot() as statuses:
        keys = dashboard.operation_list(statuses.tx, state, _PAGE + 1, before)
        listed = run_details.operations_by_id(statuses, [key.id for key in keys[:_PAGE]])[::-1]
    older = keys[_PAGE - 1] if len(keys) > _PAGE else None
    return pages.render("operations.html", live=True, operations=listed, older=older, states=tuple(OperationState))


@routes.get("/runs/<id>")
def one(id: str) -> Response:
    return run_page(id, notice=_NOTICES.get(pages.text("done")))


def run_page(id: str, status: int = 200, **values: Any) -> Response:
    """By default it shows the page of calls that the run has reached, or in which it failed."""
    with pages.snapshot() as snapshot:
        tx, statuses = snapshot.tx, dashboard.PreviewReader(snapshot.tx, snapshot.ledger)
        row = runs.find(tx, id)
        position = min(pages.number("step") or dashboard.current_position(tx, row), row.calls or 1)
        position = max(position, row.cleared_calls + 1)
        first = (position - 1) // _PAGE * _PAGE + 1
        # Read these first, because only the first few long values get a preview.
        questions = dashboard.unanswered(statuses, row.n, _QUESTIONS)
        run = run_details.run_info(statuses, row.n, first, first + _PAGE - 1)
        generations = dashboard.generations_by_id(tx, {each.generation for step in run.steps for each in step.attempts})
        ended = run.ended_at.timestamp() if run.ended_at else tx.now
        waits = dashboard.waits(tx, row.n, first, first + _PAGE - 1)
        asked = {each.id for each in questions}
        values |= {
            "here": url_for("runs.one", id=run.id, step=pages.number("step")),
            "live": bool(questions) or run.state not in (ReportedState.SUCCEEDED, ReportedState.CANCELLED),
            "questions": questions,
            "operations": [each for each in run.operations if each.id not in asked][:_PAGE],
            "timeline": timeline.lay_out(run.steps, waits, generations, ended),
            "log": dashboard.log_tail(tx, row.n, None, _LOG_TAIL + 1),
            "awaited": dashboard.awaited_signals(tx, row.n),
            "resumptions": [each for each in statuses.next_actions(row.n) if isinstance(each, Resume)],
            "has_workers": bool(statuses.living),
        }
    return pages.render("run.html", status, run=run, stored=row, first=first, page=_PAGE, tail=_LOG_TAIL, **values)


@routes.get("/runs/<id>/log")
def log(id: str) -> Response:
    with pages.snapshot() as statuses:
        n = runs.find(statuses.tx, id).n
        run, lines = statuses.of(n), dashboard.log_tail(statuses.tx, n, pages.number("before"), _LOG_PAGE + 1)
    older = lines[1].id if len(lines) > _LOG_PAGE else None
    return pages.render("log.html", live=run.ended_at is None, run=run, log=lines[-_LOG_PAGE:], older=older)


@routes.get("/runs/<id>/values")
def whole_values(id: str) -> Response:
    """Returns the run, or one of its steps, as JSON with nothing shortened."""
    position = min(pages.number("step") or 0, run_details.LAST_POSITION)
    with pages.snapshot(whole=True) as statuses:
        run = run_details.run_info(statuses, runs.find(statuses.tx, id).n, position, position)
    if position and not run.steps:
        raise NotFound(f"{run.id} has no step {position}", "Choose one from the run's page.")
    data = document(run.steps[0] if position else run)
    whole = {name: value for name, value in data.items() if name not in ("steps", "operations")}
    return Response(json.dumps(whole, indent=2), mimetype="application/json")
