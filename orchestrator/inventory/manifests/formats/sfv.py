"""Reads Simple File Verification files, in which each line is a name and its CRC-32."""

from __future__ import annotations

import re
from collections.abc import Iterator

from orchestrator.inventory.manifests.entries import ManifestEntry
from orchestrator.inventory.manifests.formats.sums import is_sums_line
from orchestrator.inventory.manifests.lines import Lines
from orchestrator.inventory.manifests.manifest import Manifest

_LINE = re.compile(rb"([^\r]*[^ \t\r])[ \t]+([0-9A-Fa-f]{8})[ \t]*")


def is_sfv(lines: Lines) -> bool:
    first = lines.first(b"#;") or lines.first(b";")
    return bool(_LINE.fullmatch(first)) and (lines.path.suffix.lower() == ".sfv" or not is_sums_line(first))


class SfvManifest(Manifest):
    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        super().__init__(lines.path)

    def entries(self) -> Iterator[ManifestEntry]:
        lines = self._lines
        for number, line in lines:
            if line.lstrip().startswith(b";"):
                continue
            if fields := _LINE.fullmatch(line):
                digest = lines.digest(number, "crc32", fields[2])
                yield ManifestEntry(lines.clean_path(number, fields[1]), "crc32", digest, None, number)
            elif line.strip() and not line.startswith(b"#"):
                hint = "An SFV file has lines of 'NAME CRC', and comments that begin with ';'."
                raise lines.error(number, "is not a checksum line", hint, line)
