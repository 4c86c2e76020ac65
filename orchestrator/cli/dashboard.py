"""`dashboard`."""

from __future__ import annotations

import importlib.util

import click

from orchestrator.cli.invocation import Invocation, command
from orchestrator.controls import with_built_in_jobs
from orchestrator.errors import MissingExtra

_USUAL_PORT = 8765


@command("dashboard", example="orchestrator dashboard --app notes")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    help=f"0 picks a free one. [default: {_USUAL_PORT}, or a free one if that is busy]",
)
def dashboard(call: Invocation, port: int | None) -> int:
    """Print a loopback URL with its access token, then serve a page that shows what needs a person.

    With --app, the page can also ask your reconcilers.
    """
    if importlib.util.find_spec("flask") is None:
        raise MissingExtra("the dashboard", "web")
    from orchestrator.web import Dashboard

    app = with_built_in_jobs(call.app)
    location = call.ledger.location
    with Dashboard(app, _USUAL_PORT if port is None else port, or_any=port is None) as served:
        try:
            call.print({"url": served.url}, lambda: [served.url])
            call.say(f"Serving the ledger {location}. Whoever has that URL can act on it. Ctrl-C stops this.")
            with call.stdout_to_stderr():
                served.serve()
        except KeyboardInterrupt:
            # Reported here, since with --json stdout has had its one document.
            call.say("Stopped. No run was affected. To serve again: orchestrator dashboard")
    return 130
