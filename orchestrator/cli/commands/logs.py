import click

from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.progress import wait_for_run
from orchestrator.cli.terminal import plain, timestamp
from orchestrator.queries.records import document, moment
from orchestrator.queries.run_details import LogReader


@command("logs", example="orchestrator logs run_3f9a --follow")
@click.argument("run")
@click.option("--follow", "-f", is_flag=True, help="Keep printing until the run ends or needs a person.")
def logs(call: Invocation, run: str, follow: bool) -> None:
    """Print what the steps of a run and of its children logged, and the output of `exec`."""
    found = call.app.get_run(run)
    reader = LogReader(call.ledger, found.id)

    def print_new_lines() -> None:
        for line in () if call.json else reader.new_lines():
            label = "" if line.label is None else f" [{line.label}]"
            text = f"{timestamp(moment(line.at))} {line.step}#{line.attempt}{label} {line.level} {line.message}"
            print(plain(text, lines=True))
        print(end="", flush=True)

    call.interrupt_hint = "The run continues."
    if follow:
        wait_for_run(call, found, on_poll=print_new_lines)
    print_new_lines()
    if call.json:
        lines = ({**line._asdict(), "at": document(moment(line.at))} for line in reader.new_lines())
        call.print([{key: value for key, value in line.items() if key != "id"} for line in lines])
