import click

from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.run_output import print_changed_run
from orchestrator.values import parse_json


@command(
    "signal",
    example="""orchestrator signal run_3f9a approval '{"ok": true}'""",
    context_settings={"ignore_unknown_options": True},  # so that -1 is read as a value
)
@click.argument("run")
@click.argument("name")
@click.argument("value", metavar="[JSON]", default="null")
@click.option("--key", metavar="K", help="A signal with this key is delivered once, however often it is sent.")
def signal(call: Invocation, run: str, name: str, value: str, key: str | None) -> None:
    """Send a signal to a run. It is kept until the workflow waits for it."""
    found = call.app.get_run(run)
    stored = found.signal(name, parse_json(value, "the value"), key=key)
    if not stored:
        call.say(f"This is a duplicate, and was not stored: the run already has a signal with the key {key}.")
    print_changed_run(call, found, duplicate=not stored)
