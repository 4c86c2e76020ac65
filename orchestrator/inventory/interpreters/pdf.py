"""Recognises a PDF, and extracts its text layer with pypdf."""

from __future__ import annotations

import io

from orchestrator.inventory.interpreters.errors import Unreadable, Unsupported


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
        text = "\n".join(page.extract_text() for page in reader.pages).strip()
    except DependencyError as error:
        raise ImportError(str(error)) from error
    if not text:
        raise Unsupported("the PDF has no text layer, and scanned pages need OCR")
    return text
