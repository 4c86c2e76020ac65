import click

from orchestrator import built_in
from orchestrator.app import reconciliation
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.run_output import operations_with_commands


@command("reconcile", example="orchestrator reconcile --app notes")
@click.argument("operation", metavar="[OP]", required=False)
def reconcile(call: Invocation, operation: str | None) -> int:
    """Ask the reconcilers now, about one operation or every open one. Exits 3 if any is still uncertain."""
    with call.stdout_to_stderr():
        answers = reconciliation.ask(built_in.include_in(call.app), operation, wait=True)
    call.print(answers.operations, operations_with_commands(answers.operations), if_empty="No operation is open.")
    if answers.unknown_effects:
        call.say(f"The reconciler of {', '.join(sorted(answers.unknown_effects))} is in your code: name it with --app.")
    return 3 if answers.unanswered else 0
