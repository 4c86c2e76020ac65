"""Writes a revision's files in the formats that other tools read.

Every writer streams, keeps the order of its records, and returns the paths that its format cannot hold, which it has
left out. The checksum formats list only regular files that have a digest.
"""

from __future__ import annotations

import base64
import binascii
import codecs
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import BinaryIO, NamedTuple

from orchestrator import system
from orchestrator.errors import InvalidInput, Refused
from orchestrator.inventory.names import is_utf8, path_fields
from orchestrator.wording import shown

__all__ = [
    "FileRecord",
    "sums_line",
    "sums_lines",
    "write_bagit",
    "write_csv",
    "write_hashdeep",
    "write_jsonl",
    "write_sums",
]

_NEEDS_ESCAPE = re.compile(rb"[\\\n\r]").search
_AGENT = b"Bag-Software-Agent: durable-orchestrator\n"
_EPOCH = datetime(1970, 1, 1)
# What a spreadsheet would run, or would turn into another number or a date. Some accept the full-width signs too.
_NOT_KEPT_AS_TEXT = re.compile(
    r"[\t\r\n']|\s*[-=+@\uff0d\uff1d\uff0b\uff20]|(?![1-9][0-9]{0,10}\Z|0\Z)[ .,$(]*[0-9][-0-9 .,:/%eE+)]*\Z"
).match


class FileRecord(NamedTuple):
    """One entry of a revision. `path` is relative to the root, and `digest` is None where no bytes were read."""

    path: bytes
    kind: str
    size: int | None
    digest: bytes | None
    mtime_ns: int | None
    interpretation: str | None


def sums_line(path: bytes, digest: bytes) -> bytes:
    """The line that GNU sha256sum 9 writes for this file."""
    if _NEEDS_ESCAPE(path):
        escaped = path.replace(b"\\", b"\\\\").replace(b"\n", b"\\n").replace(b"\r", b"\\r")
        return b"\\%s  %s\n" % (digest.hex().encode(), escaped)
    # A bare "-" would mean standard input.
    return b"%s  %s\n" % (digest.hex().encode(), b"./-" if path == b"-" else path)


def sums_lines(folder: bytes, names: Sequence[bytes], digests: Sequence[bytes]) -> bytes:
    """The lines for some files of one folder, whose path is empty or ends in "/". Faster than one at a time."""
    everything = folder + b"".join(names)
    if b"\\" in everything or b"\n" in everything or b"\r" in everything or (not folder and b"-" in names):
        return b"".join(sums_line(folder + name, digest) for name, digest in zip(names, digests, strict=True))
    pieces = [b"", b"  " + folder, b"", b"\n"] * len(names)
    pieces[0::4], pieces[2::4] = map(binascii.hexlify, digests), names
    return b"".join(pieces)


def write_sums(records: Iterable[FileRecord], out: BinaryIO, algorithm: str) -> list[bytes]:
    """For `sha256sum -c` or `b3sum -c`, from inside the folder. The format holds any name, and names no hash."""
    for record, digest in _hashed(records):
        out.write(sums_line(record.path, digest))
    return []


def write_hashdeep(records: Iterable[FileRecord], out: BinaryIO, algorithm: str) -> list[bytes]:
    """For `hashdeep -a -k FILE -l -r .`, from inside the folder. It has no way to write a line break in a name."""
    if algorithm not in ("md5", "sha1", "sha256"):
        raise InvalidInput(
            f"hashdeep has no {algorithm} hash", "Export another format, or make an inventory with --hash sha256."
        )
    out.write(b"%%%% HASHDEEP-1.0\n%%%% size," + algorithm.encode() + b",filename\n")
    left_out = []
    for record, digest in _hashed(records):
        if b"\n" in record.path or record.path.endswith(b"\r"):
            left_out.append(record.path)
        else:
            out.write(b"%d,%s,./%s\n" % (record.size or 0, digest.hex().encode(), record.path))
    return left_out


def write_jsonl(records: Iterable[FileRecord], out: BinaryIO, algorithm: str) -> list[bytes]:
    """One JSON object for each entry of any kind."""
    for record in records:
        document = {
            **path_fields(record.path),
            "kind": record.kind,
            "size": record.size,
            "hash": record.digest.hex() if record.digest else None,
            "algorithm": algorithm if record.digest else None,
            "mtime_ns": record.mtime_ns,
            "interpretation": record.interpretation,
        }
        out.write(json.dumps(document).encode() + b"\n")
    return []


def write_csv(records: Iterable[FileRecord], out: BinaryIO, algorithm: str) -> list[bytes]:
    """One row for each entry of any kind. Where `path` is not the exact name, `path_base64` is."""
    # Without the byte-order mark, Excel reads UTF-8 as the system's legacy code page.
    out.write(codecs.BOM_UTF8 + b"path,kind,size,hash,algorithm,modified,interpretation,path_base64\r\n")
    for record in records:
        path = _as_text(shown(record.path))
        # Base64 can begin with "+" too.
        exact = "" if path.encode() == record.path else _as_text(base64.b64encode(record.path).decode())
        cells = (
            '"' + path.replace('"', '""') + '"',
            record.kind,
            "" if record.size is None else str(record.size),
            record.digest.hex() if record.digest else "",
            algorithm if record.digest else "",
            _timestamp(record.mtime_ns),
            record.interpretation or "",
            exact,
        )
        out.write(",".join(cells).encode() + b"\r\n")
    return []


def write_bagit(records: Iterable[FileRecord], folder: Path, algorithm: str) -> list[bytes]:
    """The tag files of a BagIt 1.0 bag, which is whole once the inventoried folder is put beside them as `data`.

    A bag's names must be UTF-8. An earlier export in `folder` is replaced; any other bag there is `Refused`.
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


def _hashed(records: Iterable[FileRecord]) -> Iterator[tuple[FileRecord, bytes]]:
    return ((record, record.digest) for record in records if record.kind == "file" and record.digest is not None)


def _as_text(cell: str) -> str:
    return "'" + cell if _NOT_KEPT_AS_TEXT(cell) else cell


def _timestamp(nanoseconds: int | None) -> str:
    if nanoseconds is None:
        return ""
    try:
        return (_EPOCH + timedelta(seconds=nanoseconds // 10**9)).isoformat() + "Z"
    except OverflowError:
        return ""


def _write_payload_manifest(records: Iterable[FileRecord], out: BinaryIO) -> tuple[int, int, list[bytes]]:
    size, count, left_out = 0, 0, []
    for record, digest in _hashed(records):
        if not is_utf8(record.path):
            left_out.append(record.path)
            continue
        path = record.path.replace(b"%", b"%25").replace(b"\n", b"%0A").replace(b"\r", b"%0D")
        out.write(b"%s  data/%s\n" % (digest.hex().encode(), path))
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
