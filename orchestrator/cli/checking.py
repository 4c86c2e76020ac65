"""`check`."""

from __future__ import annotations

from collections.abc import Iterator

from orchestrator import built_in
from orchestrator.app.replay_check import obstacles
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.terminal import plain
from orchestrator.controls import binding_of, with_built_in_jobs
from orchestrator.errors import LedgerError
from orchestrator.maintenance import invariants


@command("check", example="orchestrator check --app notes")
def check(call: Invocation) -> int:
    """Verify the ledger and its invariants; exit 1 if something is wrong.

    With --app, also replay unfinished runs against that code, running nothing; exit 3 if any would not go on.
    """
    app = with_built_in_jobs(call.app)
    try:
        problems = invariants.problems(call.ledger, built_in.hooks())
    except LedgerError as error:
        if error.code != "damaged_ledger":
            raise
        problems = [str(error)]
    with call.stdout_to_stderr():
        stuck = list(obstacles(binding_of(app))) if call.app_name and not problems else []

    def lines() -> Iterator[str]:
        yield from map(plain, problems)
        yield from (plain(f"{each.run}  {each.name}  {each.reason}: {each.detail}") for each in stuck)
        if not problems:
            yield "The ledger is sound." + (
                " Every unfinished run fits this code." if call.app_name and not stuck else ""
            )

    would_block = [each._asdict() for each in stuck]
    call.print({"ok": not problems and not stuck, "problems": problems, "would_block": would_block}, lines)
    return 1 if problems else 3 if stuck else 0
