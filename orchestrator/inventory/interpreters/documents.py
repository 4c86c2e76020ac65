"""Extracts the text of PDF and DOCX files, with the packages of the `text` extra."""

from __future__ import annotations

import io
import re
import zipfile

_MAX_UNPACKED_BYTES = 128 * 2**20
_MAX_PARTS = 10_000

# The markers that docx2python adds to a document's text.
_DOCX_MARKS = re.compile(
    r"----(?:(?:foot|end)note-?\d+|[^\s]{1,200}?\.\w{2,5}|checkbox failed)----|(?:foot|end)note-?\d+\)\t|</?latex>"
)
_DOCX_LINK = re.compile(r'<a href="[^"]*">([^\n]{0,2000}?)</a>')
_DOCX_PICTURE = re.compile(r"----Image alt text---->([^<]*)<")


class Unreadable(Exception):
    """A PDF or DOCX file cannot be read. The message tells the user why."""


def is_pdf(data: bytes) -> bool:
    # PDF allows other bytes before the header. The ending tells such a file from text that only mentions the header.
    return data.startswith(b"%PDF-") or (b"%PDF-" in data[:1024] and data[-1024:].rstrip().endswith(b"%%EOF"))


def pdf_text(data: bytes) -> str:
    from pypdf import PdfReader
    from pypdf.errors import DependencyError

    try:
        reader = PdfReader(io.BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            raise Unreadable("the PDF needs a password")
        return "\n".join(page.extract_text() for page in reader.pages).strip()
    except DependencyError as error:
        raise ImportError(str(error)) from error


def docx_text(data: bytes) -> str | None:
    """The text of a Word document, or None for any other zip file."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if not any(re.fullmatch(r"word/document\d*\.xml", name) for name in archive.namelist()):
            return None
        unpacked = _xml_parts(archive)
    from docx2python import docx2python

    with docx2python(unpacked, duplicate_merged_cells=False) as document:
        text = _DOCX_PICTURE.sub(r" \1 ", _DOCX_LINK.sub(r"\1", document.text))
    return re.sub(r"\n{3,}", "\n\n", _DOCX_MARKS.sub(" ", text)).strip()


def _xml_parts(archive: zipfile.ZipFile) -> io.BytesIO:
    """A copy with only the XML, uncompressed, so that the parser cannot be made to unpack more than the limit."""
    parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
    if len(parts) > _MAX_PARTS:
        raise Unreadable(f"the DOCX is over the limit of {_MAX_PARTS:,} parts")
    if sum(part.file_size for part in parts) > _MAX_UNPACKED_BYTES:
        raise Unreadable(f"the DOCX unpacks to over the limit of {_MAX_UNPACKED_BYTES // 2**20} MiB of XML")
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as target:
        for part in parts:
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise Unreadable("the DOCX is compressed in a way that Word does not use")
            # The size is given because a part may be larger than the archive says.
            with archive.open(part) as source:
                target.writestr(part.filename, source.read(part.file_size))
    return copy
