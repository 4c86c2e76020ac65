"""`inventory damage`, `accept` and `history`. None of them touches the inventory's folder."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import click

from orchestrator import inventory
from orchestrator.cli.commands.inventory import output
from orchestrator.cli.commands.inventory.options import inside
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.terminal import plain, table, timestamp
from orchestrator.queries.records import document
from orchestrator.wording import counted


def damage_document(one: inventory.Damage) -> dict[str, Any]:
    return {**document(one), **output.fields(one.path)}


def _lines(found: Iterable[inventory.Damage]) -> Iterator[str]:
    for one in found:
        remark = f"  (suspect: its last good hash is {one.expected})" if one.suspect else ""
        yield f"{timestamp(one.noticed_at)}  {one.change:<10}  {plain(one.path)}{remark}"


@command("damage", example="orchestrator inventory damage /mnt/archive")
@click.argument("target")
def damage(call: Invocation, target: str) -> int:
    """List the suspects, and whatever else has been found and is not yet put right. Exits 1 if there is any."""
    found = inventory.Inventories(call.app).damage(target)
    if (first := next(found, None)) is None:
        call.print([], if_empty="Nothing has been found that is not put right.")
        return 0
    found = chain([first], found)
    output.print_list(call, map(damage_document, found), _lines(found))
    return 1


@command("accept", example="orchestrator inventory accept /mnt/archive masters/0042.tif")
@click.argument("target")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--all", is_flag=True, help="Accept everything that `inventory damage` lists, unless it is unreadable.")
def accept(call: Invocation, target: str, paths: tuple[str, ...], all: bool) -> None:
    """Say that the changes found at these files, or in these folders, were meant. They become the last good hashes."""
    inventories = inventory.Inventories(call.app)
    owner = inventories.get(target)
    accepted = inventories.accept(owner.id, *(inside(owner.root, path) for path in paths), all=all)
    lines = (f"accepted  {one.change:<10}  {plain(one.path)}" for one in accepted)
    call.print({"inventory": owner.id, "accepted": list(map(damage_document, accepted))}, lines)
    left = sum(1 for _ in inventories.damage(owner.id))
    others = f" See the {left:,} that remain with: orchestrator inventory damage {owner.id}" if left else ""
    call.say(f"Accepted {counted(len(accepted), 'change')}.{others}")


@command("history", example="orchestrator inventory history /mnt/archive masters/0042.tif")
@click.argument("target")
@click.argument("path")
def history(call: Invocation, target: str, path: str) -> None:
    """List one file's hashes and verifications, oldest first."""
    inventories = inventory.Inventories(call.app)
    owner = inventories.get(target)
    events = inventories.history(owner.id, inside(owner.root, path))
    rows = (
        (timestamp(e.at), e.event, e.revision or "-", "-" if e.size is None else e.size, e.hash or "-") for e in events
    )
    call.print(events, table(("WHEN", "EVENT", "REVISION", "SIZE", "HASH"), rows))
