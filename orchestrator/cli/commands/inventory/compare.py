"""`inventory diff` and `inventory verify`."""

from __future__ import annotations

import json
import os
import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any

import click

from orchestrator import InvalidInput, NotFound, inventory, wording
from orchestrator.cli.commands.inventory import output
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.terminal import ignore_closed_pipe, plain
from orchestrator.ledger.states import ReportedState

_LISTS = ("added", "removed", "changed", "moved", "unreadable", "unicode_normalisation", "not_utf8")


@command("diff", example="orchestrator inventory diff ~/Pictures 3 5")
@click.argument("target")
@click.argument("old", type=int, required=False)
@click.argument("new", type=int, required=False)
def diff(call: Invocation, target: str, old: int | None, new: int | None) -> int:
    """List what differs between two revisions, by default the last two. Exits 1 if anything does."""
    inventories = inventory.Inventories(call.app)
    after = inventories.revision(target, new)
    if old is None and len(inventories.revisions(target, last=2)) < 2:
        hint = f"Make another with: orchestrator inventory scan {after.inventory}"
        raise NotFound(f"{after.inventory} has only one revision, so there is nothing to compare", hint)
    before = inventories.revision(target, after.number - 1 if old is None else old)
    if before.rules != after.rules:
        call.say("These revisions have different rules. What only one of them leaves out is added or removed.")
    counts = _print(call, inventories.differences(after.inventory, before.number, after.number), {})
    call.say(f"From revision {before.number} to {after.number}: {_summary(counts)}.")
    return int(bool(counts))


@command("verify", example="orchestrator inventory verify /mnt/copy --manifest SHA256SUMS")
@click.argument("target")
@click.option("--revision", type=int, metavar="N", help="Compare with this revision in place of the last.")
@click.option("--root", metavar="DIR", help="Read this folder, such as a copy, in place of the inventory's.")
@click.option("--manifest", metavar="FILE", help="Compare the folder TARGET with a sums file, hashdeep file or bag.")
@click.option("--fresh", is_flag=True, help="Start again, even if an earlier verification was interrupted.")
def verify(
    call: Invocation, target: str, revision: int | None, root: str | None, manifest: str | None, fresh: bool
) -> int:
    """Read every byte, and compare with a revision or a manifest. Seals no revision. Exits 1 on a difference."""
    from orchestrator.inventory.stale_verifications import cancel_stale
    from orchestrator.inventory.verification import plan

    if manifest is not None and (root is not None or revision is not None):
        raise InvalidInput("--manifest goes with neither --root nor --revision", "Give the folder as TARGET.")
    inventories = inventory.Inventories(call.app)
    folder, baseline = (root, inventories.get(target).id) if manifest is None else (target, None)
    wanted = plan(call.ledger, folder, baseline, revision, manifest)
    job, folder = call.app.include(inventory.verify).options(fresh=fresh), os.fsdecode(wanted.root)
    for id in cancel_stale(call.app, folder, baseline, any_age=fresh):
        call.say(f"Cancelled {id}, which was interrupted. Every file is read again.")
    with job.foreground(folder, inventory=baseline, revision=wanted.revision, manifest=manifest) as run:
        call.interrupt_hint = "What was read is kept. To continue, run the same command again from this folder."
        if run.state == ReportedState.BLOCKED:
            run.resume()
        result = output.wait_for_result(call, run)
    facts = {"run": run.id, "files": result.files, "bytes": result.bytes, "bytes_read": result.bytes_read}
    counts = _print(call, inventories.findings(result), {**facts, "resumed_from": result.resumed_from})
    against = f"revision {wanted.revision}" if manifest is None else plain(manifest)
    call.say(f"Compared {wording.counted(result.files, 'file')} with {against}: {_summary(counts)}.")
    return int(bool(counts))


def _summary(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[change]:,} {change}" for change in _LISTS if counts[change]) or "no differences"


def _print(call: Invocation, differences: Iterable[inventory.Difference], more: dict[str, Any]) -> Counter[str]:
    counts: Counter[str] = Counter()

    def counted() -> Iterator[inventory.Difference]:
        for difference in differences:
            counts[difference.change] += 1
            yield difference

    rest = counted()
    with ignore_closed_pipe():
        if call.json:
            _print_json(rest, more)
        else:
            output.print_lines(map(_line, rest))
    deque(rest, 0)  # if the pipe was closed early, count the rest
    return counts


def _line(difference: inventory.Difference) -> str:
    origin = "" if difference.previous is None else f"{plain(difference.previous)} -> "
    remark = "  (the names differ only in Unicode normalisation)" if difference.renormalised else ""
    return f"{difference.change:<10}  {origin}{plain(difference.path)}{remark}"


def _print_json(differences: Iterable[inventory.Difference], more: dict[str, Any]) -> None:
    """Prints one list for each kind of change. They are collected in temporary files, because they may be huge."""
    import shutil
    from tempfile import SpooledTemporaryFile

    with ExitStack() as stack:
        lists = {name: stack.enter_context(SpooledTemporaryFile(1 << 20, "w+")) for name in _LISTS}
        begun: set[str] = set()

        def append(name: str, item: object) -> None:
            lists[name].write((", " if name in begun else "") + json.dumps(item))
            begun.add(name)

        def named(path: str) -> str:
            fields = output.fields(path)
            if "path_base64" in fields:
                append("not_utf8", fields)
            return fields["path"]

        for difference in differences:
            path = named(difference.path)
            pair = difference.previous and {"from": named(difference.previous), "to": path}
            append(difference.change, pair if difference.change == "moved" else path)
            if difference.renormalised:
                append("unicode_normalisation", pair)
        separator = "{"
        for name, items in lists.items():
            sys.stdout.write(f'{separator}"{name}": [')
            items.seek(0)
            shutil.copyfileobj(items, sys.stdout)
            separator = "], "
    output.print_lines(["]" + "".join(f', "{name}": {json.dumps(value)}' for name, value in more.items()) + "}"])
