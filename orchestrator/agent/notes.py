"""Notes as Markdown files, each marked with the key of the operation that wrote it."""

from __future__ import annotations

import contextlib
import errno
import itertools
import os
import re
import unicodedata
from pathlib import Path

from orchestrator.errors import NotApplied
from orchestrator.system import birth_time, flush, sync
from orchestrator.wording import shown

_NOT_IN_A_FILE_NAME = re.compile(r'[\x00-\x1f\x7f-\x9f/\\:*?"<>|]+')
_MAX_NAME = 180  # Bytes; most file systems allow 255, and a suffix may follow.
_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOSYS)


class FolderChanged(Exception):
    """The folder is gone or was replaced, so finding nothing in it proves nothing."""


def target(folder: Path, title: str) -> str:
    """Two notes count as the same if they have the same folder and, apart from spacing, the same title."""
    return f"{shown(folder)}: {' '.join(unicodedata.normalize('NFC', title).split())}"


def identity(folder: Path) -> str:
    """Tells this folder from a later one at its path. Inode numbers are reused, so the creation time is included."""
    status = folder.stat()
    return f"{status.st_ino}/{birth_time(folder, status) or status.st_dev}"


def write(folder: Path, known_as: str, key: str, title: str, body: str) -> Path:
    """Creates the note atomically, and never replaces a file."""
    draft = folder / f".{key}.tmp"
    text = f"# {' '.join(title.split())}\n\n{body.rstrip()}\n\n{_mark(key)}\n"
    try:
        if identity(folder) != known_as:
            raise NotApplied(f"{shown(folder)} was replaced by another folder")
        with open(draft, "w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            flush(file.fileno())
        note = _publish(draft, _stem(title))
    except OSError as error:
        raise NotApplied(f"The note could not be written in {shown(folder)}: {error.strerror}") from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()
    sync(folder)
    return note


def find(folder: Path, known_as: str, key: str) -> Path | None:
    """The note with this key, even if a person has since renamed it or filed it in a subfolder."""
    if not folder.is_dir():
        raise FolderChanged(f"The notes folder {shown(folder)} is missing")
    if identity(folder) != known_as:
        raise FolderChanged(f"{shown(folder)} is no longer the folder that the note was meant for")
    mark = _mark(key).encode()
    unread: list[OSError] = []
    for parent, _, names in os.walk(folder, onerror=unread.append):
        for path in (Path(parent, name) for name in names if name.lower().endswith((".md", ".markdown", ".txt"))):
            try:
                if path.is_file() and mark in path.read_bytes():
                    return path
            except OSError as error:
                unread.append(error)
    if unread:
        raise unread[0]
    return None


def _mark(key: str) -> str:
    return f"<!-- orchestrator-operation: {key} -->"


def _stem(title: str) -> str:
    name = " ".join(_NOT_IN_A_FILE_NAME.sub(" ", title).split()).removesuffix(".md")
    return name.encode()[:_MAX_NAME].decode(errors="ignore").strip(". -") or "note"


def _publish(draft: Path, stem: str) -> Path:
    for number in itertools.count(1):
        note = draft.with_name(f"{stem}.md" if number == 1 else f"{stem}-{number}.md")
        with contextlib.suppress(FileExistsError):
            _move_without_replacing(draft, note)
            break
    return note


def _move_without_replacing(draft: Path, note: Path) -> None:
    try:
        os.link(draft, note)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        note.touch(exist_ok=False)
        draft.replace(note)
