"""Writes CSV and JSON Lines, which list entries of every kind."""

from __future__ import annotations

import codecs
import json
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import BinaryIO

from orchestrator.inventory.manifests.entries import FileRecord
from orchestrator.inventory.names import path_fields
from orchestrator.inventory.spreadsheet_cells import path_cells

_EPOCH = datetime(1970, 1, 1)


def write_jsonl(records: Iterable[FileRecord], out: BinaryIO, algorithm: str) -> list[bytes]:
    for record in records:
        document = {
            **path_fields(record.path),
            "kind": record.kind,
            "size": record.size,
            "hash": record.digest.hex() if record.digest else None,
            "algorithm": algorithm if record.digest else None,
            "mtime_ns": record.mtime_ns,
            "interpretation": record.interpretation,
        }
        out.write(json.dumps(document).encode() + b"\n")
    return []


def write_csv(records: Iterable[FileRecord], out: BinaryIO, algorithm: str) -> list[bytes]:
    """If the `path` column cannot hold the exact name, `path_base64` holds it."""
    # Without the byte-order mark, Excel reads UTF-8 as the system's legacy code page.
    out.write(codecs.BOM_UTF8 + b"path,kind,size,hash,algorithm,modified,interpretation,path_base64\r\n")
    for record in records:
        path, exact = path_cells(record.path)
        cells = (
            '"' + path.replace('"', '""') + '"',
            record.kind,
            "" if record.size is None else str(record.size),
            record.digest.hex() if record.digest else "",
            algorithm if record.digest else "",
            _timestamp(record.mtime_ns),
            record.interpretation or "",
            exact,
        )
        out.write(",".join(cells).encode() + b"\r\n")
    return []


def _timestamp(nanoseconds: int | None) -> str:
    if nanoseconds is None:
        return ""
    try:
        return (_EPOCH + timedelta(seconds=nanoseconds // 10**9)).isoformat() + "Z"
    except OverflowError:
        return ""
