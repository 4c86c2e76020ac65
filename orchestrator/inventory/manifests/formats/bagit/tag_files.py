"""Finds a bag's tag files and reads their lines. A link that leads out of the bag is never followed."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from orchestrator.errors import InvalidInput
from orchestrator.inventory.manifests.entries import ManifestEntry, algorithm_named
from orchestrator.inventory.manifests.files import size_inside
from orchestrator.inventory.manifests.lines import Lines

PAYLOAD = b"data/"
MANIFEST_NAME = re.compile(r"(tag)?manifest-([\w-]+)\.txt")

_LINE = re.compile(rb"[ \t]*(\S+)[ \t]+\*?([^\r]+)")
_ESCAPE = re.compile(rb"%(0[AaDd]|25)")
# Before version 1.0, a percent sign was not escaped.
DRAFT_ESCAPE = re.compile(rb"%(0[AD])")


class Bag:
    """A bag's folder, with what its bagit.txt declares. That is read leniently here, and judged by the validation."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        fields = {}
        for _, line in islice(Lines(folder / "bagit.txt"), 20) if self.has("bagit.txt") else ():
            label, _, value = line.decode("latin-1").partition(":")
            fields[label.strip().lower()] = value.strip()
        self.version = fields.get("bagit-version", "1.0")
        self.is_draft = self.version.startswith("0.")
        self.declared_encoding = fields.get("tag-file-character-encoding", "UTF-8")
        self.encoding = _codec(self.declared_encoding)
        """Python's name for the declared encoding, or None if it has none."""

    def has(self, name: str | bytes) -> bool:
        return size_inside(os.fsencode(self.folder), os.fsencode(name)) is not None

    def manifests(self, prefix: str = "manifest") -> list[str]:
        """The names of the payload manifests, or with the prefix "tagmanifest" those of the tag manifests."""
        names = sorted(os.listdir(self.folder))
        return [name for name in names if name.startswith(prefix) and MANIFEST_NAME.fullmatch(name)]

    def lines(self, name: str) -> Lines:
        if not self.has(name):
            raise InvalidInput(f"{self.folder / name} is not a regular file inside the bag", "Put the file there.")
        return self.lines_at(self.folder / name)

    def lines_at(self, path: Path) -> Lines:
        # UTF-16 and UTF-32 are detected from the bytes, and UTF-8 needs no decoding.
        return Lines(path, None if (self.encoding or "utf").startswith("utf") else self.encoding)

    def entries(self, lines: Lines) -> Iterator[ManifestEntry | InvalidInput]:
        """Yields an entry for each line of a payload or tag manifest, or else what is wrong with that line."""
        algorithm, lists_payload = algorithm_of(lines.path.name), not lines.path.name.startswith("tag")
        assert algorithm
        for number, line in lines:
            if not line.strip() or line.lstrip().startswith(b"#"):
                continue
            try:
                if not (fields := _LINE.fullmatch(line)):
                    hint = "A bag's manifest has lines of 'HASH data/NAME'."
                    raise lines.error(number, "is not a checksum line", hint, line)
                digest = lines.digest(number, algorithm, fields[1])
                path = (self.payload_path if lists_payload else self._tag_path)(lines, number, fields[2])
                yield ManifestEntry(path, algorithm, digest, None, number)
            except InvalidInput as error:
                yield error

    def payload_path(self, lines: Lines, number: int, written: bytes) -> bytes:
        path = lines.clean_path(number, self._unescaped(written))
        if not path.startswith(PAYLOAD):
            raise lines.error(number, "would leave the bag's payload", "Every path must begin with data/.", path)
        return path

    def _tag_path(self, lines: Lines, number: int, written: bytes) -> bytes:
        path = lines.clean_path(number, self._unescaped(written))
        if path.startswith((b"/", b"~", PAYLOAD)):
            raise lines.error(number, "is not a tag file of the bag", "Remove the line.", path)
        return path

    def _unescaped(self, written: bytes) -> bytes:
        return (DRAFT_ESCAPE if self.is_draft else _ESCAPE).sub(lambda code: bytes([int(code[1], 16)]), written)


def algorithm_of(manifest: str) -> str | None:
    """The hash that a manifest is named for, if it can be checked. BagIt allows no mere checksum such as CRC-32."""
    named = MANIFEST_NAME.fullmatch(manifest)
    algorithm = algorithm_named(named[2]) if named else None
    return None if algorithm == "crc32" else algorithm


def _codec(name: str) -> str | None:
    try:
        b"text".decode(name, "replace")
    except (LookupError, ValueError):
        return None
    return codecs.lookup(name).name
