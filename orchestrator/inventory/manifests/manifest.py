"""The base class of the formats that can be read. It maps listed paths into the folder being verified."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from orchestrator.inventory.manifests.entries import DIGEST_BYTES, ManifestEntry
from orchestrator.inventory.manifests.lines import line_error
from orchestrator.inventory.manifests.paths import ListedPaths, PathMapper, mapper_into, paths_to
from orchestrator.wording import shown

Folder = bytes | str | os.PathLike[str]

_OUTSIDE_HINT = "Verify the folder that holds every listed file, or make the manifest from inside the folder."


class Manifest(ABC):
    """A manifest in which every line has been checked. A format implements `entries`."""

    algorithms: tuple[str, ...]
    """The hashes that the entries use, strongest first."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._survey()

    @abstractmethod
    def entries(self) -> Iterator[ManifestEntry]:
        """Reads the file again, in bounded memory. Paths may be absolute, but have no `.` or `..` in them."""

    def entries_under(self, root: Folder) -> Iterator[ManifestEntry]:
        """The entries with paths relative to `root`. An entry outside `root` raises `InvalidInput`."""
        folder = os.fsencode(root)
        relative = self._paths.best_mapper(folder, self._path_mapper(folder))
        for entry in self.entries():
            path = relative(entry.path)
            if path is None:
                raise line_error(self.path, entry.line, f"is outside {shown(folder)}", _OUTSIDE_HINT, entry.path)
            yield entry if path is entry.path else entry._replace(path=path)

    def scope(self, root: Folder) -> bytes:
        """The prefix of the paths under `root` that the manifest covers. It is empty if all of them are covered."""
        return b""

    def problems(self, root: Folder, differences: Mapping[str, int], tick: Callable[[], None]) -> list[str]:
        """Returns the reasons why `root` is not a valid bag, given how many files matched or differ in each way.

        Raises `InvalidInput` if the differences are more likely the manifest's fault than the files'.
        """
        return []

    def _survey(self) -> None:
        self._paths, used = ListedPaths(), set()
        for entry in self.entries():
            used.add(entry.algorithm)
            self._paths.add(entry.path)
        self.algorithms = tuple(algorithm for algorithm in DIGEST_BYTES if algorithm in used)

    def _path_mapper(self, root: bytes) -> PathMapper:
        return mapper_into(paths_to(root, self._paths.sample))
