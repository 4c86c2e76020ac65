import importlib.util

import click

from orchestrator import built_in
from orchestrator.cli.invocation import Interrupted, Invocation, command
from orchestrator.errors import MissingExtra

_DEFAULT_PORT = 8765
_PORT_HELP = f"0 picks a free one. [default: {_DEFAULT_PORT}, or a free one if that is busy]"


@command("dashboard", example="orchestrator dashboard --app notes")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help=_PORT_HELP)
def dashboard(call: Invocation, port: int | None) -> int:
    """Print a loopback URL with its access token, then serve a page that shows what needs a person.

    With --app, the page can also ask your reconcilers.
    """
    if importlib.util.find_spec("flask") is None:
        raise MissingExtra("the dashboard", "web")
    from orchestrator.web import Dashboard

    app = built_in.include_in(call.app)
    location = call.ledger.location
    with Dashboard(app, _DEFAULT_PORT if port is None else port, or_any=port is None) as server:
        try:
            call.print({"url": server.url}, [server.url])
            call.say(f"Serving the ledger {location}. Anyone who has that URL can act on it. Ctrl-C stops this.")
            with call.stdout_to_stderr():
                server.serve()
        except KeyboardInterrupt:
            # `main` would report this as an error, which with --json would put a second document on stdout.
            call.say("Stopped. No run was affected. To serve again: orchestrator dashboard")
    return Interrupted.exit_code
