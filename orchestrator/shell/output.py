"""Copies the start and the end of a command's output from its files to the run's log."""

from __future__ import annotations

import os

from orchestrator import extension
from orchestrator.errors import LedgerUnavailable
from orchestrator.shell.launches import Launch

HEAD_BYTES, HEAD_LINES = 448 * 1024, 20_000
TAIL_BYTES, TAIL_LINES = 60 * 1024, 1_000


class OutputCopier:
    """The lines and their numbers depend only on the files, so another process can repeat or continue the copy."""

    def __init__(self, launch: Launch) -> None:
        self._launch = launch
        self._copied = {"stdout": (0, 0), "stderr": (0, 0)}  # bytes and lines

    def copy(self, *, finished: bool) -> None:
        for stream in self._copied:
            try:
                self._copy(stream, finished)
            except FileNotFoundError:
                pass
            except LedgerUnavailable:
                if finished:  # otherwise the next call copies these lines
                    raise

    def _copy(self, stream: str, finished: bool) -> None:
        path, (offset, count) = f"{self._launch.folder}/{stream}", self._copied[stream]
        if os.stat(path).st_size == offset:
            return
        with open(path, "rb") as file:
            file.seek(offset)
            *head, _ = file.read(HEAD_BYTES - offset).split(b"\n")
            lines = head[: max(HEAD_LINES - count, 0)]
            offset += sum(map(len, lines)) + len(lines)
            if finished:
                lines += _tail(file.fileno(), offset, os.fsencode(path))
        if lines:
            texts = [line.removesuffix(b"\r").decode(errors="backslashreplace") for line in lines]
            extension.keep_output(self._launch.attempt, stream, count, texts)
        self._copied[stream] = offset, count + len(lines)


def _tail(file: int, offset: int, path: bytes) -> list[bytes]:
    start = max(os.fstat(file).st_size - TAIL_BYTES, offset)
    data = os.pread(file, TAIL_BYTES, start)
    lines = data.removesuffix(b"\n").split(b"\n") if data else []
    if start == offset and len(lines) <= TAIL_LINES:
        return lines
    whole = lines[1:] or lines  # the first line may have been cut
    return [b"[some output is left out here; all of it is in " + path + b"]", *whole[-TAIL_LINES:]]
