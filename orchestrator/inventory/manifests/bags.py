"""Reads the payload manifest of a BagIt bag (RFC 8493, and the drafts before it)."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from orchestrator.errors import InvalidInput
from orchestrator.inventory.manifests.entries import DIGEST_BYTES, HASHES_HINT, Lines, ManifestEntry, algorithm_named

PAYLOAD = b"data/"
_MANIFEST_NAME = re.compile(r"manifest-([\w-]+)\.txt")
_OTHER_TAG_FILE = re.compile(r"bagit\.txt|bag-info\.txt|tagmanifest-[\w-]+\.txt")
_LINE = re.compile(rb"[ \t]*(\S+)[ \t]+\*?(.+)", re.DOTALL)


class Bag(NamedTuple):
    lines: Lines
    algorithm: str
    encodes_percent: bool


def find_bag(path: Path) -> Bag | None:
    """The bag that this folder is, or that this file is a tag file of. None for a file that is neither."""
    if path.is_dir():
        return _open(_strongest_manifest(path))
    declared = (path.parent / "bagit.txt").is_file()
    if declared and _OTHER_TAG_FILE.fullmatch(path.name):
        return _open(_strongest_manifest(path.parent))
    if declared and _MANIFEST_NAME.fullmatch(path.name):
        return _open(path)
    return None


def read_bag(bag: Bag) -> Iterator[ManifestEntry]:
    lines = bag.lines
    encoded = re.compile(rb"%(0[AaDd]|25)" if bag.encodes_percent else rb"%(0[AD])")
    for number, line in lines:
        if not line.strip() or line.lstrip().startswith(b"#"):
            continue
        if not (fields := _LINE.fullmatch(line)) or b"\r" in line:
            raise lines.error(number, "is not a checksum line", "A bag's manifest has lines of 'HASH data/NAME'.", line)
        digest = lines.digest(number, bag.algorithm, fields[1])
        path = lines.clean_path(number, encoded.sub(lambda code: bytes([int(code[1], 16)]), fields[2]))
        if not path.startswith(PAYLOAD):
            raise lines.error(number, "would leave the bag's payload", "Every path must begin with data/.", path)
        yield ManifestEntry(path, bag.algorithm, digest, None, number)


def _algorithm_of(name: str) -> str | None:
    named = _MANIFEST_NAME.fullmatch(name)
    return algorithm_named(named[1]) if named else None


def _strongest_manifest(folder: Path) -> Path:
    manifests = {_algorithm_of(path.name): path for path in folder.glob("manifest-*.txt") if path.is_file()}
    for algorithm in DIGEST_BYTES:
        if algorithm in manifests:
            return manifests[algorithm]
    if manifests:
        raise InvalidInput(f"the bag {folder} has no manifest with a known hash", HASHES_HINT)
    raise InvalidInput(f"{folder} is not a BagIt bag: it has no manifest-*.txt", "Name the manifest file itself.")


def _open(manifest: Path) -> Bag:
    if not (algorithm := _algorithm_of(manifest.name)):
        raise InvalidInput(f"{manifest} is not named for a known hash", HASHES_HINT)
    declaration = manifest.with_name("bagit.txt")
    fields = {}
    if os.path.isfile(declaration):
        for _, line in islice(Lines(declaration), 20):
            label, _, value = line.decode("latin-1").partition(":")
            fields[label.strip().lower()] = value.strip()
    encoding = fields.get("tag-file-character-encoding", "utf-8")
    try:
        b"text".decode(encoding, "replace")
    except (LookupError, ValueError):
        raise InvalidInput(f"{declaration} names the unknown encoding {encoding!r}", "Bags use UTF-8.") from None
    # UTF-16 and UTF-32 are known by their bytes, and UTF-8 needs no decoding.
    legacy = None if codecs.lookup(encoding).name.startswith("utf") else encoding
    # Before version 1.0, a percent sign stood for itself.
    return Bag(Lines(manifest, legacy), algorithm, not fields.get("bagit-version", "1.0").startswith("0."))
