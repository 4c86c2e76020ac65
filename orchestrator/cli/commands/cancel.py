import functools

import click

from orchestrator import built_in
from orchestrator.cli import bulk
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.run_output import print_changed_run
from orchestrator.ledger import cancellation


@command("cancel", example="orchestrator cancel run_3f9a")
@bulk.run_or_selection
@click.option("--force", is_flag=True, help="End it now, without its clean-up. Its open operations stay open.")
def cancel(call: Invocation, target: str | bulk.Request, force: bool) -> int:
    """Ask a run to stop. Effects that have started get their outcomes first, then its `finally` blocks run."""
    if isinstance(target, bulk.Request):
        finish = functools.partial(built_in.finish_cancelling, call.app)
        return bulk.apply(call, target, "cancelled", functools.partial(cancellation.cancel, force=force), finish)
    found = call.app.get_run(target)
    built_in.cancel(call.app, found, force)
    print_changed_run(call, found)
    return 0
