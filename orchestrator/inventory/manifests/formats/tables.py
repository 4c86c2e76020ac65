"""Writes CSV and JSON Lines, which list entries of every kind."""

from __future__ import annotations

import base64
import codecs
import json
import re
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import BinaryIO

from orchestrator.inventory.manifests.entries import FileRecord
from orchestrator.inventory.names import path_fields
from orchestrator.wording import shown

_EPOCH = datetime(1970, 1, 1)
# Cells that a spreadsheet would run as a formula (some also accept full-width signs), or change to a number or date.
_NOT_KEPT_AS_TEXT = re.compile(
    r"[\t\r\n']|\s*[-=+@\uff0d\uff1d\uff0b\uff20]|(?![1-9][0-9]{0,10}\Z|0\Z)[ .,$(]*[0-9][-0-9 .,:/%eE+)]*\Z"
).match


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
        path = _as_text(shown(record.path))
        # Base64 can begin with "+" too.
        exact = "" if path.encode() == record.path else _as_text(base64.b64encode(record.path).decode())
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


def _as_text(cell: str) -> str:
    return "'" + cell if _NOT_KEPT_AS_TEXT(cell) else cell


def without_guard(cell: str) -> str:
    """The cell without the apostrophe that `write_csv` put before it, if a spreadsheet has not dropped that already."""
    return cell[1:] if cell.startswith("'") and _NOT_KEPT_AS_TEXT(cell[1:]) else cell


def _timestamp(nanoseconds: int | None) -> str:
    if nanoseconds is None:
        return ""
    try:
        return (_EPOCH + timedelta(seconds=nanoseconds // 10**9)).isoformat() + "Z"
    except OverflowError:
        return ""
