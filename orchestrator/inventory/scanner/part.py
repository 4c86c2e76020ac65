"""A part of a folder, given by paths to keep and patterns to leave out."""

from __future__ import annotations

import os
from collections.abc import Iterable

from orchestrator.errors import InvalidInput
from orchestrator.inventory.scanner.patterns import Patterns
from orchestrator.wording import shown


def relative(root: bytes, path: str | os.PathLike[str]) -> bytes:
    """Returns a path as an inventory has it, but with no slash at the end. The root itself is the empty path."""
    given = os.fsencode(path)
    if not given or b"\0" in given:
        raise InvalidInput(f"{os.fspath(path)!r} is not a path", f"Name a file or a folder inside {shown(root)}.")
    inside = os.path.normpath(given)
    if os.path.isabs(inside):
        folder, name = os.path.split(inside)
        real = root if os.path.realpath(inside) == root else os.path.join(os.path.realpath(folder), name)
        inside = os.path.relpath(real, root)
    if inside.partition(b"/")[0] == b"..":
        raise InvalidInput(f"{shown(given)} is outside {shown(root)}", "Name a file or a folder inside it.")
    return b"" if inside == b"." else inside


class Part:
    """`paths` are as `relative` gives them. With none, the part is all that `exclude` does not match."""

    def __init__(self, paths: Iterable[bytes] = (), exclude: Iterable[str] = ()) -> None:
        self._paths, self._patterns = set(paths) or {b""}, Patterns(exclude)
        self._above = {folder for path in self._paths for folder in folders_above(path)}
        self.is_whole = b"" in self._paths and not self._patterns
        self._folder, self._folder_state = b"", self._state_of(b"")

    def covers(self, path: bytes) -> bool:
        """A folder's path ends in "/". It is covered if anything inside it may be."""
        if self.is_whole:
            return True
        bare = path.removesuffix(b"/")
        if (folder := bare.rpartition(b"/")[0]) != self._folder:
            self._folder, self._folder_state = folder, self._state_of(folder)
        wanted, excluded = self._folder_state
        wanted = wanted or bare in self._paths or (bare != path and bare in self._above)
        return wanted and not excluded and not self._patterns.excludes(bare, bare != path)

    def _state_of(self, folder: bytes) -> tuple[bool, bool]:
        """Returns whether all of the folder is wanted, and whether all of it is excluded."""
        lineage = folders_above(folder + b"/") if folder else []
        wanted = not self._paths.isdisjoint([b"", *lineage])
        return wanted, any(self._patterns.excludes(each, True) for each in lineage)


def folders_above(path: bytes) -> list[bytes]:
    return [path[:index] for index, byte in enumerate(path) if byte == ord("/")]
