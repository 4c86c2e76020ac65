"""Unpacks the XML of a document that is a zip file, within limits."""

from __future__ import annotations

import io
import zipfile

from orchestrator.inventory.interpreters.errors import Unreadable, Unsupported

_MAX_UNPACKED_BYTES = 128 * 2**20
_MAX_PARTS = 10_000

_DOCUMENT_PARTS = {"[Content_Types].xml", "word/document.xml", "mimetype", "META-INF/container.xml"}
_XML_ENDINGS = (".xml", ".rels", ".opf", ".xhtml", ".html", ".htm", "mimetype")


def unpack(data: bytes) -> dict[str, bytes]:
    """The XML parts by name. It raises for a damaged part, which some parsers would leave out in silence."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if _DOCUMENT_PARTS.isdisjoint(archive.namelist()):
            raise Unsupported("a zip file that is not a document")
        parts = [part for part in archive.infolist() if part.filename.endswith(_XML_ENDINGS)]
        if len(parts) > _MAX_PARTS:
            raise Unreadable(f"the document is over the limit of {_MAX_PARTS:,} parts")
        if sum(part.file_size for part in parts) > _MAX_UNPACKED_BYTES:
            raise Unreadable(f"the document unpacks to over the limit of {_MAX_UNPACKED_BYTES // 2**20} MiB of XML")
        return {part.filename: _read(archive, part) for part in parts}


def pack(parts: dict[str, bytes]) -> bytes:
    """A zip file with no compression, so that a parser cannot be made to unpack more than these parts."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return packed.getvalue()


def _read(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> bytes:
    if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Unreadable("the document is compressed in a way that its format does not allow")
    # The size is given because a part may be larger than the archive says.
    with archive.open(part) as source:
        return source.read(part.file_size)
