"""Reads and writes the checksum files of sha256sum, shasum, md5, b3sum and `openssl dgst`."""

from __future__ import annotations

import binascii
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO

from orchestrator.errors import InvalidInput
from orchestrator.inventory.manifests.entries import (
    HASHES_HINT,
    FileRecord,
    ManifestEntry,
    algorithm_named,
    hashed_files,
)
from orchestrator.inventory.manifests.lines import Lines, from_windows
from orchestrator.inventory.manifests.manifest import Manifest

_PLAIN = re.compile(rb"[ \t]*(\\?)([0-9A-Fa-f]{32,})[ \t][ *]?(.+)", re.DOTALL)
_TAGGED = re.compile(rb"[ \t]*(\\?)([A-Za-z][\w/-]{1,20}) {0,3}\((.+)\) ?= ?(\w+)[ \t]*", re.DOTALL)
_RUNS_ON = re.compile(rb"\r\\?(?:[0-9A-Fa-f]{32}|[A-Z][\w/-]{1,20} ?\()")
_ESCAPES = {b"\\\\": b"\\", b"\\n": b"\n", b"\\r": b"\r"}
_NEEDS_ESCAPE = re.compile(rb"[\\\n\r]").search
_BY_LENGTH = {32: "md5", 40: "sha1", 56: "sha224", 64: "sha256", 96: "sha384", 128: "sha512"}
_FORMS_HINT = "A manifest has lines of 'HASH  NAME' or 'SHA256 (NAME) = HASH', or is a hashdeep file or a BagIt bag."


class SumsManifest(Manifest):
    def __init__(self, lines: Lines) -> None:
        super().__init__(lines)
        if not self.algorithms:
            raise InvalidInput(f"{self.path} lists no files", "Check that it is the right file.")

    def entries(self) -> Iterator[ManifestEntry]:
        lines = self._lines
        by_length = _BY_LENGTH | _algorithms_by_file_name(lines.path.name.lower())
        for number, line in _without_signature(lines):
            algorithm: str | None
            if plain := _PLAIN.fullmatch(line):
                escaped, digits, name = plain.groups()
                if not (algorithm := by_length.get(len(digits))):
                    raise lines.error(number, f"has {len(digits)} digits, which no known hash has", HASHES_HINT, digits)
            elif tagged := _TAGGED.fullmatch(line):
                escaped, tag, name, digits = tagged.groups()
                if not (algorithm := algorithm_named(tag.decode())):
                    raise lines.error(number, "is not a known hash", HASHES_HINT, tag)
            elif not line.strip() or line.lstrip().startswith((b"#", b";")):
                continue
            else:
                raise lines.error(number, "is not a checksum line", _FORMS_HINT, line)
            if b"\r" in name and _RUNS_ON.search(name):
                raise lines.error(number, "runs on into the next", "Save the file with one kind of line ending.")
            if escaped:
                name = _unescaped(lines, number, name)
            elif lines.from_windows:
                # GNU tools escape a backslash in a name, so an unescaped one from Windows separates folders.
                name = from_windows(name)
            digest = lines.digest(number, algorithm, digits)
            yield ManifestEntry(lines.clean_path(number, name), algorithm, digest, None, number)


def _algorithms_by_file_name(name: str) -> dict[int, str]:
    """Untagged BLAKE sums look exactly like SHA-2 ones. Only the customary file names tell them apart."""
    if name.endswith((".b3", ".blake3")) or name.startswith("b3sums"):
        return {64: "blake3"}
    if name.endswith((".b2", ".blake2", ".blake2b")) or name.startswith("b2sums"):
        return {128: "blake2b"}
    return {}


def _without_signature(lines: Lines) -> Iterator[tuple[int, bytes]]:
    """The lines without the OpenPGP header and signature that distributors often put around their sums."""
    skip_to, began = None, 0
    for number, line in lines:
        if skip_to is not None:
            if line.strip() == skip_to:
                skip_to = None
        elif line == b"-----BEGIN PGP SIGNED MESSAGE-----":
            skip_to, began = b"", number
        elif line == b"-----BEGIN PGP SIGNATURE-----":
            skip_to, began = b"-----END PGP SIGNATURE-----", number
        else:
            yield number, line
    if skip_to is not None:
        raise lines.error(began, "begins a PGP block that never ends", "Check that the file is whole.")


def _unescaped(lines: Lines, number: int, name: bytes) -> bytes:
    try:
        return re.sub(rb"\\.?", lambda escape: _ESCAPES[escape[0]], name)
    except KeyError:
        raise lines.error(number, "has an unknown escape", "Only \\\\, \\n and \\r are defined.", name) from None


def sums_line(path: bytes, digest: bytes) -> bytes:
    """The line that GNU sha256sum 9 writes for this file."""
    if _NEEDS_ESCAPE(path):
        escaped = path.replace(b"\\", b"\\\\").replace(b"\n", b"\\n").replace(b"\r", b"\\r")
        return b"\\%s  %s\n" % (digest.hex().encode(), escaped)
    # A bare "-" would mean standard input.
    return b"%s  %s\n" % (digest.hex().encode(), b"./-" if path == b"-" else path)


def sums_lines(folder: bytes, names: Sequence[bytes], digests: Sequence[bytes]) -> bytes:
    """A faster `sums_line` for many files of one folder. `folder` is empty or ends in "/"."""
    everything = folder + b"".join(names)
    if b"\\" in everything or b"\n" in everything or b"\r" in everything or (not folder and b"-" in names):
        return b"".join(sums_line(folder + name, digest) for name, digest in zip(names, digests, strict=True))
    pieces = [b"", b"  " + folder, b"", b"\n"] * len(names)
    pieces[0::4], pieces[2::4] = map(binascii.hexlify, digests), names
    return b"".join(pieces)


def write_sums(records: Iterable[FileRecord], out: BinaryIO, algorithm: str) -> list[bytes]:
    """For `sha256sum -c` or `b3sum -c`, from inside the folder. The format can hold any name."""
    for record, digest in hashed_files(records):
        out.write(sums_line(record.path, digest))
    return []
