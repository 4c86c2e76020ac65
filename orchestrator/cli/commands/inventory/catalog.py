"""`inventory list`, `revisions`, `checkpoints`, `files`, `search` and `forget`. None touches the inventory's folder."""

from __future__ import annotations

import os
from typing import Any

import click

from orchestrator import inventory
from orchestrator.cli.commands.inventory import output
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.terminal import plain, table, timestamp
from orchestrator.queries.records import document
from orchestrator.wording import counted, size

revision_option = click.option("--revision", type=int, metavar="N", help="Use this revision in place of the last.")


@command("list", example="orchestrator inventory list")
def list_(call: Invocation) -> None:
    """List the inventories, with the state of the last scan of each."""
    found = inventory.Inventories(call.app).all()
    rows = ((i.id, i.name or "-", i.revision or "-", i.state + " (held)" * i.held, i.root) for i in found)
    lines = table(("INVENTORY", "NAME", "REVISION", "STATE", "ROOT"), rows)
    output.print_list(call, map(_inventory_document, found), lines)
    if not found and not call.json:
        call.say("There are no inventories. Make one with: orchestrator inventory scan FOLDER")


def _inventory_document(found: inventory.Inventory) -> dict[str, Any]:
    return {
        "inventory": found.id,
        "name": found.name,
        **output.bytes_fields("root", os.fsencode(found.root)),
        "hash": found.algorithm,
        "rules": found.rules.declared(),
        **{name: getattr(found, name) for name in ("revision", "run", "state", "held", "checkpoint")},
    }


@command("revisions", example="orchestrator inventory revisions ~/Pictures")
@click.argument("target")
def revisions(call: Invocation, target: str) -> None:
    """List an inventory's revisions, oldest first."""
    found = inventory.Inventories(call.app).revisions(target)
    rows = (
        (
            r.number,
            timestamp(r.sealed_at),
            f"{r.files:,}",
            size(r.bytes),
            r.digest[:12],
            output.counts(r.changes) or "none",
        )
        for r in found
    )
    header = ("REVISION", "SEALED", "FILES", "BYTES", "DIGEST", "CHANGES")
    output.print_list(call, map(_revision_document, found), table(header, rows, keep_header=True))


def _revision_document(revision: inventory.Revision) -> dict[str, Any]:
    folders = [{**document(one), **output.bytes_fields("name", os.fsencode(one.name))} for one in revision.folders]
    return {"revision": revision.number, **document(revision), "rules": revision.rules.declared(), "folders": folders}


@command("checkpoints", example="orchestrator inventory checkpoints ~/Pictures")
@click.argument("target")
def checkpoints(call: Invocation, target: str) -> None:
    """List the checkpoints of an inventory's scans, oldest first."""
    found = inventory.Inventories(call.app).checkpoints(target)
    rows = ((c.id, c.revision, c.sequence, c.generation, f"{c.files:,}", size(c.bytes)) for c in found)
    header = ("CHECKPOINT", "REVISION", "SEQUENCE", "GENERATION", "FILES", "BYTES")
    output.print_list(call, map(document, found), table(header, rows, keep_header=True))


@command("files", example="orchestrator inventory files ~/Pictures --revision 2")
@click.argument("target")
@revision_option
def files(call: Invocation, target: str, revision: int | None) -> None:
    """List a revision's entries: kind, size, hash, interpretation and path."""
    found = inventory.Inventories(call.app).files(target, revision)
    output.print_list(call, map(_file_document, found), map(_file_line, found))


def _file_document(file: inventory.File) -> dict[str, Any]:
    facts = {"kind": file.kind, "size": file.size, "hash": file.hash, "interpretation": file.interpretation}
    return {**output.fields(file.path), **facts, "error": file.error}


def _file_line(file: inventory.File) -> str:
    length, path = "-" if file.size is None else file.size, plain(file.path)
    line = f"{file.kind:<9} {length:>13}  {(file.hash or '-')[:12]:<12}  {file.interpretation or '-':<11}  {path}"
    return f"{line}  (unreadable: {file.error})" if file.error else line


@command("search", example="orchestrator inventory search ~/Documents lease 2024")
@click.argument("target")
@click.argument("words", nargs=-1, required=True)
@revision_option
@click.option("--limit", type=click.IntRange(1), metavar="N", help="List only the best N files.")
def search(call: Invocation, target: str, words: tuple[str, ...], revision: int | None, limit: int | None) -> None:
    """Find the interpreted files that have all the words, best match first. No word has a special meaning."""
    inventories = inventory.Inventories(call.app)
    result = inventories.search(target, " ".join(words), revision=revision, limit=limit)
    documents = (document(hit) | output.fields(hit.path) for hit in result.hits)
    output.print_list(call, documents, (f"{plain(hit.path)}\n    {plain(hit.excerpt)}" for hit in result.hits))
    if not result.hits and not call.json:
        call.say("No interpreted file has all those words.")
    if result.pending:
        call.say(
            f"{counted(result.pending, 'file')} not interpreted yet, and so not searched."
            f" Run: orchestrator inventory scan {inventories.get(target).id} --interpret text"
        )


@command("forget", example="orchestrator inventory forget ~/Pictures --keep 3")
@click.argument("target")
@click.option("--keep", type=int, metavar="N", help="Keep the inventory, with its last N revisions.")
def forget(call: Invocation, target: str, keep: int | None) -> None:
    """Drop an inventory, or all but its last revisions. The folder is not touched."""
    inventories = inventory.Inventories(call.app)
    id = inventories.get(target).id
    dropped = inventories.forget(id, keep=keep)
    revisions = counted(len(dropped), "revision")
    line = f"Forgot {revisions} of {id}." if keep else f"Forgot {id} ({revisions})."
    call.print({"inventory": id, "forgotten": keep is None, "revisions": dropped}, [line])
