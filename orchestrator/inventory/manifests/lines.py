"""Reads a manifest's lines, and checks the digests and paths in them."""

from __future__ import annotations

import binascii
import codecs
import json
import re
from collections.abc import Iterator
from pathlib import Path

from orchestrator.errors import InvalidInput
from orchestrator.inventory.manifests.entries import DIGEST_BYTES
from orchestrator.inventory.manifests.paths import cleaned
from orchestrator.wording import shown

_MAX_LINE_BYTES = 2**20
_CHUNK_BYTES = 2**16
_BEGINS_AS_SUMS = re.compile(rb"[ \d]{0,20}[0-9A-Fa-f]{32}|[\w/-]+ *\(|%%%%").match


class Lines:
    """A file's numbered lines, read in bounded memory.

    UTF-16, UTF-32 and a given `encoding` are converted to UTF-8. Any other bytes are left as they are.
    """

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path = path
        self._encoding = encoding
        self.is_wide = False
        """Whether the file is in UTF-16 or UTF-32."""
        head = next(self._chunks(), b"")
        self.from_windows = head.partition(b"\n")[0].endswith(b"\r")
        self._end = b"\n"
        # `sha256sum -z` ends its lines with NUL. NULs after ordinary lines are damage, which must be reported.
        first = head[: head.find(b"\0") + 1]
        if _BEGINS_AS_SUMS(first) and not re.search(rb"\n\\?[0-9A-Fa-f]{32}|\n\0", first):
            self._end = b"\0"
        elif b"\r" in head and b"\n" not in head:
            self._end = b"\r"

    def __iter__(self) -> Iterator[tuple[int, bytes]]:
        padding = b"" if self._end == b"\0" else b"\r"
        for number, line in enumerate(self._split(), 1):
            yield number, line.rstrip(padding)

    def as_text(self) -> Iterator[str]:
        """The lines with their endings, for a format in which a name may span lines."""
        return ((line + self._end).decode(errors="surrogateescape") for line in self._split())

    def first(self, comments: bytes = b"#") -> bytes:
        """The first line that is not blank and does not begin with one of `comments`, without spaces around it."""
        return next((bare for _, line in self if (bare := line.strip()) and bare[0] not in comments), b"")

    def error(self, number: int, problem: str, hint: str, quoting: bytes | None = None) -> InvalidInput:
        return line_error(self.path, number, problem, hint, quoting)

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
        if path := cleaned(written):
            return path
        if b".." in written.split(b"/"):
            hint = "Make the manifest from inside the folder, so that no path has '..' in it."
            raise self.error(number, "would leave the folder", hint, written)
        raise self.error(number, "is not the name of a file", "Correct the line, or remove it.", written)

    def _split(self) -> Iterator[bytes]:
        count, rest = 0, b""
        for chunk in self._chunks():
            *lines, rest = (rest + chunk).split(self._end)
            count += len(lines)
            for line in lines:
                # Files that were concatenated have a byte-order mark in the middle.
                yield line.removeprefix(codecs.BOM_UTF8)
            if len(rest) > _MAX_LINE_BYTES:
                raise self.error(count + 1, "is over the limit of 1 MiB for a line", "Check that this is a manifest.")
        if rest := rest.removeprefix(codecs.BOM_UTF8).removesuffix(b"\x1a"):
            yield rest

    def _chunks(self) -> Iterator[bytes]:
        try:
            with self.path.open("rb") as file:
                chunk = file.read(_CHUNK_BYTES)
                # Names are compared as bytes, so no code page is guessed here. JSON's rule finds only UTF encodings.
                found = json.detect_encoding(chunk)
                self.is_wide = not found.startswith("utf-8")
                encoding = found if self.is_wide else self._encoding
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


def line_error(path: Path, number: int, problem: str, hint: str, quoting: bytes | None = None) -> InvalidInput:
    quote = "" if quoting is None else f"{quoted(quoting)} "
    return InvalidInput(f"{path}, line {number}: {quote}{problem}", hint)


def quoted(text: bytes) -> str:
    """A name or a line for a message: short, in quotes, and safe to print."""
    return repr(shown(text[:200]))
