"""Reads and writes the tag files of a BagIt bag (RFC 8493, and the drafts before it)."""

from __future__ import annotations

import codecs
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from orchestrator import system
from orchestrator.errors import InvalidInput, Refused
from orchestrator.inventory.manifests.entries import (
    DIGEST_BYTES,
    HASHES_HINT,
    FileRecord,
    ManifestEntry,
    algorithm_named,
    hashed_files,
)
from orchestrator.inventory.manifests.lines import Lines
from orchestrator.inventory.manifests.manifest import Folder, Manifest, PathMapper

_AGENT = b"Bag-Software-Agent: durable-orchestrator\n"
_PAYLOAD = b"data/"
_MANIFEST_NAME = re.compile(r"manifest-([\w-]+)\.txt")
_OTHER_TAG_FILE = re.compile(r"bagit\.txt|bag-info\.txt|tagmanifest-[\w-]+\.txt")
_LINE = re.compile(rb"[ \t]*(\S+)[ \t]+\*?(.+)", re.DOTALL)


class BagManifest(Manifest):
    """A bag's payload manifest, whose paths begin with `data/`.

    The folder being verified may be the bag, of which only `data/` is covered. It may also be the payload itself, and
    then the paths lose `data/`.
    """

    def __init__(self, manifest: Path) -> None:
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
        # UTF-16 and UTF-32 are detected from the bytes, and UTF-8 needs no decoding.
        legacy = None if codecs.lookup(encoding).name.startswith("utf") else encoding
        self._algorithm = algorithm
        # Before version 1.0, a percent sign was not escaped.
        is_draft = fields.get("bagit-version", "1.0").startswith("0.")
        self._escape = re.compile(rb"%(0[AD])" if is_draft else rb"%(0[AaDd]|25)")
        self._payload_is_bag = False
        super().__init__(Lines(manifest, legacy))

    def entries(self) -> Iterator[ManifestEntry]:
        lines = self._lines
        for number, line in lines:
            if not line.strip() or line.lstrip().startswith(b"#"):
                continue
            if not (fields := _LINE.fullmatch(line)) or b"\r" in line:
                hint = "A bag's manifest has lines of 'HASH data/NAME'."
                raise lines.error(number, "is not a checksum line", hint, line)
            digest = lines.digest(number, self._algorithm, fields[1])
            path = lines.clean_path(number, self._escape.sub(lambda code: bytes([int(code[1], 16)]), fields[2]))
            if not path.startswith(_PAYLOAD):
                raise lines.error(number, "would leave the bag's payload", "Every path must begin with data/.", path)
            self._payload_is_bag |= path == b"data/bagit.txt"
            yield ManifestEntry(path, self._algorithm, digest, None, number)

    def scope(self, root: Folder) -> bytes:
        folder = Path(os.fsdecode(root)).resolve()
        if folder == self.path.parent.resolve():
            return _PAYLOAD
        # If the payload is a bag too, both have a bagit.txt, but only the outer bag has data/bagit.txt.
        inside = folder / "data" if self._payload_is_bag else folder
        return _PAYLOAD if os.path.isfile(inside / "bagit.txt") and os.path.isdir(folder / "data") else b""

    def _path_mapper(self, root: bytes) -> PathMapper:
        return (lambda path: path) if self.scope(root) else (lambda path: path.removeprefix(_PAYLOAD))


def find_payload_manifest(path: Path) -> Path | None:
    """The manifest to read if `path` is a folder or one of a bag's tag files, and otherwise None."""
    if path.is_dir():
        return _strongest_manifest(path)
    if not (path.parent / "bagit.txt").is_file():
        return None
    if _OTHER_TAG_FILE.fullmatch(path.name):
        return _strongest_manifest(path.parent)
    return path if _MANIFEST_NAME.fullmatch(path.name) else None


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


def write_bagit(records: Iterable[FileRecord], folder: Path, algorithm: str) -> list[bytes]:
    """Writes the tag files of a BagIt 1.0 bag. To complete the bag, put the inventoried folder beside them as `data`.

    A bag's names must be UTF-8. An earlier export in `folder` is replaced. Any other bag there raises `Refused`.
    """
    manifest, tag_manifest = f"manifest-{algorithm}.txt", f"tagmanifest-{algorithm}.txt"
    _require_no_other_bag(folder, {manifest, tag_manifest})
    folder.mkdir(parents=True, exist_ok=True)
    drafts = {name: folder / f".{name}.partial" for name in ("bag-info.txt", manifest, tag_manifest, "bagit.txt")}
    try:
        with drafts[manifest].open("wb") as out:
            size, count, left_out = _write_payload_manifest(records, out)
        today = datetime.now(UTC).date()
        drafts["bag-info.txt"].write_bytes(_AGENT + f"Bagging-Date: {today}\nPayload-Oxum: {size}.{count}\n".encode())
        drafts["bagit.txt"].write_bytes(b"BagIt-Version: 1.0\nTag-File-Character-Encoding: UTF-8\n")
        tags = (f"{_file_hash(drafts[name], algorithm)}  {name}\n" for name in ("bag-info.txt", "bagit.txt", manifest))
        drafts[tag_manifest].write_text("".join(tags))
        for draft in drafts.values():
            system.sync(draft)
        for name, draft in drafts.items():
            draft.replace(folder / name)
        system.sync_name(folder / manifest)
        system.sync_name(folder)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
    return left_out


def _write_payload_manifest(records: Iterable[FileRecord], out: BinaryIO) -> tuple[int, int, list[bytes]]:
    size, count, left_out = 0, 0, []
    for record, digest in hashed_files(records):
        try:
            path = record.path.decode()
        except UnicodeDecodeError:
            left_out.append(record.path)
            continue
        escaped = path.replace("%", "%25").replace("\n", "%0A").replace("\r", "%0D")
        out.write(f"{digest.hex()}  data/{escaped}\n".encode())
        size += record.size or 0
        count += 1
    return size, count, left_out


def _require_no_other_bag(folder: Path, ours: set[str]) -> None:
    if folder.exists() and not folder.is_dir():
        raise InvalidInput(f"{folder} is a file, and a bag is a folder", "Give --output a folder.")
    patterns = ("bagit.txt", "bag-info.txt", "manifest-*.txt", "tagmanifest-*.txt")
    present = {path.name for pattern in patterns for path in folder.glob(pattern)}
    info = folder / "bag-info.txt"
    as_written = re.escape(_AGENT) + rb"Bagging-Date: \S+\nPayload-Oxum: \S+\n"
    replaceable = info.is_file() and re.fullmatch(as_written, info.read_bytes())
    if present and not (replaceable and present <= {"bagit.txt", "bag-info.txt", *ours}):
        raise Refused(f"{folder} holds the tag files of another bag", "Give --output a new folder.")


def _file_hash(path: Path, algorithm: str) -> str:
    if algorithm == "blake3":
        from blake3 import blake3

        return blake3().update_mmap(path).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()
