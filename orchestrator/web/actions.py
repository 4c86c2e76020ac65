"""The buttons on a run's page. Each calls the same function as its command, so the same rules apply."""

import functools
from collections.abc import Callable
from typing import Any

from flask import Blueprint, redirect, request, url_for
from werkzeug import Response

from orchestrator import built_in
from orchestrator.app import reconciliation
from orchestrator.errors import InvalidInput, OrchestratorError, Refused
from orchestrator.values import parse_json
from orchestrator.web import pages, runs

routes = Blueprint("actions", __name__, url_prefix="/runs/<id>")


def _action(act: Callable[[str], str | None]) -> Callable[[str], Response]:
    """Makes a POST route named after `act`, which takes the id of the run whose page was shown.

    After a success that page shows the notice of the same name, or the one that `act` returns. After a refusal it
    shows the error, and keeps what the person typed.
    """

    @routes.post(f"/{act.__name__}")
    @functools.wraps(act)
    def route(id: str) -> Response:
        try:
            notice = act(id)
        except OrchestratorError as error:
            about = request.form.get("operation", act.__name__)
            return runs.run_page(id, pages.status_of(error), problem=error, entered=request.form, about=about)
        return redirect(url_for("runs.one", id=id, done=notice or act.__name__), 303)

    return route


@_action
def resolve(id: str) -> None:
    verdict, why = request.form.get("verdict"), request.form.get("why", "").strip()
    if verdict not in ("applied", "not_applied"):
        raise InvalidInput("there is no verdict", "Say whether it happened.")
    if not why:
        raise InvalidInput("the reason is empty", "Say how you know. It is kept as evidence.")
    applied, result = verdict == "applied", request.form.get("result", "").strip()
    given = {"result": parse_json(result, "the result")} if applied and result else {}
    operation, attempt = request.form.get("operation", ""), request.form.get("attempt", type=int)
    pages.app().resolve(operation, applied=applied, why=why, attempt=attempt, **given)


@_action
def reconcile(id: str) -> None:
    operation = request.form.get("operation", "")
    if not reconciliation.has_effect(pages.app(), operation):
        hint = "Start it as `orchestrator dashboard --app MODULE`."
        raise Refused("the dashboard does not have this effect's code, so nothing was asked", hint)
    reconciliation.ask(pages.app(), operation, wait=False)


@_action
def resume(id: str) -> None:
    flags: dict[str, Any] = {flag: flag in request.form for flag in ("drop_checkpoint", "drop_unknown", "force")}
    flags["treat_as"] = request.form.get("treat_as")
    pages.app().get_run(request.form.get("run", id)).resume(**flags)


@_action
def cancel(id: str) -> None:
    built_in.cancel(pages.app(), pages.app().get_run(id), "force" in request.form)


@_action
def signal(id: str) -> str | None:
    run = pages.app().get_run(id)
    value = parse_json(request.form.get("value", "").strip() or "null", "the value")
    return None if run.signal(request.form.get("name", ""), value, key=request.form.get("key") or None) else "duplicate"
