"""Runs and operations: their lists, and one run's story."""

from __future__ import annotations

import json
from typing import Any

from flask import Blueprint, Response, url_for

from orchestrator.errors import InvalidInput, NotFound
from orchestrator.ledger import runs
from orchestrator.queries import overview, run_details
from orchestrator.queries.next_actions import Resume
from orchestrator.queries.records import OPERATION_STATES, RUN_STATES, document
from orchestrator.web import pages, timeline

routes = Blueprint("runs", __name__)

_PAGE = 50
_STEPS = 50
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
    state, text = pages.text("state"), pages.text("q").strip()
    with pages.snapshot() as statuses:
        found = overview.run_list(statuses, state or None, text, pages.number("before"), _PAGE + 1)
    return pages.render(
        "runs.html",
        live=not text,
        runs=[run for _, run in found[:_PAGE]],
        older=found[_PAGE - 1][0] if len(found) > _PAGE else None,
        states=(*RUN_STATES, "held"),
    )


@routes.get("/operations")
def operations() -> Response:
    state, before = pages.text("state") or None, pages.number("before")
    if state not in (None, *OPERATION_STATES):
        raise InvalidInput(f"there is no state {state!r}", f"The states are: {', '.join(OPERATION_STATES)}.")
    place = None if before is None else (before, pages.number("position") or 0)
    with pages.snapshot() as statuses:
        places = overview.operation_places(statuses.tx, state, place, _PAGE + 1)
        listed = run_details.operations_by_id(statuses, [id for id, *_ in places[:_PAGE]])[::-1]
    older = places[_PAGE - 1] if len(places) > _PAGE else None
    return pages.render("operations.html", live=True, operations=listed, older=older, states=OPERATION_STATES)


@routes.get("/runs/<id>")
def one(id: str) -> Response:
    return run_page(id, notice=_NOTICES.get(pages.text("done")))


def run_page(id: str, status: int = 200, **values: Any) -> Response:
    """By default it shows the page of steps at which the run is, or failed."""
    with pages.snapshot() as plain:
        tx, statuses = plain.tx, overview.Previews(plain.tx, plain.ledger)
        row = runs.find(tx, id)
        first = (min(pages.number("step") or overview.frontier(tx, row.n), row.calls or 1) - 1) // _STEPS * _STEPS + 1
        last = first + _STEPS - 1
        # These come first, so that it is their long values that get a preview.
        questions = run_details.operations_by_id(statuses, overview.unanswered(tx, row.n, statuses.living, _QUESTIONS))
        run = run_details.run_info(statuses, row.n, first, last)
        numbers = {attempt.generation for step in run.steps for attempt in step.attempts}
        generations = overview.generations_numbered(tx, numbers)
        waits = overview.waits(tx, row.n, first, last)
        ended = run.ended_at.timestamp() if run.ended_at else tx.now
        values |= {
            "timeline": timeline.lay_out(run.steps, waits, generations, ended),
            "elapsed": ended - run.created_at.timestamp(),
            "log": overview.log_tail(tx, row.n, None, _LOG_TAIL + 1),
            "awaited": overview.awaited_signals(tx, row.n),
            "resumptions": [each for each in statuses.next_actions(row.n) if isinstance(each, Resume)],
            "deserted": not statuses.living,
        }
    asked = {each.id for each in questions}
    return pages.render(
        "run.html",
        status,
        here=url_for("runs.one", id=run.id, step=pages.number("step")),
        live=bool(questions) or run.state not in ("succeeded", "cancelled"),
        run=run,
        kind=row.kind,
        calls=row.calls,
        first=first,
        page=_STEPS,
        tail=_LOG_TAIL,
        questions=questions,
        operations=[each for each in run.operations if each.id not in asked][:_STEPS],
        **{"entered": {}, "about": None, **values},
    )


@routes.get("/runs/<id>/log")
def log(id: str) -> Response:
    with pages.snapshot() as statuses:
        n = runs.find(statuses.tx, id).n
        run, lines = statuses.of(n), overview.log_tail(statuses.tx, n, pages.number("before"), _LOG_PAGE + 1)
    older = lines[1].id if len(lines) > _LOG_PAGE else None
    return pages.render("log.html", live=run.ended_at is None, run=run, log=lines[-_LOG_PAGE:], older=older)


@routes.get("/runs/<id>/values")
def whole_values(id: str) -> Response:
    """The run, or one of its steps, as JSON with nothing shortened."""
    position = min(pages.number("step") or 0, 2**31 - 1)
    with pages.snapshot(whole=True) as statuses:
        run = run_details.run_info(statuses, runs.find(statuses.tx, id).n, position, position)
    if position and not run.steps:
        raise NotFound(f"{run.id} has no step {position}", "Choose one from the run's page.")
    data = document(run.steps[0] if position else run)
    whole = {name: value for name, value in data.items() if name not in ("steps", "operations")}
    return Response(json.dumps(whole, indent=2), mimetype="application/json")
