from orchestrator import LedgerError, built_in
from orchestrator.app.internals import binding_of
from orchestrator.app.replay_check import obstacles
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.terminal import plain
from orchestrator.maintenance import invariants


@command("check", example="orchestrator check --app notes")
def check(call: Invocation) -> int:
    """Verify the ledger and its invariants. Exits 1 if something is wrong.

    With --app, also replay the unfinished runs against that code, without running a step. Exits 3 if any would block.
    """
    app = built_in.include_in(call.app)
    try:
        problems = invariants.problems(call.ledger, built_in.hooks())
    except LedgerError as error:
        if error.code != "damaged_ledger":
            raise
        problems = [str(error)]
    with call.stdout_to_stderr():
        stuck = list(obstacles(binding_of(app))) if call.app_name and not problems else []
    lines = [*problems, *(f"{each.run}  {each.name}  {each.reason}: {each.detail}" for each in stuck)]
    if not problems:
        fits = " Every unfinished run fits this code." if call.app_name and not stuck else ""
        lines.append(f"The ledger is sound.{fits}")
    would_block = [each._asdict() for each in stuck]
    call.print({"ok": not problems and not stuck, "problems": problems, "would_block": would_block}, map(plain, lines))
    return 1 if problems else 3 if stuck else 0
