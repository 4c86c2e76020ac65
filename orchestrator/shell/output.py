"""Copying a command's output from its files to the run's log: the start of each stream, and its end."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

HEAD_BYTES, HEAD_LINES = 448 * 1024, 20_000
TAIL_BYTES, TAIL_LINES = 60 * 1024, 1_000


def _lines(data: bytes) -> list[bytes]:
    return data.removesuffix(b"\n").split(b"\n") if data else []


class Excerpt:
    """The lines depend on the file alone, so one process can take over from another by their numbers."""

    def __init__(self, path: Path, keep: Callable[[int, list[str]], None]) -> None:
        self._path = path
        self._keep = keep
        self._offset = self._count = 0

    def copy(self, finished: bool) -> None:
        try:
            with self._path.open("rb") as file:
                file.seek(self._offset)
                *head, _ = file.read(HEAD_BYTES - self._offset).split(b"\n")
                lines = head[: max(HEAD_LINES - self._count, 0)]
                offset = self._offset + sum(map(len, lines)) + len(lines)
                if finished:
                    lines += self._end(file.fileno(), offset)
        except FileNotFoundError:
            return
        if lines:
            self._keep(self._count, [line.removesuffix(b"\r").decode(errors="backslashreplace") for line in lines])
        self._offset, self._count = offset, self._count + len(lines)

    def _end(self, file: int, offset: int) -> list[bytes]:
        start = max(os.fstat(file).st_size - TAIL_BYTES, offset)
        lines = _lines(os.pread(file, TAIL_BYTES, start))
        if start == offset and len(lines) <= TAIL_LINES:
            return lines
        whole = lines[1:] or lines  # the first may have been cut
        return [b"[some output is left out here; all of it is in " + bytes(self._path) + b"]", *whole[-TAIL_LINES:]]
