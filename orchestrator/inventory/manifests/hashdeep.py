"""Reads hashdeep's files, and works out which of their folders is the one being verified."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from orchestrator.inventory.manifests.entries import DIGEST_BYTES, Lines, ManifestEntry, algorithm_named, from_windows

_HEADER = b"%%%%"
_INVOKED_FROM = b"## Invoked from: "
_COLUMNS_HINT = "hashdeep's second line reads like '%%%% size,md5,sha256,filename'."


class Origin(NamedTuple):
    """Where hashdeep was run and with what command, by its own comments. Empty where they do not say."""

    folder: bytes = b""
    command: bytes = b""
    windows: bool = False


def is_hashdeep(lines: Lines) -> bool:
    for _, line in lines:
        if line.strip() and not line.lstrip().startswith(b"#"):
            return line.lstrip().startswith(_HEADER)
    return False


def read_origin(lines: Lines) -> Origin:
    head = [line for _, line in islice(lines, 20)]
    for line, following in zip(head, [*head[1:], b""], strict=True):
        if line.startswith(_INVOKED_FROM):
            folder = line.removeprefix(_INVOKED_FROM)
            if re.match(rb"[A-Za-z]:\\|\\\\", folder):
                return Origin(b"/" + from_windows(folder).strip(b"/"), following, True)
            if folder.startswith(b"/"):
                return Origin(os.path.normpath(folder), following)
    return Origin()


def read_hashdeep(lines: Lines, origin: Origin) -> Iterator[ManifestEntry]:
    columns: list[str] = []
    algorithm, position = "", 0
    for number, line in lines:
        bare = line.strip()
        if not bare or bare.startswith(b"#") or bare == b"%%%% HASHDEEP-1.0":
            continue
        if bare.startswith(_HEADER):
            columns = [column.strip() for column in bare.removeprefix(_HEADER).decode("latin-1").lower().split(",")]
            algorithm, position = _strongest(lines, number, columns)
            continue
        if not columns:
            raise lines.error(number, "comes before the line that names the columns", _COLUMNS_HINT, line)
        fields = line.lstrip().split(b",", len(columns) - 1)
        if len(fields) < len(columns) or not fields[0].isdigit() or len(fields[0]) > 18:
            hint = "hashdeep cannot record a name with a line break in it. Correct the line, or remove it."
            raise lines.error(number, f"is not a size, {len(columns) - 2} hash(es) and a name", hint, line)
        if b"\r" in fields[-1] and re.search(rb"\r\d+,[0-9A-Fa-f]{32}", fields[-1]):
            raise lines.error(number, "runs on into the next", "Save the file with one kind of line ending.")
        path = lines.clean_path(number, from_windows(fields[-1]) if origin.windows else fields[-1])
        yield ManifestEntry(path, algorithm, lines.digest(number, algorithm, fields[position]), int(fields[0]), number)
    if not columns:
        raise lines.error(2, "should name the columns", _COLUMNS_HINT)


def _strongest(lines: Lines, number: int, columns: list[str]) -> tuple[str, int]:
    if columns[0] != "size" or columns[-1] != "filename":
        raise lines.error(number, "is not a header of hashdeep 1.0", _COLUMNS_HINT)
    positions = {algorithm_named(column): position for position, column in enumerate(columns)}
    for algorithm in DIGEST_BYTES:
        if algorithm in positions:
            return algorithm, positions[algorithm]
    raise lines.error(number, "names no hash that can be checked", "Run hashdeep with -c sha256.")


def original_of(root: bytes, origin: Origin, sample: list[bytes]) -> bytes:
    """The folder of which `root` is a copy: the one that hashdeep was given, or else the one that it ran in.

    `sample` is some of the listed paths, made absolute. Where they fit both, the one that finds more of them wins.
    """
    command = (origin.command.replace(b"\\", b"/") if origin.windows else origin.command).rstrip()
    # The command is recorded without quotes, so its last argument may begin after any space.
    endings = [command[space.end() :] for space in re.finditer(rb" ", command[:4096])]
    if origin.windows:
        endings = [from_windows(ending) for ending in endings]
    given = [os.path.normpath(os.path.join(origin.folder, ending)) for ending in endings]

    def found(folder: bytes) -> tuple[bool, int]:
        prefix = folder.rstrip(b"/") + b"/"
        inside = [path[len(prefix) :] for path in sample if path.startswith(prefix)]
        return len(inside) == len(sample), sum(os.path.lexists(os.path.join(root, path)) for path in inside)

    return max([origin.folder, *given], key=found)
