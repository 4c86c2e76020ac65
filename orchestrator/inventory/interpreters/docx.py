"""Extracts the text of a DOCX file with docx2python, which reads headers and footers too."""

from __future__ import annotations

import io
import re

# The markers that docx2python adds to a document's text.
_MARKS = re.compile(
    r"----(?:(?:foot|end)note-?\d+|[^\s]{1,200}?\.\w{2,5}|checkbox failed)----|(?:foot|end)note-?\d+\)\t|</?latex>"
)
_LINK = re.compile(r'<a href="[^"]*">([^\n]{0,2000}?)</a>')
_PICTURE = re.compile(r"----Image alt text---->([^<]*)<")


def docx_text(data: bytes) -> str:
    from docx2python import docx2python

    with docx2python(io.BytesIO(data), duplicate_merged_cells=False) as document:
        text = _PICTURE.sub(r" \1 ", _LINK.sub(r"\1", document.text))
    return re.sub(r"\n{3,}", "\n\n", _MARKS.sub(" ", text))
