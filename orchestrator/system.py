"""All that depends on the operating system: file locks, syncs, the host's name, the kind of a file system."""

from __future__ import annotations

import contextlib
import errno
import fcntl
import os
import re
import sys
import weakref
from pathlib import Path

_NETWORK = {"nfs", "nfs4", "cifs", "smbfs", "smb3", "afpfs", "webdav", "afs", "ceph", "glusterfs", "lustre"}
_NETWORK |= {"fuse.sshfs", "fuse.rclone", "fuse.s3fs", "fuse.gcsfuse", "fuse.glusterfs"}

_locks: weakref.WeakSet[FileLock] = weakref.WeakSet()


class FileLock:
    """An exclusive lock that the OS frees when its holder dies."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._fd: int | None = None
        _locks.add(self)

    def fileno(self) -> int:
        if self._fd is None:
            self._fd = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600)
        return self._fd

    def acquire(self, wait: bool = True) -> bool:
        try:
            fcntl.flock(self.fileno(), fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def release(self) -> None:
        if self._fd is not None:
            fcntl.flock(self._fd, fcntl.LOCK_UN)

    def close(self) -> None:
        """Lets go of this process's share. A child that was handed the descriptor keeps the lock."""
        fd, self._fd = self._fd, None
        if fd is not None:
            os.close(fd)


def _drop_inherited_locks() -> None:
    # A forked child would keep its parent's locks alive, and so hide the parent's death.
    for lock in list(_locks):
        lock.close()


os.register_at_fork(after_in_child=_drop_inherited_locks)


def is_locked(path: Path) -> bool | None:
    """Whether a living process holds the lock. `None` if there is no such file, which proves nothing."""
    try:
        fd = os.open(path, os.O_RDONLY)
    except OSError:
        return None
    try:
        # Shared, so that two that probe at once do not take each other for the holder.
        fcntl.flock(fd, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    else:
        fcntl.flock(fd, fcntl.LOCK_UN)
        return False
    finally:
        os.close(fd)


def sync(path: Path) -> None:
    """Puts a file's bytes, or a folder's names, on disk."""
    fd = os.open(path, os.O_RDONLY)
    try:
        os.fsync(fd)
    except OSError as error:
        if error.errno != errno.EINVAL:  # some network file systems cannot sync a folder
            raise
    finally:
        os.close(fd)


def host_name() -> str:
    return os.environ.get("ORCHESTRATOR_HOST") or os.uname().nodename


def _mounts() -> list[tuple[str, str]]:
    if sys.platform == "darwin":
        import subprocess

        listing = subprocess.run(["/sbin/mount"], capture_output=True, text=True, check=False).stdout
        return re.findall(r" on (.*) \((\w+)", listing)
    with open("/proc/self/mounts", errors="surrogateescape") as table:
        rows = [line.split() for line in table]
    return [(re.sub(r"\\([0-7]{3})", lambda m: chr(int(m[1], 8)), row[1]), row[2]) for row in rows]


def network_file_system(path: Path) -> str | None:
    """The kind of file system that holds `path`, if it is one on which locks and WAL cannot be trusted."""
    with contextlib.suppress(OSError):
        holding = [(point, kind) for point, kind in _mounts() if path.is_relative_to(point)]
        if holding:
            kind = max(reversed(holding), key=lambda mount: len(mount[0]))[1]
            return kind if kind in _NETWORK else None
    return None


def birth_time(path: Path, status: os.stat_result) -> str | None:
    """When the file was made, as text to compare, if its file system knows."""
    if sys.platform != "linux":
        return str(getattr(status, "st_birthtime", "")) or None
    import ctypes
    import struct

    # Python does not wrap statx(2), and only that gives a birth time on Linux.
    at_fdcwd, statx_btime, btime_offset = -100, 0x800, 80
    statx = getattr(ctypes.CDLL(None), "statx", None)
    answer = ctypes.create_string_buffer(256)
    if statx is None or statx(at_fdcwd, os.fsencode(path), 0, statx_btime, answer) != 0:
        return None
    if not struct.unpack_from("I", answer)[0] & statx_btime:
        return None
    return "{}.{}".format(*struct.unpack_from("qI", answer, btime_offset))
