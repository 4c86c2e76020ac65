"""The commands that read an inventory without touching its folder, and `forget`."""

from __future__ import annotations

import dataclasses
import os
import sys
from typing import TYPE_CHECKING, Any

import click

from orchestrator import wording
from orchestrator.cli.inventory import output
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.terminal import plain, table
from orchestrator.errors import InvalidInput
from orchestrator.inventory.names import path_fields

if TYPE_CHECKING:
    from orchestrator.inventory import File, Inventories, Inventory

_revision = click.option("--revision", type=int, metavar="N", help="This revision, not the last.")


def _inventories(call: Invocation) -> Inventories:
    from orchestrator.inventory import Inventories

    return Inventories(call.app)


@command("list", example="orchestrator inventory list")
def list_(call: Invocation) -> int:
    """List the inventories, and how the last scan of each stands."""
    found = _inventories(call).all()
    if call.json:
        output.print_json_list(map(_inventory_document, found))
    elif found:
        rows = [
            [i.id, plain(i.name or "-"), str(i.revision or "-"), i.state + " (held)" * i.held, plain(i.root)]
            for i in found
        ]
        output.print_lines(table(["INVENTORY", "NAME", "REVISION", "STATE", "ROOT"], rows))
    else:
        call.say("There are no inventories. Make one with: orchestrator inventory scan FOLDER")
    return 0


def _inventory_document(inventory: Inventory) -> dict[str, Any]:
    return {
        "inventory": inventory.id,
        "name": inventory.name,
        **{key.replace("path", "root"): value for key, value in path_fields(os.fsencode(inventory.root)).items()},
        "hash": inventory.algorithm,
        "rules": inventory.rules.declared(),
        "revision": inventory.revision,
        "run": inventory.run,
        "state": inventory.state,
        "held": inventory.held,
        "checkpoint": inventory.checkpoint,
    }


@command("checkpoints", example="orchestrator inventory checkpoints ~/Pictures")
@click.argument("target")
def checkpoints(call: Invocation, target: str) -> int:
    """List the checkpoints of an inventory's scans, oldest first."""
    found = _inventories(call).checkpoints(target)
    if call.json:
        output.print_json_list({**vars(one), "created_at": one.created_at.isoformat()} for one in found)
    else:
        rows = [
            [c.id, str(c.revision), str(c.sequence), str(c.generation), f"{c.files:,}", wording.size(c.bytes)]
            for c in found
        ]
        output.print_lines(table(["CHECKPOINT", "REVISION", "SEQUENCE", "GENERATION", "FILES", "BYTES"], rows))
    return 0


@command("files", example="orchestrator inventory files ~/Pictures --revision 2")
@click.argument("target")
@_revision
def files(call: Invocation, target: str, revision: int | None) -> int:
    """List a revision's entries: kind, size, hash, interpretation and path."""
    found = _inventories(call).files(target, revision)
    if call.json:
        output.print_json_list(map(_file_document, found))
    else:
        output.print_lines(map(_file_line, found))
    return 0


def _file_document(file: File) -> dict[str, Any]:
    return {
        **output.fields(file.path),
        "kind": file.kind,
        "size": file.size,
        "hash": file.hash,
        "interpretation": file.interpretation,
        "error": file.error,
    }


def _file_line(file: File) -> str:
    size, path = "-" if file.size is None else file.size, plain(file.path)
    line = f"{file.kind:<9} {size:>13}  {(file.hash or '-')[:12]:<12}  {file.interpretation or '-':<11}  {path}"
    return f"{line}  (unreadable: {file.error})" if file.error else line


@command("export", example="orchestrator inventory export ~/Pictures --output SHA256SUMS")
@click.argument("target")
@_revision
@click.option("--format", "form", type=click.Choice(["sums", "hashdeep", "bagit", "csv", "jsonl"]), default="sums")
@click.option("--output", "path", metavar="PATH", help="A file in place of stdout; for bagit, a folder.")
def export(call: Invocation, target: str, revision: int | None, form: str, path: str | None) -> int:
    """Write a revision for another tool; by default as sha256sum would. Exits 1 if it must leave files out."""
    import io

    inventories, path = _inventories(call), None if path == "-" else path
    sealed = inventories.revision(target, revision)
    if path is None and form == "bagit":
        raise InvalidInput("a bag is a folder of several files", "Name that folder with --output.")
    # With --json, stdout is one document, so an export that has no file of its own goes inside it. A terminal gets
    # names that cannot do anything to it.
    held = io.BytesIO() if path is None and (call.json or sys.stdout.isatty()) else None
    left_out = inventories.export(
        sealed.inventory, path if path is not None else held or sys.stdout.buffer, format=form, revision=sealed.number
    )
    errors = inventories.errors(sealed.inventory, sealed.number)
    errors |= dict.fromkeys(left_out, f"The {form} format cannot hold this name")
    if call.json:
        document = {"inventory": sealed.inventory, "revision": sealed.number, "format": form, "output": path}
        content = path_fields(held.getvalue()) if held else {}
        inside = {key.replace("path", "content"): value for key, value in content.items()}
        problems = [{**output.fields(name), "error": error} for name, error in errors.items()]
        call.print({**document, **inside, "errors": problems}, list)
    elif held:
        held.seek(0)
        output.print_lines(plain(os.fsdecode(line.rstrip(b"\r\n"))) for line in held)
    sys.stdout.flush()
    for name, error in errors.items():
        call.say(f"No hash for {plain(name)}: {error}")
    return int(bool(errors))


@command("search", example="orchestrator inventory search ~/Documents lease 2024")
@click.argument("target")
@click.argument("words", nargs=-1, required=True)
@_revision
@click.option("--limit", type=click.IntRange(1), metavar="N", help="Only the best N files.")
def search(call: Invocation, target: str, words: tuple[str, ...], revision: int | None, limit: int | None) -> int:
    """Find the interpreted files that have all the words, best first. Words are literal."""
    inventories = _inventories(call)
    result = inventories.search(target, " ".join(words), revision=revision, limit=limit)
    if call.json:
        output.print_json_list({**dataclasses.asdict(hit), **output.fields(hit.path)} for hit in result.hits)
    else:
        output.print_lines(f"{plain(hit.path)}\n    {plain(hit.excerpt)}" for hit in result.hits)
        if not result.hits:
            call.say("No interpreted file has all those words.")
    if result.pending:
        call.say(
            f"{wording.counted(result.pending, 'file')} not interpreted yet, and so not searched."
            f" Run: orchestrator inventory scan {inventories.get(target).id} --interpret text"
        )
    return 0


@command("forget", example="orchestrator inventory forget ~/Pictures --keep 3")
@click.argument("target")
@click.option("--keep", type=int, metavar="N", help="Keep the inventory, with its last N revisions.")
def forget(call: Invocation, target: str, keep: int | None) -> int:
    """Drop an inventory, or all but its last revisions. The folder is not touched."""
    inventories = _inventories(call)
    inventory = inventories.get(target)
    dropped = inventories.forget(inventory.id, keep=keep)
    revisions = wording.counted(len(dropped), "revision")
    if call.json:
        call.print({"inventory": inventory.id, "forgotten": keep is None, "revisions": dropped}, list)
    else:
        output.print_lines(
            [f"Forgot {revisions} of {inventory.id}." if keep else f"Forgot {inventory.id} ({revisions})."]
        )
    return 0
