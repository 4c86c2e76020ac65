"""A cache of our own descriptors of the files that SQLite locks.

Closing one would drop the POSIX locks of every connection in this process, including the user's own connections. So a
released descriptor stays open for reuse, until nothing else in the process has its file open.
"""

from __future__ import annotations

import contextlib
import os
import threading

from orchestrator import system

FileId = tuple[int, int]

_files: dict[int, FileId] = {}
_idle: set[int] = set()
_guard = threading.Lock()


def file_id(file: str | int) -> FileId | None:
    """Returns the device and inode, or None if there is no such file."""
    try:
        status = os.stat(file)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_dev, status.st_ino


def acquire(path: str) -> int:
    wanted = file_id(path)
    with _guard:
        fd = next((fd for fd in _idle if _files[fd] == wanted), None)
        if fd is None:
            fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            status = os.fstat(fd)
            _files[fd] = status.st_dev, status.st_ino
        _idle.discard(fd)
        return fd


def release(fd: int) -> None:
    system.release_ranges(fd)
    with _guard:
        _idle.add(fd)


def close_unused() -> None:
    if not _idle:
        return
    with _guard, contextlib.suppress(OSError):
        in_use = set()
        for fd in set(map(int, os.listdir("/dev/fd"))) - _idle:
            with contextlib.suppress(OSError):
                in_use.add(file_id(fd))
        for fd in [fd for fd in _idle if _files[fd] not in in_use]:
            _idle.remove(fd)
            del _files[fd]
            os.close(fd)


def _close_inherited() -> None:
    # This must not unlock them, because the parent shares these locks and still needs them.
    global _guard
    _guard = threading.Lock()
    _idle.clear()
    while _files:
        with contextlib.suppress(OSError):
            os.close(_files.popitem()[0])


os.register_at_fork(after_in_child=_close_inherited)
