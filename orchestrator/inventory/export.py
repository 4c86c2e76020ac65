"""Writes a revision in another tool's format."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from orchestrator import system
from orchestrator.errors import InvalidInput
from orchestrator.extension import Ledger
from orchestrator.inventory import targets
from orchestrator.inventory.interpreters import VERSION
from orchestrator.inventory.manifests import STREAM_WRITERS, FileRecord
from orchestrator.inventory.manifests.formats.bagit import write_bagit
from orchestrator.inventory.model import KINDS, TextState
from orchestrator.inventory.scanner.hasher import mtime_in, reason
from orchestrator.inventory.store.entries import Entry, typed
from orchestrator.inventory.targets import Target
from orchestrator.inventory.walker import walk


def export(ledger: Ledger, target: Target, revision: int | None, format: str, output: Target | BinaryIO) -> list[bytes]:
    """Returns the paths that the format cannot hold. An existing file is replaced only if the export succeeds."""
    if format != "bagit" and format not in STREAM_WRITERS:
        raise InvalidInput(f"there is no format {format!r}", f"Choose from: bagit, {', '.join(STREAM_WRITERS)}.")
    inventory, sealed = ledger.query(lambda tx: targets.require_sealed(tx, target, revision))
    records = _records(ledger, inventory.key, sealed.number, VERSION if format in ("csv", "jsonl") else None)
    if not isinstance(output, str | os.PathLike):
        if format == "bagit":
            raise InvalidInput("a bag is a folder of several files", "Name that folder with --output.")
        return STREAM_WRITERS[format](records, output, inventory.algorithm)
    path = Path(os.fsdecode(targets.real_path(output)))
    try:
        if format == "bagit":
            return write_bagit(records, path, inventory.algorithm)
        # A device or a pipe is written to, and never replaced.
        if os.path.exists(output) and not path.is_file():
            with Path(output).open("wb") as out:
                return STREAM_WRITERS[format](records, out, inventory.algorithm)
        draft = path.with_name(f".orchestrator-{os.getpid()}.partial")
        try:
            with draft.open("wb") as out:
                left_out = STREAM_WRITERS[format](records, out, inventory.algorithm)
                out.flush()
                system.flush(out.fileno())
            draft.replace(path)
            system.sync_name(path)
            return left_out
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InvalidInput(f"cannot write {output}: {reason(error)}", "Give --output another path.") from None


def _records(ledger: Ledger, key: int, number: int, version: int | None) -> Iterator[FileRecord]:
    for path, rows in walk(ledger, key, number, version=version):
        for row in typed(Entry, rows):
            if row.digest is None:
                yield FileRecord(path + row.name.rstrip(b"/"), KINDS[row.kind], None, None, None, None)
            else:
                state = row.text_state or TextState.PENDING
                yield FileRecord(path + row.name, "file", row.size, row.digest, mtime_in(row.stamp), state)
