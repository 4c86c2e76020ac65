"""`inventory find` and `duplicates`, which look across inventories. Neither touches their folders."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import attrgetter

import click

from orchestrator import inventory, wording
from orchestrator.cli.commands.inventory import output
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.terminal import plain


def _roots(call: Invocation) -> dict[str, str]:
    return {one.id: one.root for one in inventory.Inventories(call.app).all()}


@command("find", example="orchestrator inventory find 'IMG_04*.jpg'")
@click.argument("pattern", metavar="NAME|HASH")
def find(call: Invocation, pattern: str) -> None:
    """Find files by name, glob or hash, in the last revision of every inventory."""
    found, roots = inventory.Inventories(call.app).find(pattern), _roots(call)
    documents = ({"inventory": f.inventory, **output.fields(f.path), "size": f.size, "hash": f.hash} for f in found)
    lines = (f"{f.size:>13}  {f.hash[:12]}  {plain(os.path.join(roots[f.inventory], f.path))}" for f in found)
    if not output.print_list(call, documents, lines) and not call.json:
        call.say("No file has that name or hash. To match a part of a name, write it between stars, in quotes.")


@command("duplicates", example="orchestrator inventory duplicates ~/Pictures /mnt/old-laptop")
@click.argument("targets", nargs=-1, metavar="[TARGET]...")
def duplicates(call: Invocation, targets: tuple[str, ...]) -> None:
    """List the contents that these inventories, or all, hold more than once, with the most wasted room first."""
    from orchestrator.inventory import lookup

    # One content may have millions of copies, so not even one group is held in memory.
    copies = lookup.duplicates(call.ledger, targets)
    if not output.print_lines(_json(copies) if call.json else _lines(copies, _roots(call))):
        call.say("There are no duplicates.")


def _groups(copies: Iterable[inventory.Copy]) -> Iterator[tuple[tuple[str, int], Iterator[inventory.Copy]]]:
    return groupby(copies, attrgetter("hash", "size"))


def _lines(copies: Iterable[inventory.Copy], roots: dict[str, str]) -> Iterator[str]:
    for (hash, size), files in _groups(copies):
        yield f"{hash[:12]}  {wording.size(size)} each"
        yield from (f"    {plain(os.path.join(roots[file.inventory], file.path))}" for file in files)


def _json(copies: Iterable[inventory.Copy]) -> Iterator[str]:
    yield "["
    for index, ((hash, size), files) in enumerate(_groups(copies)):
        yield f'{"," if index else ""}{{"hash": "{hash}", "size": {size}, "files": ['
        for place, file in enumerate(files):
            yield ("," if place else "") + json.dumps({"inventory": file.inventory, **output.fields(file.path)})
        yield "]}"
    yield "]"
