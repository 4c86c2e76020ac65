"""The folders that one request may read and write. Links are resolved before anything is checked."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import InvalidInput
from orchestrator.wording import shown

Folder = str | os.PathLike[str]
Folders = Folder | Iterable[Folder] | None


class ToolError(Exception):
    """A tool call that cannot be carried out. The message is for the model."""


@dataclass(frozen=True)
class Grants:
    """`private` is the ledger's home. It holds other chats and the memory, so it is closed even inside a grant."""

    read: tuple[Path, ...]
    manuals: tuple[Path, ...]
    notes: Path | None
    private: Path

    @classmethod
    def of(cls, read: Folders, manuals: Folders, notes: Folder | None, private: Path) -> Grants:
        readable = _folders(read, "to read"), _folders(manuals, "of manuals")
        return cls(*readable, None if notes is None else _notes_folder(notes), _real(private))

    @property
    def readable(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys((*self.manuals, *self.read)))

    def allows(self, path: Path, roots: Sequence[Path] | None = None) -> bool:
        real = _real(path)
        granted = any(real.is_relative_to(root) for root in (self.readable if roots is None else roots))
        return granted and not real.is_relative_to(self.private)

    def locate(self, path: str, roots: Sequence[Path]) -> Path:
        """Resolves a path from the model, which may be absolute or relative to one of `roots`."""
        readings = [Path(spelling) for spelling in dict.fromkeys((path, _unescaped(path)))]
        inside = [root / reading for reading in readings for root in roots]
        # People and models also name a file by its folder's name, or from the working folder.
        beside = [base / reading for reading in readings for base in (*(root.parent for root in roots), Path())]
        found = [_real(p) for p in inside if self.allows(p, roots) and os.path.exists(p)]
        found = found or [_real(p) for p in beside if self.allows(p, roots) and os.path.exists(p)]
        if len(set(found)) > 1:
            raise ToolError(f"{path} is in several folders. Give one of: {listed(found)}.")
        if found:
            return found[0]
        if all(self.allows(p, roots) for p in inside):
            raise ToolError(f"There is no {path} in {listed(roots)}.")
        if any(self.allows(p, roots) for p in inside) and Path(path).is_absolute():
            raise ToolError(f"There is no {path}.")
        raise ToolError(f"Refused: {path} is outside the folders granted to this tool: {listed(roots)}.")


def listed(paths: Iterable[Path]) -> str:
    return ", ".join(map(shown, paths))


def _unescaped(path: str) -> str:
    """Undoes the escaping that `shown` applies."""
    pieces = path.split("\\x")
    try:
        return os.fsdecode(pieces[0].encode() + b"".join(bytes.fromhex(p[:2]) + p[2:].encode() for p in pieces[1:]))
    except ValueError:
        return path


def _real(path: Folder) -> Path:
    try:
        return Path(os.path.realpath(path))
    except ValueError:
        raise ToolError("That is not a path.") from None


def _granted(folder: Folder, purpose: str) -> Path:
    if not os.fspath(folder):
        # An unset shell variable must not grant the working folder.
        raise InvalidInput(f"the folder {purpose} has an empty name", 'Write "." for the working folder.')
    return _real(os.path.expanduser(folder))


def _folders(folders: Folders, purpose: str) -> tuple[Path, ...]:
    given = [folders] if isinstance(folders, str | os.PathLike) else folders or ()
    roots = tuple(dict.fromkeys(_granted(folder, purpose) for folder in given))
    for root in roots:
        if not os.path.isdir(root):
            raise InvalidInput(f"{shown(root)} is not a folder", f"Name an existing folder {purpose}.")
    return roots


def _notes_folder(folder: Folder) -> Path:
    """The folder is not created until the first note. Creating it now would hide that an earlier one is gone."""
    root = _granted(folder, "for notes")
    if not os.path.isdir(root) and (os.path.lexists(root) or not os.path.isdir(root.parent)):
        hint = "Name a folder for notes, or a new one in an existing one."
        raise InvalidInput(f"{shown(root)} is not a folder", hint)
    return root
