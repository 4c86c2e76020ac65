"""Recognises office documents and books, and chooses the parser for each."""

from __future__ import annotations

import re

from orchestrator.inventory.interpreters import packages
from orchestrator.inventory.interpreters.docx import docx_text
from orchestrator.inventory.interpreters.errors import Unreadable, Unsupported
from orchestrator.inventory.interpreters.prose import prose_text
from orchestrator.inventory.interpreters.spreadsheets import spreadsheet_text

_ZIP = b"PK\x03\x04"
_OLE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"  # DOC, XLS, PPT, and any later Office file that has a password
_RTF = b"{\\rtf"

_ENCRYPTED_PACKAGE = "EncryptedPackage".encode("utf-16-le")  # the name of a stream in an OLE file
_DOCX_BODY = re.compile(r"word/document\d*\.xml")
_ENCRYPTED_CHAPTER = re.compile(rb"""URI=["'][^"']*\.x?html?["']""")  # A book without DRM may still encrypt its fonts.
_OPENDOCUMENT_COMMENT = re.compile(rb"<office:annotation(?: [^>]*)?(?<!/)>.*?</office:annotation>", re.DOTALL)


def is_document(data: bytes) -> bool:
    return data.startswith((_ZIP, _OLE, _RTF))


def document_text(data: bytes) -> str:
    text = (_package_text(data) if data.startswith(_ZIP) else _parsed(data)).strip()
    if not text:
        raise Unsupported("the document has no text, and pictures of text need OCR")
    return text


def _package_text(data: bytes) -> str:
    parts = packages.unpack(data)
    if any(map(_DOCX_BODY.fullmatch, parts)):
        return docx_text(packages.pack(parts))
    if _ENCRYPTED_CHAPTER.search(parts.get("META-INF/encryption.xml", b"")):
        raise Unreadable("the book is locked with DRM")
    if body := parts.get("content.xml"):
        # anydoc would join a comment to the word that it is about, and a search would then miss that word.
        data = packages.pack(parts | {"content.xml": _OPENDOCUMENT_COMMENT.sub(b"", body)})
    return _parsed(data)


def _parsed(data: bytes) -> str:
    from anydoc import format_from_bytes

    match format_from_bytes(data):
        case "xlsx" | "ods":  # anydoc calls every Excel format "xlsx".
            return spreadsheet_text(data)
        case None if _ENCRYPTED_PACKAGE in data:
            raise Unreadable("the document needs a password")
        case None:
            raise Unsupported("not a kind of document that can be read")
        case _:
            return prose_text(data)
