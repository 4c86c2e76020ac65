"""Reads a manifest's lines, and checks the digests and paths in them."""

from __future__ import annotations

import binascii
import codecs
import json
import re
from collections.abc import Iterator
from pathlib import Path

from orchestrator.errors import InvalidInput
from orchestrator.inventory.manifests.entries import (
    DIGEST_BYTES,
)
from orchestrator.wording import shown

_MAX_LINE_BYTES = 2**20
_CHUNK_BYTES = 2**16
_DRIVE = re.compile(rb"(?://\?/)?([A-Za-z]:)(?=/|\Z)")


class Lines:
    """A file's numbered lines, read in bounded memory.

    UTF-16, UTF-32 and a given `encoding` are converted to UTF-8. Any other bytes are left as they are.
    """

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        self._encoding = encoding
        head = next(self._chunks(), b"")
        self.from_windows = head.partition(b"\n")[0].endswith(b"\r")
        self._end = b"\n"
        # `sha256sum -z` ends its lines with NUL. NULs after ordinary lines are damage, which must be reported.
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
                # Files that were concatenated have a byte-order mark in the middle.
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
        """The path without `./` and doubled slashes. A path with `..` in it is refused."""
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


def from_windows(path: bytes) -> bytes:
    """The path with slashes. `C:\\a` becomes `/C:/a`, so that it counts as absolute."""
    path = path.replace(b"\\", b"/")
    drive = _DRIVE.match(path)
    return b"/" + drive[1].upper() + path[drive.end() :] if drive else path
