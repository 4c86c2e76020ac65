"""Finds the files that a manifest's paths mean, whichever system wrote them and wherever the folder was then."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from itertools import combinations

from orchestrator.inventory.manifests.files import size_inside

PathMapper = Callable[[bytes], bytes | None]
"""Makes a listed path relative to the folder being verified. Returns None for a path outside that folder."""
Respelling = Callable[[bytes], bytes]

_SAMPLE_SIZE = 200
_LONGEST_SAMPLE = 4096
_VOLUME = re.compile(rb"(?://\?/)?([A-Za-z]):(?=/|\Z)|//([^/?]+)")
_ON_A_VOLUME = re.compile(rb"/[^/]+:/").match


class ListedPaths:
    """What one pass over a manifest shows about how its paths are spelled.

    A backslash, a final space and a byte that is not UTF-8 are all legal in a name here. So a path is respelled only
    if no other path speaks against it, and if more of the listed files are then found.
    """

    def __init__(self) -> None:
        self.sample: list[bytes] = []
        """The first paths."""
        self._unusual: list[bytes] = []
        self._lowest = self._highest = b""
        self._upward: bytes | None = None  # a path such as `..\a`
        self._suspected: set[Respelling] = set()
        self._ruled_out: set[Respelling] = set()

    def add(self, path: bytes) -> None:
        self._lowest, self._highest = min(self._lowest or path, path), max(self._highest, path)
        unusual = False
        if b"/" in path:
            self._ruled_out.add(from_windows)
        elif b"\\" in path:
            self._suspected.add(from_windows)
            if b".." in path.split(b"\\"):
                self._upward = path
            unusual = True
        (self._suspected if path.endswith((b" ", b"\t")) else self._ruled_out).add(_without_padding)
        if not path.isascii():
            is_legacy = not is_utf8(path)
            (self._suspected if is_legacy else self._ruled_out).add(_from_cp1252)
            unusual |= is_legacy
        if len(path) <= _LONGEST_SAMPLE:
            if len(self.sample) < _SAMPLE_SIZE:
                self.sample.append(path)
            elif unusual and len(self._unusual) < _SAMPLE_SIZE:
                self._unusual.append(path)

    def best_mapper(self, root: bytes, mapper: PathMapper) -> PathMapper:
        """`mapper`, or a variation of it that finds more files. Of equals, it is the one that changes the least."""
        possible = [each for each in _RESPELLINGS if each in self._suspected - self._ruled_out]
        choices = [choice for count in range(len(possible) + 1) for choice in combinations(possible, count)]
        folders = self._windows_folders()
        candidates = [
            _respelling(choice, base)
            for choice in choices
            for base in (mapper, *(mapper_into([_respelled(choice, folder)]) for folder in folders))
        ]

        def files_found(candidate: PathMapper) -> int:
            paths = filter(None, map(candidate, self.sample + self._unusual))
            return sum(size_inside(root, path) is not None for path in paths)

        best = max(candidates, key=files_found) if len(candidates) > 1 else mapper
        # Unless files have such names, `C:\a` and `..\a` are refused as outside the folder, and not reported as lost.
        upward = self._upward if from_windows in possible else None
        if (folders and not files_found(best)) or (upward and size_inside(root, upward) is None):
            return _respelling((from_windows,), mapper)
        return best

    def _windows_folders(self) -> list[bytes]:
        """If every path is an absolute one from Windows, the folders that hold them all, deepest first."""
        # Every other path sorts between these two, so it is in any folder that holds both.
        ends = [from_windows(path[:_LONGEST_SAMPLE]) for path in (self._lowest, self._highest)]
        if not all(map(_ON_A_VOLUME, ends)):
            return []
        names = os.path.commonpath([os.path.dirname(path) for path in ends]).split(b"/")
        return [b"/".join(names[:end]) for end in range(len(names), 1, -1) if names[1]]


def cleaned(path: bytes) -> bytes | None:
    """The path without `./` and doubled slashes. None if it has `..` in it, or cannot be the name of a file."""
    names = path.split(b"/")
    if b".." in names or names[-1] in (b"", b".") or b"\0" in path:
        return None
    if b"." not in names and b"" not in names:
        return path
    return (b"" if names[0] else b"/") + b"/".join(name for name in names if name not in (b"", b"."))


def is_utf8(path: bytes) -> bool:
    return path.decode(errors="ignore").encode() == path


def from_windows(path: bytes) -> bytes:
    """The path with slashes. `C:\\a` becomes `/C:/a` and `\\\\host\\a` becomes `/HOST:/a`, so both are absolute."""
    path = path.replace(b"\\", b"/")
    volume = _VOLUME.match(path)
    return b"/%s:%s" % ((volume[1] or volume[2]).upper(), path[volume.end() :]) if volume else path


def _without_padding(path: bytes) -> bytes:
    """Drops the spaces that an editor or a terminal added to every line."""
    return path.rstrip(b" \t")


def _from_cp1252(path: bytes) -> bytes:
    return path.decode("cp1252", "surrogateescape").encode(errors="surrogateescape")


_RESPELLINGS = (_without_padding, from_windows, _from_cp1252)


def _respelled(respellings: tuple[Respelling, ...], path: bytes) -> bytes:
    for respell in respellings:
        path = respell(path)
    return path


def _respelling(respellings: tuple[Respelling, ...], mapper: PathMapper) -> PathMapper:
    if not respellings:
        return mapper
    return lambda path: mapper(clean) if (clean := cleaned(_respelled(respellings, path))) else None


def mapper_into(folders: Iterable[bytes]) -> PathMapper:
    """Makes an absolute path relative to the deepest of these folders that holds it. A relative one stays as it is."""
    prefixes = sorted((folder.rstrip(b"/") + b"/" for folder in folders), key=len, reverse=True)

    def relative(path: bytes) -> bytes | None:
        if not path.startswith(b"/"):
            return path
        return next((path[len(prefix) :] for prefix in prefixes if path.startswith(prefix)), None)

    return relative


def paths_to(root: bytes, sample: list[bytes]) -> set[bytes]:
    """The absolute paths of `root`, including any link that the sample uses, such as macOS's /tmp for /private/tmp."""
    real = os.path.realpath(root)
    found = {os.path.abspath(root), real}
    folder = next((path for path in sample if path.startswith(b"/")), b"/")
    while folder.strip(b"/"):
        folder = os.path.dirname(folder)
        if os.path.realpath(folder) == real:
            found.add(folder)
    return found
