"""The folders that one request may read and write. Links are resolved before anything is checked."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from orchestrator.errors import InvalidInput
from orchestrator.wording import shown

Folder = str | os.PathLike[str]


class ToolError(Exception):
    """A tool call that cannot be carried out. The message is for the model."""


@dataclass(frozen=True)
class Grants:
    """`private` is the ledger's home: other chats and the memory stay closed, whatever folder holds them."""

    read: tuple[Path, ...] = ()
    manuals: tuple[Path, ...] = ()
    notes: Path | None = None
    private: Path | None = None

    @classmethod
    def of(cls, read: Iterable[Folder], manuals: Iterable[Folder], notes: Folder | None, private: Path) -> Grants:
        return cls(
            _folders(read, "to read"),
            _folders(manuals, "of manuals"),
            None if notes is None else _notes_folder(notes),
            _real(private),
        )

    @property
    def readable(self) -> tuple[Path, ...]:
        return tuple(dict.fromkeys((*self.manuals, *self.read)))

    def allows(self, path: Path, roots: Sequence[Path] | None = None) -> bool:
        real = _real(path)
        if self.private is not None and real.is_relative_to(self.private):
            return False
        return any(real.is_relative_to(root) for root in (self.readable if roots is None else roots))

    def locate(self, path: str, roots: Sequence[Path]) -> Path:
        """The real file or folder that the model means: a path that is absolute, or inside one of `roots`."""
        refusal = ToolError(f"Refused: {path} is outside the folders granted to this tool: {listed(roots)}.")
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
        raise refusal


def listed(paths: Iterable[Path]) -> str:
    return ", ".join(map(shown, paths))


def _unescaped(path: str) -> str:
    """Reads back the escapes of `shown`."""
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


def _folders(folders: Iterable[Folder], purpose: str) -> tuple[Path, ...]:
    roots = tuple(dict.fromkeys(_granted(folder, purpose) for folder in folders))
    for root in roots:
        if not os.path.isdir(root):
            raise InvalidInput(f"{shown(root)} is not a folder", f"Name an existing folder {purpose}.")
    return roots


def _notes_folder(folder: Folder) -> Path:
    """It need not exist yet: it is made for the first note, so a folder that has gone away is not covered over."""
    root = _granted(folder, "for notes")
    if not os.path.isdir(root) and (os.path.lexists(root) or not os.path.isdir(root.parent)):
        raise InvalidInput(
            f"{shown(root)} is not a folder", "Name a folder for notes, or a new one in an existing one."
        )
    return root
