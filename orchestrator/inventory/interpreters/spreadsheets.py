"""Extracts the cells of a spreadsheet with calamine. anydoc would leave out hidden cells, and refuse long sheets."""

from __future__ import annotations

import io

from orchestrator.inventory.interpreters.errors import Unreadable


def spreadsheet_text(data: bytes) -> str:
    """Each sheet's name, and then a line for each of its rows, with tabs between the cells."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    except CalamineError:  # It gives the same error for both causes.
        raise Unreadable("the spreadsheet is damaged, or needs a password") from None
    lines = []
    for name in workbook.sheet_names:
        lines.append(name)
        rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python()
        lines += ("\t".join(map(_cell_text, row)).rstrip() for row in rows)
    return "\n".join(filter(None, lines))


def _cell_text(value: object) -> str:
    # A whole number is stored as a float too. Spreadsheets show 15 digits, and no ".0".
    return f"{value:.15g}" if isinstance(value, float) else str(value)
