"""Opens a manifest of any kind, and relates its paths to the folder being verified."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Literal

from orchestrator.errors import InvalidInput
from orchestrator.inventory.manifests.bags import PAYLOAD, find_bag, read_bag
from orchestrator.inventory.manifests.entries import DIGEST_BYTES, Lines, ManifestEntry
from orchestrator.inventory.manifests.hashdeep import Origin, is_hashdeep, original_of, read_hashdeep, read_origin
from orchestrator.inventory.manifests.sums import read_sums
from orchestrator.wording import shown

Kind = Literal["sums", "hashdeep", "bagit"]
Folder = bytes | str | os.PathLike[str]
Placement = Callable[[bytes], bytes | None]

_SAMPLE = 200
_OUTSIDE_HINT = "Verify the folder that holds every listed file, or make the manifest from inside the folder."


class Manifest:
    """A manifest whose every line has been checked.

    `entries()` gives paths as they are listed: a bag's begin with `data/`, and others may be absolute.
    `entries_under(root)` gives them relative to the folder being verified. For a bag, that folder may be the bag,
    where paths keep `data/` and only what is under `scope(root)` is covered, or the payload, where they lose it.
    """

    def __init__(
        self, kind: Kind, lines: Lines, read: Callable[[], Iterator[ManifestEntry]], origin: Origin | None = None
    ) -> None:
        self.kind = kind
        self.path = lines.path
        self._lines = lines
        self._read = read
        self._origin = origin or Origin()
        self._placements: dict[Folder, Placement] = {}
        self._lists_a_bag = False
        self._padded = True
        self.count = 0
        used = set()
        for entry in read():
            self.count += 1
            used.add(entry.algorithm)
            self._lists_a_bag |= entry.path == b"data/bagit.txt"
            self._padded &= entry.path.endswith((b" ", b"\t"))
        self.algorithms = tuple(algorithm for algorithm in DIGEST_BYTES if algorithm in used)
        """The hashes that the entries use, strongest first."""

    def entries(self) -> Iterator[ManifestEntry]:
        """Reads the file again, in its own order and in bounded memory. No path has `.` or `..` in it."""
        return self._read()

    def entries_under(self, root: Folder) -> Iterator[ManifestEntry]:
        """The entries with paths relative to `root`. `InvalidInput` names the line of one that is outside it."""
        place = self._placement(root)
        for entry in self._read():
            path = place(entry.path)
            if path is None:
                raise self._lines.error(entry.line, f"is outside {shown(os.fsencode(root))}", _OUTSIDE_HINT, entry.path)
            yield entry if path is entry.path else entry._replace(path=path)

    def relative_to(self, path: bytes, root: Folder) -> bytes | None:
        """An entry's path relative to `root`, the folder being verified, or None if it is outside."""
        return self._placement(root)(path)

    def scope(self, root: Folder) -> bytes:
        """The prefix of the paths under `root` that the manifest speaks for: `data/` in a bag, else nothing."""
        if self.kind != "bagit":
            return b""
        folder, bag = Path(os.fsdecode(root)).resolve(), self.path.parent.resolve()
        if folder == bag:
            return PAYLOAD
        # A bag's payload may be a bag itself. Then the manifest lists that one's bagit.txt, one level down.
        inside = folder / "data" if self._lists_a_bag else folder
        return PAYLOAD if os.path.isfile(inside / "bagit.txt") and os.path.isdir(folder / "data") else b""

    def _placement(self, root: Folder) -> Placement:
        if root not in self._placements:
            folder = os.fsencode(root)
            self._placements[root] = self._without_padding(self._place(folder), folder)
        return self._placements[root]

    def _without_padding(self, place: Placement, root: bytes) -> Placement:
        """A name may end in a space. When every line does and no such file exists, an editor or a terminal did it."""
        if not self._padded:
            return place

        def trimmed(path: bytes) -> bytes | None:
            bare = path.rstrip(b" \t")
            return place(path if os.path.basename(bare) in (b"", b".", b"..") else bare)

        def finds_files(placement: Placement) -> bool:
            sample = (placement(entry.path) for entry in islice(self._read(), _SAMPLE))
            return any(path and os.path.lexists(os.path.join(root, path)) for path in sample)

        return trimmed if finds_files(trimmed) and not finds_files(place) else place

    def _place(self, root: bytes) -> Placement:
        if self.kind == "bagit":
            return (lambda path: path) if self.scope(root) else (lambda path: path.removeprefix(PAYLOAD))
        start = self._origin.folder
        sample = [os.path.join(start, entry.path) for entry in islice(self._read(), _SAMPLE)]
        bases = {os.path.abspath(root), os.path.realpath(root), *_other_spellings(root, sample)}
        if start and not any(path.startswith(_as_prefix(base)) for path in sample for base in bases):
            bases = {original_of(root, self._origin, sample)}
        prefixes = sorted(map(_as_prefix, bases), key=len, reverse=True)

        def place(path: bytes) -> bytes | None:
            if not path.startswith(b"/"):
                if not start:
                    return path
                path = _as_prefix(start) + path
            return next((path[len(prefix) :] for prefix in prefixes if path.startswith(prefix)), None)

        return place


def read_manifest(path: Path) -> Manifest:
    """Opens a sums file, a hashdeep file, or a bag by its folder or a tag file, and checks every line.

    Raises `InvalidInput`, with the line's number where one is at fault.
    """
    try:
        mode = path.stat().st_mode
        if not stat.S_ISREG(mode) and not stat.S_ISDIR(mode):
            raise InvalidInput(f"{path} is not a regular file", "A manifest is read more than once: save it first.")
        bag = find_bag(path)
    except OSError as error:
        raise InvalidInput(f"cannot read the manifest {path}: {error.strerror}", "Check the path.") from None
    if bag:
        return Manifest("bagit", bag.lines, partial(read_bag, bag))
    lines = Lines(path)
    if is_hashdeep(lines):
        origin = read_origin(lines)
        return Manifest("hashdeep", lines, partial(read_hashdeep, lines, origin), origin)
    manifest = Manifest("sums", lines, partial(read_sums, lines))
    if not manifest.count:
        raise InvalidInput(f"{path} lists no files", "Check that it is the right file.")
    return manifest


def _as_prefix(folder: bytes) -> bytes:
    return folder.rstrip(b"/") + b"/"


def _other_spellings(root: bytes, sample: list[bytes]) -> Iterator[bytes]:
    """The ways to `root` through a link that the manifest uses, such as macOS's /tmp for /private/tmp."""
    real = os.path.realpath(root)
    folder = next((path for path in sample if path.startswith(b"/")), b"/")[:4096]
    while folder != b"/":
        folder = os.path.dirname(folder)
        if os.path.realpath(folder) == real:
            yield folder
