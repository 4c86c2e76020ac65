"""Reads and writes hashdeep's files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import BinaryIO, NamedTuple

from orchestrator.errors import InvalidInput
from orchestrator.inventory.manifests.entries import (
    DIGEST_BYTES,
    FileRecord,
    ManifestEntry,
    algorithm_named,
    hashed_files,
)
from orchestrator.inventory.manifests.lines import Lines
from orchestrator.inventory.manifests.manifest import Manifest
from orchestrator.inventory.manifests.paths import PathMapper, from_windows, mapper_into, paths_to

_HEADER = b"%%%%"
_INVOKED_FROM = b"## Invoked from: "
_COLUMNS_HINT = "hashdeep's second line reads like '%%%% size,md5,sha256,filename'."


class _Origin(NamedTuple):
    """The folder and the command that hashdeep recorded in its comments. Both are empty if it recorded none."""

    folder: bytes = b""
    command: bytes = b""
    windows: bool = False


def is_hashdeep(lines: Lines) -> bool:
    return lines.first().startswith(_HEADER)


def _read_origin(lines: Lines) -> _Origin:
    head = [line for _, line in islice(lines, 20)]
    for line, following in zip(head, [*head[1:], b""], strict=True):
        if line.startswith(_INVOKED_FROM):
            folder = line.removeprefix(_INVOKED_FROM)
            if re.match(rb"[A-Za-z]:\\|\\\\", folder):
                return _Origin(b"/" + from_windows(folder).strip(b"/"), following, True)
            if folder.startswith(b"/"):
                return _Origin(os.path.normpath(folder), following)
    return _Origin()


class HashdeepManifest(Manifest):
    def __init__(self, lines: Lines) -> None:
        self._lines, self._origin = lines, _read_origin(lines)
        super().__init__(lines.path)

    def entries(self) -> Iterator[ManifestEntry]:
        lines = self._lines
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
            path = lines.clean_path(number, from_windows(fields[-1]) if self._origin.windows else fields[-1])
            digest = lines.digest(number, algorithm, fields[position])
            yield ManifestEntry(path, algorithm, digest, int(fields[0]), number)
        if not columns:
            raise lines.error(2, "should name the columns", _COLUMNS_HINT)

    def _path_mapper(self, root: bytes) -> PathMapper:
        start = self._origin.folder
        if not start:
            return super()._path_mapper(root)
        sample = [os.path.join(start, path) for path in self._paths.sample]
        inside = mapper_into(paths_to(root, sample))
        if not any(map(inside, sample)):  # Then `root` is a copy of the folder that was hashed.
            inside = mapper_into([_original_of(root, self._origin, sample)])
        return lambda path: inside(os.path.join(start, path))


def _strongest(lines: Lines, number: int, columns: list[str]) -> tuple[str, int]:
    if columns[0] != "size" or columns[-1] != "filename":
        raise lines.error(number, "is not a header of hashdeep 1.0", _COLUMNS_HINT)
    positions = {algorithm_named(column): position for position, column in enumerate(columns)}
    for algorithm in DIGEST_BYTES:
        if algorithm in positions:
            return algorithm, positions[algorithm]
    raise lines.error(number, "names no hash that can be checked", "Run hashdeep with -c sha256.")


def _original_of(root: bytes, origin: _Origin, sample: list[bytes]) -> bytes:
    """The folder of which `root` is a copy: the one that hashdeep was given, or else the one that it ran in.

    `sample` has some of the listed paths, made absolute. If both folders hold all of them, the one for which more of
    the files exist under `root` is chosen.
    """
    command = (origin.command.replace(b"\\", b"/") if origin.windows else origin.command).rstrip()
    # The command is recorded without quotes, so its last argument may begin after any space.
    endings = [command[space.end() :] for space in re.finditer(rb" ", command[:4096])]
    if origin.windows:
        endings = [from_windows(ending) for ending in endings]
    given = [os.path.normpath(os.path.join(origin.folder, ending)) for ending in endings]

    def score(folder: bytes) -> tuple[bool, int]:
        inside = [path for path in map(mapper_into([folder]), sample) if path]
        return len(inside) == len(sample), sum(os.path.lexists(os.path.join(root, path)) for path in inside)

    return max([origin.folder, *given], key=score)


def write_hashdeep(records: Iterable[FileRecord], out: BinaryIO, algorithm: str) -> list[bytes]:
    """For `hashdeep -a -k FILE -l -r .`, from inside the folder. A name cannot have a line break in it."""
    if algorithm not in ("md5", "sha1", "sha256"):
        raise InvalidInput(
            f"hashdeep has no {algorithm} hash", "Export another format, or make an inventory with --hash sha256."
        )
    out.write(b"%%%% HASHDEEP-1.0\n%%%% size," + algorithm.encode() + b",filename\n")
    left_out = []
    for record, digest in hashed_files(records):
        if b"\n" in record.path or record.path.endswith(b"\r"):
            left_out.append(record.path)
        else:
            out.write(b"%d,%s,./%s\n" % (record.size or 0, digest.hex().encode(), record.path))
    return left_out
