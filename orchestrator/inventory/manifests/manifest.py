"""The base class of the formats that can be read. It maps listed paths into the folder being verified."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice

from orchestrator.inventory.manifests.entries import (
    DIGEST_BYTES,
    ManifestEntry,
)
from orchestrator.inventory.manifests.lines import Lines
from orchestrator.wording import shown

Folder = bytes | str | os.PathLike[str]
PathMapper = Callable[[bytes], bytes | None]
"""Makes a listed path relative to the folder being verified. Returns None for a path outside that folder."""

_SAMPLE_SIZE = 200
_OUTSIDE_HINT = "Verify the folder that holds every listed file, or make the manifest from inside the folder."


class Manifest(ABC):
    """A manifest in which every line has been checked. A format implements `entries`."""

    def __init__(self, lines: Lines) -> None:
        self.path = lines.path
        self._lines = lines
        self._all_end_in_space = True
        used = set()
        for entry in self.entries():
            used.add(entry.algorithm)
            self._all_end_in_space &= entry.path.endswith((b" ", b"\t"))
        self.algorithms = tuple(algorithm for algorithm in DIGEST_BYTES if algorithm in used)
        """The hashes that the entries use, strongest first."""

    @abstractmethod
    def entries(self) -> Iterator[ManifestEntry]:
        """Reads the file again, in bounded memory. Paths may be absolute, but have no `.` or `..` in them."""

    def entries_under(self, root: Folder) -> Iterator[ManifestEntry]:
        """The entries with paths relative to `root`. An entry outside `root` raises `InvalidInput`."""
        folder = os.fsencode(root)
        relative = self._without_padding(self._path_mapper(folder), folder)
        for entry in self.entries():
            path = relative(entry.path)
            if path is None:
                raise self._lines.error(entry.line, f"is outside {shown(folder)}", _OUTSIDE_HINT, entry.path)
            yield entry if path is entry.path else entry._replace(path=path)

    def scope(self, root: Folder) -> bytes:
        """The prefix of the paths under `root` that the manifest covers. It is empty if all of them are covered."""
        return b""

    def problems(self, root: Folder, differences: Mapping[str, int], tick: Callable[[], None]) -> list[str]:
        """Returns the reasons why `root` is not a valid bag, given how many listed files differ in each way."""
        return []

    def _sample(self) -> list[bytes]:
        return [entry.path for entry in islice(self.entries(), _SAMPLE_SIZE)]

    def _path_mapper(self, root: bytes) -> PathMapper:
        inside = mapper_into(paths_to(root, self._sample()))
        return lambda path: inside(path) if path.startswith(b"/") else path

    def _without_padding(self, mapper: PathMapper, root: bytes) -> PathMapper:
        """Drops the spaces that an editor or a terminal added to every line, unless the files are really named so."""
        if not self._all_end_in_space:
            return mapper

        def trimmed(path: bytes) -> bytes | None:
            bare = path.rstrip(b" \t")
            return mapper(path if os.path.basename(bare) in (b"", b".", b"..") else bare)

        def finds_files(candidate: PathMapper) -> bool:
            return any(path and os.path.lexists(os.path.join(root, path)) for path in map(candidate, self._sample()))

        return trimmed if finds_files(trimmed) and not finds_files(mapper) else mapper


def mapper_into(folders: Iterable[bytes]) -> PathMapper:
    """Makes an absolute path relative to the deepest of these folders that holds it."""
    prefixes = sorted((folder.rstrip(b"/") + b"/" for folder in folders), key=len, reverse=True)
    return lambda path: next((path[len(prefix) :] for prefix in prefixes if path.startswith(prefix)), None)


def paths_to(root: bytes, sample: list[bytes]) -> set[bytes]:
    """The absolute paths of `root`, including any link that the sample uses, such as macOS's /tmp for /private/tmp."""
    real = os.path.realpath(root)
    found = {os.path.abspath(root), real}
    folder = next((path for path in sample if path.startswith(b"/")), b"/")[:4096]
    while folder.strip(b"/"):
        folder = os.path.dirname(folder)
        if os.path.realpath(folder) == real:
            found.add(folder)
    return found
