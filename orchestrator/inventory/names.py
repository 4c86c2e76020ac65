"""Converts file names, which are bytes, for JSON and for comparison."""

from __future__ import annotations

import base64
import unicodedata

from orchestrator.wording import shown


def path_fields(path: bytes) -> dict[str, str]:
    """Returns the JSON field `path`, and also `path_base64` if the path is not UTF-8."""
    try:
        return {"path": path.decode()}
    except UnicodeDecodeError:
        return {"path": shown(path), "path_base64": base64.b64encode(path).decode()}


def normalised(path: bytes) -> bytes:
    """Returns the path in Unicode's composed form (NFC). Bytes that are not UTF-8 stay as they are."""
    if path.isascii():
        return path
    return unicodedata.normalize("NFC", path.decode("utf-8", "surrogateescape")).encode("utf-8", "surrogateescape")
