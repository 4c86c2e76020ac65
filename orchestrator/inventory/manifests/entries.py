"""The entries that are read from a manifest or written to one, and the hashes that they may use."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# Strongest first.
DIGEST_BYTES = {
    "sha512": 64,
    "sha3_512": 64,
    "blake2b": 64,
    "sha384": 48,
    "sha3_384": 48,
    "sha256": 32,
    "sha3_256": 32,
    "sha512_256": 32,
    "blake3": 32,
    "blake2s": 32,
    "sha224": 28,
    "sha3_224": 28,
    "sha512_224": 28,
    "sha1": 20,
    "md5": 16,
    "crc32": 4,
}
HASHES_HINT = "The hashes that can be checked are MD5, SHA-1, SHA-2, SHA-3, BLAKE2b-512, BLAKE2s, BLAKE3 and CRC-32."
_SPELLINGS = {name.replace("_", ""): name for name in DIGEST_BYTES} | {"blake2b512": "blake2b", "blake2s256": "blake2s"}


class ManifestEntry(NamedTuple):
    """One file, as a manifest lists it. `algorithm` is hashlib's name for the hash, "blake3" or "crc32"."""

    path: bytes
    algorithm: str
    digest: bytes
    size: int | None
    line: int


class FileRecord(NamedTuple):
    """An entry of a revision, to export. `path` is relative to the root. `digest` is None if no bytes were read."""

    path: bytes
    kind: str
    size: int | None
    digest: bytes | None
    mtime_ns: int | None
    interpretation: str | None


def hashed_files(records: Iterable[FileRecord]) -> Iterator[tuple[FileRecord, bytes]]:
    """The regular files that have a digest. The checksum formats list only these."""
    return ((record, record.digest) for record in records if record.kind == "file" and record.digest is not None)


def algorithm_named(spelling: str) -> str | None:
    """Our name for a hash that a tool calls SHA256, SHA2-256, sha-256 or SHA512/256."""
    return _SPELLINGS.get(re.sub(r"[-_/ ]|(?<=sha512)t", "", spelling.lower().replace("sha2-", "sha")))
