"""Writes a revision in another tool's format."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from orchestrator.errors import InvalidInput
from orchestrator.extension import Ledger
from orchestrator.inventory import fixity, interpreters, targets
from orchestrator.inventory.manifests.entries import FileRecord
from orchestrator.inventory.manifests.formats import EXPORT_FORMATS, STREAM_WRITERS
from orchestrator.inventory.manifests.formats.bagit.writer import WHOLE_BAG, write_bagit
from orchestrator.inventory.model import KINDS, Revision, Rules, TextState
from orchestrator.inventory.output_files import explaining_errors, writing
from orchestrator.inventory.scanner.hasher import mtime_in
from orchestrator.inventory.store.differences import Finding
from orchestrator.inventory.store.entries import Entry, typed
from orchestrator.inventory.targets import Target
from orchestrator.inventory.walker import walk


def export(
    ledger: Ledger, target: Target, revision: int | None, format: str, output: Target | BinaryIO
) -> dict[bytes, str]:
    """Returns the paths that the format cannot hold, or for which a bag would be rejected, each with the reason.

    An existing file is replaced only if the export succeeds.
    """
    if format not in EXPORT_FORMATS:
        raise InvalidInput(f"there is no format {format!r}", f"Choose from: {', '.join(EXPORT_FORMATS)}.")
    inventory, sealed = ledger.query(targets.require_sealed, target, revision)
    records = _records(ledger, inventory.key, sealed.number, with_text_state=format in ("csv", "jsonl"))
    if format != "bagit":
        with writing(output, "--output") as out:
            left_out = STREAM_WRITERS[format](records, out, inventory.algorithm)
        return dict.fromkeys(left_out, f"The {format} format cannot hold this name")
    if not isinstance(output, str | os.PathLike):
        raise InvalidInput("a bag is a folder of several files", "Name that folder with --output.")
    folder = Path(os.fsdecode(targets.real_path(output)))
    with explaining_errors(output, "--output"):
        return _not_scanned(ledger, inventory.root, sealed) | write_bagit(records, folder, inventory.algorithm)


def suspects(ledger: Ledger, target: Target, revision: int | None) -> list[Finding]:
    """Returns the files for which an export of the revision lists a damaged content's hash, in path order."""
    inventory, sealed = ledger.query(targets.require_sealed, target, revision)
    return fixity.sealed_damage(ledger, inventory.key, sealed.number)


def _not_scanned(ledger: Ledger, root: bytes, sealed: Revision) -> dict[bytes, str]:
    """A bag must list every file. A revision does not record what its scan left out, so the folder is counted."""
    if ledger.home.resolve().is_relative_to(os.fsdecode(root)):
        cause = "The scan left out the ledger's home"
    elif sealed.rules != Rules() and sum(len(names) for _, _, names in os.walk(root)) != sealed.files:
        cause = "The scan's rules may have left out files"
    else:
        return {}
    return {WHOLE_BAG: f"{cause}, and a bag must list every file. Copy only the listed files to the bag's data folder."}


def _records(ledger: Ledger, key: int, number: int, with_text_state: bool) -> Iterator[FileRecord]:
    for path, rows in walk(ledger, key, number, version=interpreters.VERSION if with_text_state else None):
        for row in typed(Entry, rows):
            if row.digest is None:
                yield FileRecord(path + row.name.rstrip(b"/"), KINDS[row.kind], None, None, None, None)
            else:
                state = row.text_state or TextState.PENDING
                yield FileRecord(path + row.name, "file", row.size, row.digest, mtime_in(row.stamp), state)
