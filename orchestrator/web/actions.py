"""What a person can do to a run. Each action calls what its command calls, and leaves every rule to that."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from flask import Blueprint, redirect, request, url_for
from werkzeug import Response

from orchestrator import controls
from orchestrator.errors import InvalidInput, OrchestratorError, Refused
from orchestrator.ledger import operations
from orchestrator.values import parse_json
from orchestrator.web import pages, runs

routes = Blueprint("actions", __name__, url_prefix="/runs/<id>")


def _act(id: str, name: str, action: Callable[[], str | None]) -> Response:
    """`id` is the run whose page the person is on. After a refusal that page keeps what they typed.

    `action` may return the name of another notice than its own.
    """
    try:
        notice = action()
    except OrchestratorError as error:
        about = request.form.get("operation", name)
        return runs.story(id, pages.status_of(error), problem=error, entered=request.form, about=about)
    return redirect(url_for("runs.one", id=id, done=notice or name), 303)


def _json(field: str, what: str) -> Any:
    return parse_json(request.form.get(field, "").strip() or "null", what)


@routes.post("/resolve")
def resolve(id: str) -> Response:
    def action() -> None:
        verdict, why = request.form.get("verdict"), request.form.get("why", "").strip()
        if verdict not in ("applied", "not_applied"):
            raise InvalidInput("there is no verdict", "Say whether it happened.")
        if not why:
            raise InvalidInput("the reason is empty", "Say how you know. It is kept as evidence.")
        has_result = verdict == "applied" and request.form.get("result", "").strip()
        given = {"result": _json("result", "the result")} if has_result else {}
        operation, attempt = request.form.get("operation", ""), request.form.get("attempt", type=int)
        pages.app().resolve(operation, applied=verdict == "applied", why=why, attempt=attempt, **given)

    return _act(id, "resolve", action)


@routes.post("/reconcile")
def reconcile(id: str) -> Response:
    def action() -> None:
        with pages.snapshot() as statuses:
            operation = operations.find(statuses.tx, request.form.get("operation", ""))
            definition = operations.definition_of(statuses.tx, operation)
        binding = controls.binding_of(pages.app())
        if definition not in binding.definitions():
            raise Refused(
                "the dashboard does not have this effect's code, so nothing was asked",
                "Start it as `orchestrator dashboard --app MODULE`.",
            )
        binding.ask_reconcilers([operation], wait=False)

    return _act(id, "reconcile", action)


@routes.post("/resume")
def resume(id: str) -> Response:
    def action() -> None:
        treat_as: Any = request.form.get("treat_as")
        pages.app().get_run(request.form.get("run", id)).resume(
            treat_as=treat_as, **{flag: flag in request.form for flag in ("drop_checkpoint", "drop_unknown", "force")}
        )

    return _act(id, "resume", action)


@routes.post("/cancel")
def cancel(id: str) -> Response:
    app = pages.app()
    return _act(id, "cancel", lambda: controls.cancel(app, app.get_run(id), "force" in request.form))


@routes.post("/signal")
def signal(id: str) -> Response:
    def action() -> str | None:
        name, key = request.form.get("name", ""), request.form.get("key") or None
        return None if pages.app().get_run(id).signal(name, _json("value", "the value"), key=key) else "duplicate"

    return _act(id, "signal", action)
