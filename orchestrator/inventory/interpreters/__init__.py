"""Extracts the text of plain text, Markdown, HTML, PDF and DOCX files."""

from orchestrator.inventory.interpreters.extraction import MAX_BYTES, VERSION, Extraction, extract_text
from orchestrator.inventory.interpreters.isolation import Interpreter

__all__ = ["MAX_BYTES", "VERSION", "Extraction", "Interpreter", "extract_text"]
