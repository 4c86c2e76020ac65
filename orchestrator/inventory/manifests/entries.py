"""What the manifest formats have in common: numbered lines, digests and paths."""

from __future__ import annotations

import binascii
import codecs
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from orchestrator.errors import InvalidInput
from orchestrator.wording import shown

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
    "sha224": 28,
    "sha3_224": 28,
    "sha512_224": 28,
    "sha1": 20,
    "md5": 16,
}
HASHES_HINT = "The hashes that can be checked are MD5, SHA-1, SHA-2, SHA-3, BLAKE2b and BLAKE3."
_SPELLINGS = {name.replace("_", ""): name for name in DIGEST_BYTES} | {"blake2b512": "blake2b"}
_MAX_LINE_BYTES = 2**20
_CHUNK_BYTES = 2**16
_DRIVE = re.compile(rb"(?://\?/)?([A-Za-z]:)(?=/|\Z)")


class ManifestEntry(NamedTuple):
    """One file, as a manifest lists it. `algorithm` is hashlib's name for the hash, or "blake3"."""

    path: bytes
    algorithm: str
    digest: bytes
    size: int | None
    line: int


class Lines:
    """A file's numbered lines, in bounded memory. UTF-16 and UTF-32 come as UTF-8, and other bytes as they are."""

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        self._encoding = encoding
        head = next(self._chunks(), b"")
        self.from_windows = head.partition(b"\n")[0].endswith(b"\r")
        self._end = b"\n"
        # `sha256sum -z` ends its lines with NUL. Zeros after ordinary lines are damage, and must be reported.
        if b"\0" in head and not re.search(rb"\n\\?[0-9A-Fa-f]{32}|\n\0", head[: head.index(b"\0") + 1]):
            self._end = b"\0"
        elif b"\r" in head and b"\n" not in head:
            self._end = b"\r"

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        number, rest = 0, b""
        padding = b"" if self._end == b"\0" else b"\r"
        for chunk in self._chunks():
            *lines, rest = (rest + chunk).split(self._end)
            for line in lines:
                number += 1
                # Files that were joined have a byte-order mark in the middle.
                yield number, line.removeprefix(codecs.BOM_UTF8).rstrip(padding)
            if len(rest) > _MAX_LINE_BYTES:
                raise self.error(number + 1, "is over the limit of 1 MiB for a line", "Check that this is a manifest.")
        if rest := rest.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a").rstrip(padding):
            yield number + 1, rest

    def error(self, number: int, problem: str, hint: str, quoting: bytes | None = None) -> InvalidInput:
        quote = "" if quoting is None else f"{shown(quoting[:200])!r} "
        return InvalidInput(f"{self.path}, line {number}: {quote}{problem}", hint)

    def digest(self, number: int, algorithm: str, text: bytes) -> bytes:
        try:
            digest = binascii.unhexlify(text)
        except binascii.Error:
            digest = b""
        if len(digest) != DIGEST_BYTES[algorithm]:
            hint = f"That takes {2 * DIGEST_BYTES[algorithm]} hexadecimal digits."
            raise self.error(number, f"is not a {algorithm} hash", hint, text)
        return digest

    def clean_path(self, number: int, written: bytes) -> bytes:
        """The path without `./` and doubled slashes. One that climbs out of its folder is refused."""
        names = written.split(b"/")
        if b".." in names:
            hint = "Make the manifest from inside the folder, so that no path has '..' in it."
            raise self.error(number, "would leave the folder", hint, written)
        if names[-1] in (b"", b".") or b"\0" in written:
            raise self.error(number, "is not the name of a file", "Correct the line, or remove it.", written)
        if b"." not in names and b"" not in names:
            return written
        return (b"" if names[0] else b"/") + b"/".join(name for name in names if name not in (b"", b"."))

    def _chunks(self) -> Iterator[bytes]:
        try:
            with self.path.open("rb") as file:
                chunk = file.read(_CHUNK_BYTES)
                # Names are compared as bytes, so a code page is never guessed. JSON's rule finds only UTF encodings.
                found = json.detect_encoding(chunk)
                encoding = self._encoding if found.startswith("utf-8") else found
                decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
                while chunk:
                    yield decoder.decode(chunk).encode() if decoder else chunk
                    chunk = file.read(_CHUNK_BYTES)
                if decoder:
                    decoder.decode(b"", final=True)
        except OSError as error:
            raise InvalidInput(f"cannot read the manifest {self.path}: {error.strerror}", "Check the path.") from None
        except UnicodeError:
            raise InvalidInput(
                f"{self.path} is not valid {encoding} text", "Check that it is a manifest, and that it is whole."
            ) from None


def algorithm_named(spelling: str) -> str | None:
    """Our name for a hash that a tool calls SHA256, SHA2-256, sha-256 or SHA512/256."""
    return _SPELLINGS.get(re.sub(r"[-_/]|(?<=sha512)t", "", spelling.lower().replace("sha2-", "sha")))


def from_windows(path: bytes) -> bytes:
    """The path with slashes. `C:\\a` becomes `/C:/a`, so that it counts as absolute."""
    path = path.replace(b"\\", b"/")
    drive = _DRIVE.match(path)
    return b"/" + drive[1].upper() + path[drive.end() :] if drive else path
