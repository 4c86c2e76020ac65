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
from orchestrator.inventory.scanner.hasher import mtime_in, reason
from orchestrator.inventory.store.entries import KINDS
from orchestrator.inventory.targets import Target
from orchestrator.inventory.walker import stretches


def export(ledger: Ledger, target: Target, revision: int | None, format: str, output: Target | BinaryIO) -> list[bytes]:
    """Returns the paths that the format cannot hold. A file is replaced only by a whole export."""
    if format != "bagit" and format not in STREAM_WRITERS:
        raise InvalidInput(f"there is no format {format!r}", f"Choose from: bagit, {', '.join(STREAM_WRITERS)}.")
    with ledger.read() as tx:
        inventory = targets.require(tx, target)
        number = targets.require_revision(tx, inventory, revision).number
    records = _records(ledger, inventory.key, number, VERSION if format in ("csv", "jsonl") else None)
    if not isinstance(output, str | os.PathLike):
        if format == "bagit":
            raise InvalidInput("a bag is a folder of several files", "Name that folder with --output.")
        return STREAM_WRITERS[format](records, output, inventory.algorithm)
    path = Path(os.fsdecode(targets.real_path(output)))
    try:
        if format == "bagit":
            return write_bagit(records, path, inventory.algorithm)
        # A device or a pipe is written to, and never replaced.
        in_place = os.path.exists(output) and not path.is_file()
        draft = Path(output) if in_place else path.with_name(f".orchestrator-{os.getpid()}.partial")
        try:
            with draft.open("wb") as out:
                left_out = STREAM_WRITERS[format](records, out, inventory.algorithm)
                if not in_place:
                    out.flush()
                    system.flush(out.fileno())
                    draft.replace(path)
                    system.sync_name(path)
            return left_out
        finally:
            if not in_place:
                draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InvalidInput(f"cannot write {output}: {reason(error)}", "Give --output another path.") from None


def _records(ledger: Ledger, key: int, number: int, version: int | None) -> Iterator[FileRecord]:
    for path, rows in stretches(ledger, key, number, version=version):
        for name, kind, size, digest, stamp, _, _, state in rows:
            if digest is None:
                yield FileRecord(path + name.rstrip(b"/"), KINDS[kind], None, None, None, None)
            else:
                yield FileRecord(path + name, "file", size, digest, mtime_in(stamp), state or "pending")
