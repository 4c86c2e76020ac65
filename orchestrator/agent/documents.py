"""Lists, reads and cites files. Callers pass real paths that `Grants.locate` has allowed."""

from __future__ import annotations

import hashlib
import os
import re
import stat
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from orchestrator.agent.grants import ToolError
from orchestrator.agent.text import clean
from orchestrator.inventory.interpreters import MAX_BYTES, Interpreter
from orchestrator.wording import shown

Freshness = Literal["unchanged", "changed", "missing"]


@dataclass(frozen=True)
class Document:
    """`hash` is the SHA-256 of the bytes that `text` came from."""

    path: Path
    hash: str
    text: str


class Reader:
    """Turns files into text. It keeps the last one, because a long file is read one page at a time."""

    def __init__(self, interpreter: Interpreter) -> None:
        self._interpreter = interpreter
        self._last: Document | None = None

    def read(self, path: Path, check: Callable[[], None]) -> Document:
        data = _contents(path)
        hash = digest(data)
        if self._last is None or (self._last.path, self._last.hash) != (path, hash):
            extraction = self._interpreter.extract(data, check)
            if extraction.state != "done":
                raise ToolError(f"{shown(path)} cannot be read as text: {extraction.detail}.")
            self._last = Document(path, hash, clean(extraction.text))
        return self._last


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def listing(folder: Path) -> Document:
    """A folder's entries, one per line. Links are marked, not followed."""
    try:
        with os.scandir(folder) as entries:
            lines = sorted(shown(entry.name).replace("\n", "\\x0a") + _mark(entry) for entry in entries)
    except OSError as error:
        raise ToolError(f"{shown(folder)} cannot be listed: {error.strerror}.") from None
    text = "\n".join(lines) or "(empty)"
    return Document(folder, digest(text.encode()), text)


def citation(document: Document, quote: str) -> str:
    """Says where `quote` is in the document. Only its line breaks and spacing may differ."""
    words = unicodedata.normalize("NFC", quote).split()
    found = re.search(r"\s+".join(map(re.escape, words)), document.text) if words else None
    if found is None:
        raise ToolError(f"That quote is not in {shown(document.path)}. Copy the words exactly.")
    line = document.text.count("\n", 0, found.start()) + 1
    return f'Cited from {shown(document.path)}, line {line}, offset {found.start()}: "{found[0]}"'


def freshness(path: Path, hash: str) -> Freshness:
    """Whether the source still has the bytes that were read. A source that cannot be read now counts as missing."""
    try:
        now = listing(path).hash if path.is_dir() else digest(_contents(path))
    except (ToolError, OSError):
        return "changed" if os.access(path, os.R_OK) else "missing"
    return "unchanged" if now == hash else "changed"


def _mark(entry: os.DirEntry[str]) -> str:
    return " (link)" if entry.is_symlink() else "/" if entry.is_dir() else ""


def _contents(path: Path) -> bytes:
    try:
        if not stat.S_ISREG(path.lstat().st_mode):
            raise ToolError(f"{shown(path)} is not a regular file.")
        # The flags protect against a link or a pipe that has replaced the file since the check.
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ToolError(f"{shown(path)} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise ToolError(f"{shown(path)} is over the limit of {MAX_BYTES // 2**20} MiB for a document.")
    return data
