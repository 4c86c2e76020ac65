"""Extracts the text of plain text, HTML, mail, PDF, office documents and books."""

from orchestrator.inventory.interpreters.extraction import MAX_BYTES, VERSION, Extraction, extract_text
from orchestrator.inventory.interpreters.isolation import Interpreter

__all__ = ["MAX_BYTES", "VERSION", "Extraction", "Interpreter", "extract_text"]
