import click

from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.run_output import short_json
from orchestrator.cli.terminal import coloured, plain, timestamp
from orchestrator.ledger import runs
from orchestrator.queries.event_reader import EventReader
from orchestrator.values import readable


@command("events", example="orchestrator events run_3f9a --follow")
@click.argument("run")
@click.option("--follow", "-f", is_flag=True, help="Keep printing until the run ends.")
@click.option("--after", type=click.IntRange(0), default=0, metavar="N", help="Leave out the events up to number N.")
def events(call: Invocation, run: str, follow: bool, after: int) -> None:
    """Print what a run has published, and the changes of its state."""
    reader = EventReader(call.ledger, call.ledger.query(runs.find, run).n, after, follow, readable)
    call.interrupt_hint = "The run continues."
    if call.json:
        call.print(list(reader))
        return
    for event in reader:
        is_state = event.kind == "state"
        text = coloured(event.name) if is_state else f"{plain(event.name)} = {short_json(event.value, 100_000)}"
        print(f"{event.number:>4}  {timestamp(event.at)}  {event.kind:<9}  {text}", flush=True)
