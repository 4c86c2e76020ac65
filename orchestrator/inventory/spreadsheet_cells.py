"""Keeps a cell of a CSV file as text, so that a spreadsheet neither runs it nor changes it."""

from __future__ import annotations

import base64
import re

from orchestrator.wording import shown

# Cells that a spreadsheet would run as a formula (some also accept full-width signs), or change to a number or date.
_NOT_KEPT_AS_TEXT = re.compile(
    r"[\t\r\n']|\s*[-=+@\uff0d\uff1d\uff0b\uff20]|(?![1-9][0-9]{0,10}\Z|0\Z)[ .,$(]*[0-9][-0-9 .,:/%eE+)]*\Z"
).match


def with_guard(cell: str) -> str:
    """The cell, with an apostrophe before it if it needs one."""
    return "'" + cell if _NOT_KEPT_AS_TEXT(cell) else cell


def without_guard(cell: str) -> str:
    """Undoes `with_guard`, unless a spreadsheet has dropped the apostrophe already."""
    return cell[1:] if cell.startswith("'") and _NOT_KEPT_AS_TEXT(cell[1:]) else cell


def path_cells(path: bytes) -> tuple[str, str]:
    """The cells `path` and `path_base64`. The second is empty if the first holds the exact name."""
    cell = with_guard(shown(path))
    # Base64 can begin with "+" too.
    return cell, "" if cell.encode() == path else with_guard(base64.b64encode(path).decode())
