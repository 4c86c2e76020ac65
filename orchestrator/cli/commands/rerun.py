import click

from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.run_output import print_changed_run


@command("rerun", example="orchestrator rerun run_3f9a --from summarise")
@click.argument("run")
@click.option("--from", "step", required=True, metavar="STEP", help="A call's name, label or position.")
@click.option("--repeat-effects", is_flag=True, help="Also do the later effects, children and started runs again.")
def rerun(call: Invocation, run: str, step: str, repeat_effects: bool) -> None:
    """Start a new run from a step of an ended one. Earlier calls keep their outcomes, and so do confirmed effects."""
    print_changed_run(call, call.app.get_run(run).rerun(step, repeat_effects))
