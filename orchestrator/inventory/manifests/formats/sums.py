"""Reads and writes the checksum files of sha256sum, shasum, md5, b3sum, rhash, certutil and `openssl dgst`."""

from __future__ import annotations

import binascii
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import BinaryIO

from orchestrator.inventory.manifests.entries import (
    HASHES_HINT,
    FileRecord,
    ManifestEntry,
    algorithm_named,
    hashed_files,
)
from orchestrator.inventory.manifests.lines import Lines
from orchestrator.inventory.manifests.paths import from_windows
from orchestrator.inventory.manifests.untagged import UntaggedManifest, algorithm_in_name

# md5deep puts the size first with -z, and a comma after the hash with -c.
_PLAIN = re.compile(rb"[ \t]*(?:\d{1,18}  )?(\\?)([0-9A-Fa-f]{32,})(?:[ \t][ *]?|,)(.+)", re.DOTALL)
_PLAIN_CRC = re.compile(rb"[ \t]*(\\?)([0-9A-Fa-f]{8}) [ *](.+)", re.DOTALL)
_TAGGED = re.compile(rb"[ \t]*(\\?)([A-Za-z][\w/-]{1,20}) {0,3}\((.+)\) ?= ?(\w+)[ \t]*", re.DOTALL)
_CERTUTIL = re.compile(rb"\s*(\w+) hash of (.+):\s*")
_RUNS_ON = re.compile(rb"\r\\?(?:[0-9A-Fa-f]{32}|[A-Z][\w/-]{1,20} ?\()")
_ESCAPES = {b"\\\\": b"\\", b"\\n": b"\n", b"\\r": b"\r"}
_NEEDS_ESCAPE = re.compile(rb"[\\\n\r]").search
_FORMS_HINT = (
    "A manifest has lines of 'HASH  NAME' or 'SHA256 (NAME) = HASH', or is a CSV file with the columns 'path' and "
    "'hash', a JSON Lines, SFV or hashdeep file, or a BagIt bag."
)

NumberedLines = Iterable[tuple[int, bytes]]


def is_sums_line(line: bytes) -> bool:
    return any(form.fullmatch(line) for form in (_PLAIN, _PLAIN_CRC, _TAGGED))


class SumsManifest(UntaggedManifest):
    def entries(self) -> Iterator[ManifestEntry]:
        lines = self._lines
        # Eight digits may well be a date, so they count as a CRC only in a file that begins with one.
        first = lines.first(b"#;")
        plain_form = _PLAIN_CRC if _PLAIN_CRC.fullmatch(first) and not _PLAIN.fullmatch(first) else _PLAIN
        for number, line in _with_implied_name(lines) or _with_certutil_joined(_without_signature(lines)):
            algorithm: str | None
            if plain := plain_form.fullmatch(line):
                escaped, digits, name = plain.groups()
                algorithm = self._algorithm_of(number, digits)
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


def _with_implied_name(lines: Lines) -> NumberedLines | None:
    """The full line for a file such as `disk.iso.sha256` that holds only a hash, and None for any other file."""
    if not algorithm_in_name(lines.path.suffix):
        return None
    filled = list(islice(((number, line) for number, line in lines if line.strip()), 2))
    # sha256sum gives the name "-" to what it read from a pipe.
    if len(filled) == 1 and (bare := re.fullmatch(rb"\s*([0-9A-Fa-f]{32,})(?: [ *]-)?\s*", filled[0][1])):
        return [(filled[0][0], bare[1] + b"  " + os.fsencode(lines.path.stem))]
    return None


def _with_certutil_joined(lines: NumberedLines) -> NumberedLines:
    """Turns the three lines that Windows' `certutil -hashfile` prints for each file into one tagged line."""
    rest = iter(lines)
    for number, line in rest:
        if b" hash of " in line and (heading := _CERTUTIL.fullmatch(line)) and not is_sums_line(line):
            pairs = next((following.split() for _, following in rest if following.strip()), [])
            # Older releases put a space after each byte, and the word "file" before the name.
            name = heading[2].removeprefix(b"file ") if len(pairs) > 1 else heading[2]
            yield number, b"%s (%s) = %s" % (heading[1], name, b"".join(pairs))
        elif not line.startswith(b"CertUtil: -hashfile command completed"):
            yield number, line


def _without_signature(lines: Lines) -> NumberedLines:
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
