from __future__ import annotations

import click

from orchestrator import InvalidInput, NotFound, inventory
from orchestrator.cli.commands.inventory.differences import print_differences, summary
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.terminal import plain
from orchestrator.wording import counted


@command("diff", example="orchestrator inventory diff ~/Pictures 3 5")
@click.argument("target")
@click.argument("old", type=int, required=False)
@click.argument("new", type=int, required=False)
@click.option("--against", metavar="OTHER", help="Compare with the last revision of this inventory, such as a copy's.")
def diff(call: Invocation, target: str, old: int | None, new: int | None, against: str | None) -> int:
    """List what differs between two revisions, by default the last two. Exits 1 if anything does."""
    inventories = inventory.Inventories(call.app)
    after = inventories.revision(target, new)
    if against is not None:
        if old is not None:
            raise InvalidInput("--against compares last revisions", "Leave out the numbers.")
        before, differences = inventories.revision(against), inventories.compare(target, against)
        span = f"From {plain(against)} to {plain(target)}"
    else:
        if old is None and len(inventories.revisions(target, last=2)) < 2:
            hint = f"Make another with: orchestrator inventory scan {after.inventory}"
            raise NotFound(f"{after.inventory} has only one revision, so there is nothing to compare", hint)
        before = inventories.revision(target, after.number - 1 if old is None else old)
        differences = inventories.differences(after.inventory, before.number, after.number)
        span = f"From revision {before.number} to {after.number}"
    if before.rules != after.rules:
        call.say("These revisions have different rules. What only one of them leaves out is added or removed.")
    counts = print_differences(call, differences, {})
    call.say(f"{span}: {summary(counts)}.")
    # The differences mark only the suspects of TARGET. A damaged original must not make its copy look wrong.
    if against is not None and (suspects := sum(one.suspect for one in inventories.damage(before.inventory))):
        call.say(
            f"{plain(against)} itself has {counted(suspects, 'suspect')}. Before you copy from it, see:"
            f" orchestrator inventory damage {before.inventory}"
        )
    return int(bool(counts))
