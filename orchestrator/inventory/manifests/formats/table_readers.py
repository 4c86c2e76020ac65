"""Reads CSV and JSON Lines that have a path and a hash: our own exports, and those of tools such as Get-FileHash."""

from __future__ import annotations

import base64
import csv
import json
import re
from abc import abstractmethod
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from orchestrator.inventory.manifests.entries import DIGEST_BYTES, HASHES_HINT, ManifestEntry, algorithm_named
from orchestrator.inventory.manifests.lines import Lines
from orchestrator.inventory.manifests.untagged import UntaggedManifest
from orchestrator.inventory.spreadsheet_cells import without_guard

# If a table has several columns of one list, the first is used.
_PATH_COLUMNS = ("path", "relativepath", "filepath", "fullpath", "fullname", "filename", "file", "name")
_HASH_COLUMNS = ("hash", "checksum", "digest", *DIGEST_BYTES)
_HEADER_WITHIN_LINES = 20
_ROW_HINT = "Correct the row, or remove it."

Row = dict[str, str]


class Header(NamedTuple):
    line: int
    delimiter: str
    columns: list[str]


def find_header(lines: Lines) -> Header | None:
    """Looks past what may stand above the header: a title, Excel's `sep=;` or PowerShell's `#TYPE`."""
    for number, line in islice(lines, _HEADER_WITHIN_LINES):
        if re.search(rb"[0-9A-Fa-f]{32}", line):
            break
        for delimiter in ",;\t|":
            columns = [_column(cell) for cell in line.decode(errors="replace").split(delimiter)]
            if _first_of(_PATH_COLUMNS, columns) and _first_of(_HASH_COLUMNS, columns):
                return Header(number, delimiter, columns)
    return None


def is_json_lines(lines: Lines) -> bool:
    return re.match(rb'\{\s*"', lines.first()) is not None


class _TableManifest(UntaggedManifest):
    @abstractmethod
    def _rows(self) -> Iterator[tuple[int, Row]]:
        """Each row that is not empty, with the number of its first line."""

    def entries(self) -> Iterator[ManifestEntry]:
        lines = self._lines
        for number, row in self._rows():
            column = _first_of(_HASH_COLUMNS, row)
            digits = row.get(column, "").strip().encode(errors="replace")
            if digits:
                algorithm = column if column in DIGEST_BYTES else self._algorithm_in(number, row, digits)
                digest = lines.digest(number, algorithm, digits)
                yield ManifestEntry(self._path_in(number, row), algorithm, digest, None, number)
            # An export names no algorithm for a folder, a link or a file that could not be read.
            elif "algorithm" not in row or row["algorithm"].strip():
                raise lines.error(number, "has no hash", _ROW_HINT)

    def _algorithm_in(self, number: int, row: Row, digits: bytes) -> str:
        if not (spelling := row.get("algorithm", "").strip()):
            return self._algorithm_of(number, digits)
        if not (algorithm := algorithm_named(spelling)):
            raise self._lines.error(number, "is not a known hash", HASHES_HINT, spelling.encode(errors="replace"))
        return algorithm

    def _path_in(self, number: int, row: Row) -> bytes:
        try:
            exact = base64.b64decode(row.get("pathbase64", "").strip().removeprefix("'"), validate=True)
            path = exact or row.get(_first_of(_PATH_COLUMNS, row), "").encode(errors="surrogateescape")
        except ValueError:
            raise self._lines.error(number, "has a path or a path_base64 that cannot be decoded", _ROW_HINT) from None
        return self._lines.clean_path(number, path)


class CsvManifest(_TableManifest):
    def __init__(self, lines: Lines, header: Header, root: bytes | None, algorithm: str | None) -> None:
        self._header = header
        super().__init__(lines, root, algorithm)

    def _rows(self) -> Iterator[tuple[int, Row]]:
        header_line, delimiter, columns = self._header
        reader = csv.reader(islice(self._lines.as_text(), header_line, None), delimiter=delimiter, strict=True)
        number = header_line + 1
        try:
            for cells in reader:
                if "".join(cells[len(columns) :]).strip():
                    hint = f"Put a name that has {delimiter!r} in it between double quotes."
                    raise self._lines.error(number, "has more cells than the header", hint)
                if "".join(cells).strip():
                    row = dict(zip(columns, cells, strict=False))
                    # Only our own exports, which have this column, guard a name with an apostrophe.
                    if "kind" in row and "path" in row:
                        row["path"] = without_guard(row["path"])
                    yield number, row
                number = header_line + reader.line_num + 1
        except csv.Error as error:
            raise self._lines.error(number, f"is not valid CSV ({error})", _ROW_HINT) from None


class JsonLinesManifest(_TableManifest):
    def _rows(self) -> Iterator[tuple[int, Row]]:
        for number, line in self._lines:
            if not line.strip():
                continue
            try:
                fields = json.loads(line.decode(errors="surrogateescape"))
            except (ValueError, RecursionError):
                fields = None
            if not isinstance(fields, dict):
                hint = "JSON Lines has one whole object on each line."
                raise self._lines.error(number, "is not a JSON object", hint, line)
            yield number, {_column(key): "" if value is None else str(value) for key, value in fields.items()}


@lru_cache(maxsize=64)
def _column(heading: str) -> str:
    """One spelling for `"File Name"`, `file_name` and `FileName`, and for `SHA-256` and `sha256`."""
    bare = heading.strip().strip('"').strip()
    return algorithm_named(bare) or re.sub(r"[-_\s]", "", bare.lower())


def _first_of(wanted: tuple[str, ...], columns: Collection[str]) -> str:
    return next((column for column in wanted if column in columns), "")
