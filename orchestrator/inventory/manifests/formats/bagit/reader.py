"""Reads a bag as a manifest: either only to compare a payload with it, or to validate the whole bag."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from orchestrator.errors import InvalidInput
from orchestrator.inventory.manifests.entries import HASHES_HINT, ManifestEntry
from orchestrator.inventory.manifests.formats.bagit.tag_files import MANIFEST_NAME, PAYLOAD, Bag, algorithm_of
from orchestrator.inventory.manifests.formats.bagit.validation import reasons_against
from orchestrator.inventory.manifests.lines import Lines
from orchestrator.inventory.manifests.manifest import Folder, Manifest
from orchestrator.inventory.manifests.paths import PathMapper

_OTHER_TAG_FILE = re.compile(r"bagit\.txt|bag-info\.txt|tagmanifest-[\w-]+\.txt")


def read_bag(path: Path, root: bytes | None) -> Manifest | None:
    """Returns None unless `path` is a folder or one of a bag's tag files."""
    if not path.is_dir():
        if not (path.parent / "bagit.txt").is_file():
            return None
        if not _OTHER_TAG_FILE.fullmatch(path.name):
            return _read_one_manifest(path) if MANIFEST_NAME.fullmatch(path.name) else None
        path = path.parent
    bag = Bag(path)
    if not bag.manifests() and not bag.has("bagit.txt"):
        raise InvalidInput(f"{path} is not a BagIt bag: it has no manifest-*.txt", "Name the manifest file itself.")
    if root is not None and os.path.realpath(os.fsencode(path)) == os.path.realpath(root):
        return WholeBag(bag)
    if not (known := [name for name in bag.manifests() if algorithm_of(name)]):
        raise InvalidInput(f"the bag {path} has no manifest with a known hash", HASHES_HINT)
    return BagPayload(bag, [bag.lines(name) for name in known])


def _read_one_manifest(path: Path) -> Manifest:
    if not algorithm_of(path.name):
        raise InvalidInput(f"{path} is not named for a known hash", HASHES_HINT)
    bag = Bag(path.parent)
    return BagPayload(bag, [bag.lines_at(path)])


class BagPayload(Manifest):
    """A bag's payload manifests, whose paths begin with `data/`.

    The folder being verified may be a bag, of which only `data/` is covered. It may also be the payload itself, and
    then the paths lose `data/`.
    """

    def __init__(self, bag: Bag, manifests: list[Lines]) -> None:
        if not bag.encoding:
            cause = f"{bag.folder / 'bagit.txt'} names the unknown encoding {bag.declared_encoding!r}"
            raise InvalidInput(cause, "Bags use UTF-8.")
        self._bag, self._manifests = bag, manifests
        self._payload_is_bag = False
        super().__init__(manifests[0].path)

    def entries(self) -> Iterator[ManifestEntry]:
        for lines in self._manifests:
            for entry in self._bag.entries(lines):
                if isinstance(entry, InvalidInput):
                    raise entry
                self._payload_is_bag |= entry.path == b"data/bagit.txt"
                yield entry

    def scope(self, root: Folder) -> bytes:
        folder = Path(os.fsdecode(root)).resolve()
        if folder == self._bag.folder.resolve():
            return PAYLOAD
        # If the payload is a bag too, both have a bagit.txt, but only the outer bag has data/bagit.txt.
        inside = folder / "data" if self._payload_is_bag else folder
        return PAYLOAD if os.path.isfile(inside / "bagit.txt") and os.path.isdir(folder / "data") else b""

    def _path_mapper(self, root: bytes) -> PathMapper:
        return (lambda path: path) if self.scope(root) else (lambda path: path.removeprefix(PAYLOAD))


class WholeBag(Manifest):
    """A bag that is verified against itself. A bad line raises no error: `problems` gives it as a reason."""

    def __init__(self, bag: Bag) -> None:
        for name in bag.manifests() + bag.manifests("tagmanifest"):
            if not algorithm_of(name):
                hint = f"{HASHES_HINT} To check the payload alone, give --manifest a manifest with one of those."
                raise InvalidInput(f"the bag cannot be validated: {bag.folder / name} has an unknown hash", hint)
        self._bag = bag
        super().__init__(bag.folder / "bagit.txt")

    def entries(self) -> Iterator[ManifestEntry]:
        for name in self._bag.manifests():
            with suppress(InvalidInput):
                yield from (
                    each for each in self._bag.entries(self._bag.lines(name)) if isinstance(each, ManifestEntry)
                )

    def scope(self, root: Folder) -> bytes:
        return PAYLOAD

    def problems(self, root: Folder, differences: Mapping[str, int], tick: Callable[[], None]) -> list[str]:
        return reasons_against(self._bag, differences, tick)

    def _path_mapper(self, root: bytes) -> PathMapper:
        def as_stored(path: bytes) -> bytes:
            """Some file systems change the Unicode normal form of a name, which does not make a bag invalid."""
            if path.isascii() or os.path.lexists(os.path.join(root, path)):
                return path
            forms = (os.fsencode(unicodedata.normalize(form, os.fsdecode(path))) for form in ("NFC", "NFD"))
            return next((form for form in forms if os.path.lexists(os.path.join(root, form))), path)

        return as_stored
