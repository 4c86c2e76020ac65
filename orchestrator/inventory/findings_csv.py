"""Writes a verification's findings for a spreadsheet."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable
from typing import BinaryIO

from orchestrator.inventory.spreadsheet_cells import path_cells, with_guard
from orchestrator.inventory.store.differences import Finding
from orchestrator.wording import shown

_HEADER = ("path", "change", "suspect", "expected", "found", "previous", "path_base64")


def write_findings(findings: Iterable[Finding], invalid: Iterable[str], out: BinaryIO) -> None:
    """If the `path` column cannot hold the exact name, `path_base64` holds it."""
    # Without the byte-order mark, Excel reads UTF-8 as the system's legacy code page.
    text = io.TextIOWrapper(out, "utf-8-sig", "backslashreplace", newline="")
    try:
        table = csv.writer(text, quoting=csv.QUOTE_ALL)
        table.writerow(_HEADER)
        table.writerows(map(_row, findings))
        table.writerows(("", with_guard(f"invalid: {reason}"), "", "", "", "", "") for reason in invalid)
    finally:
        text.detach()


def _row(finding: Finding) -> tuple[str, ...]:
    (path, exact), previous = path_cells(finding.path), with_guard(shown(finding.previous or b""))
    expected, found = ((digest or b"").hex() for digest in (finding.expected, finding.digest))
    return path, finding.change, "yes" if finding.suspect else "no", expected, found, previous, exact
