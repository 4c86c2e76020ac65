"""The program of a hashing subprocess, and the formats that it shares with its parent.

It runs as a script under `python -I -S`, so it imports nothing from this package. It ends when its parent does, because
its input closes or its next write fails.

A task is `(epoch, [(folder path, name, size, stamp), ...])`. A file with a stamp is read only if its metadata differs.
An answer is `(kind, bytes read, [outcome, ...])`, with the outcomes in the task's order. An outcome is `UNCHANGED`,
`LEFT_OUT`, an error's text, or `(size, stamp, digest)`. The digest is None if only the stamp is new.
"""

import binascii
import hashlib
import marshal
import os
import struct
import sys
import time
from collections.abc import Callable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Outcome = tuple[int, bytes, bytes | None] | str | bool
UNCHANGED = True
LEFT_OUT = False

# The kinds of answer. After LARGE_FILE, the hasher reads only the next file. The parent gives all the later files to
# other hashers, and both sides start a new epoch, so that this hasher skips the tasks that are still in its pipe.
FINISHED, READING, LARGE_FILE = range(3)

TASK_BYTES = 16 << 20
LENGTH = struct.Struct("<I")

_BLOCK = 256 << 10
_REPORT_EVERY = 0.1
_TRIES = 3
# File systems round times by up to 2 s, so a write that follows a read so closely may not change the mtime.
_TOO_RECENT_NS = 2_000_000_000
_FILE = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
_FOLDER = os.O_RDONLY | os.O_NOFOLLOW | os.O_DIRECTORY
_TYPE, _REGULAR = 0o170000, 0o100000
_pack = struct.Struct("<?Qqq").pack


def stamp_of(status: os.stat_result, too_recent: bool = False) -> bytes:
    """Packs inode, ctime and mtime. A `too_recent` stamp never equals a new one, so its file is read again."""
    try:
        return _pack(too_recent, status.st_ino, status.st_ctime_ns, status.st_mtime_ns)
    except struct.error:
        head = _pack(too_recent, status.st_ino % 2**64, status.st_ctime_ns % 2**63, 0)[:17]
        return head + status.st_mtime_ns.to_bytes(16, "little", signed=True)


def was_too_recent(stamp: bytes) -> bool:
    """Returns whether the file was read so soon after a write that a later write may have kept its mtime."""
    return stamp[0] == 1


def distrusted(stamp: bytes) -> bytes:
    """Returns a stamp with the same facts that never equals a new one, so that the next scan reads its file."""
    return stamp if stamp[0] else b"\2" + stamp[1:]


def inode_in(stamp: bytes) -> int:
    return int.from_bytes(stamp[1:9], "little")


def mtime_in(stamp: bytes) -> int:
    return int.from_bytes(stamp[17:], "little", signed=True)


def same_mtime(one: bytes, other: bytes) -> bool:
    return one[17:] == other[17:]


def is_gone(error: OSError) -> bool:
    """Returns whether the error means that a listed entry no longer exists."""
    return isinstance(error, FileNotFoundError | NotADirectoryError)


def reason(error: OSError) -> str:
    return error.strerror or type(error).__name__


class Folders:
    """Opens folders under a root one name at a time, so that no link is followed and no path is too long."""

    def __init__(self, root: int) -> None:
        self._root = root
        self._path = b""
        self._fd = os.open(".", _FOLDER, dir_fd=root)

    def open(self, path: bytes) -> int:
        """Returns a descriptor that is valid until the next call. The path must be empty or end in "/"."""
        if path == self._path:
            return self._fd
        start, rest = (self._fd, path[len(self._path) :]) if path.startswith(self._path) else (self._root, path)
        # Open the root again, because duplicates of a descriptor would share one position in its listing.
        first, *others = rest.split(b"/")[:-1] or [b"."]
        fd = os.open(first, _FOLDER, dir_fd=start)
        for name in others:
            try:
                inner = os.open(name, _FOLDER, dir_fd=fd)
            finally:
                os.close(fd)
            fd = inner
        os.close(self._fd)
        self._path, self._fd = path, fd
        return fd

    def read(self, path: bytes, name: bytes, limit: int) -> bytes:
        """Returns at most `limit` bytes of a regular file."""
        with open(os.open(name, _FILE, dir_fd=self.open(path)), "rb") as file:
            if os.fstat(file.fileno()).st_mode & _TYPE != _REGULAR:
                raise FileNotFoundError(name)
            return file.read(limit)

    def close(self) -> None:
        os.close(self._fd)


class _MultiHash:
    """Computes several hashes at once, for a manifest that uses more than one. Their digests are joined."""

    def __init__(self, hashes: "list[Any]") -> None:
        self._hashes = hashes

    def update(self, data: bytes) -> None:
        for one in self._hashes:
            one.update(data)

    def digest(self) -> bytes:
        return b"".join(one.digest() for one in self._hashes)


class _Crc32:
    """The checksum of SFV files, with the methods of a hash."""

    def __init__(self, data: bytes = b"") -> None:
        self._value = binascii.crc32(data)

    def update(self, data: bytes) -> None:
        self._value = binascii.crc32(data, self._value)

    def digest(self) -> bytes:
        return self._value.to_bytes(4)


def constructor(algorithm: str) -> "Callable[..., Any]":
    """Returns the hash's constructor for a name such as "sha256" or "md5+sha256"."""
    if "+" in algorithm:
        parts = [constructor(name) for name in algorithm.split("+")]
        return lambda data=b"": _MultiHash([part(data) for part in parts])
    if algorithm == "blake3":
        from blake3 import blake3

        return blake3
    if algorithm == "crc32":
        return _Crc32
    if algorithm == "sha256":
        return hashlib.sha256
    return lambda data=b"": hashlib.new(algorithm, data, usedforsecurity=False)


class _Hasher:
    def __init__(self, root: int, algorithm: str, max_size: int, ignore_inodes: bool, rate: float) -> None:
        self._folders = Folders(root)
        self._new = constructor(algorithm)
        self._max_size = max_size
        self._ignore_inodes = ignore_inodes
        self._rate, self._rested_at = rate, time.monotonic()
        # Under a limit, a block takes no longer than the time between two reports.
        self._block_size = min(_BLOCK, int(rate * _REPORT_EVERY) + 1) if rate else _BLOCK
        self._block = memoryview(bytearray(self._block_size))
        self._epoch = 0
        self._outcomes: list[Outcome] = []
        self._unreported = 0
        self._budget = TASK_BYTES
        self._report_at = 0.0

    def serve(self) -> None:
        read = sys.stdin.buffer.read
        while len(header := read(LENGTH.size)) == LENGTH.size:
            epoch, files = marshal.loads(read(LENGTH.unpack(header)[0]))
            if epoch == self._epoch:
                self._work(files)

    def _work(self, files: list[tuple[bytes, bytes, int, bytes | None]]) -> None:
        epoch, clock = self._epoch, time.monotonic
        self._budget, self._report_at = TASK_BYTES, clock() + _REPORT_EVERY
        opened, folder = None, -1
        for path, name, size, stamp in files:
            outcome: Outcome | None
            try:
                if path != opened:
                    folder, opened = self._folders.open(path), path
                outcome = None if stamp is None else self._by_metadata(folder, name, size, stamp)
                if outcome is None:
                    outcome = self._by_bytes(folder, name)
            except OSError as error:
                outcome = LEFT_OUT if is_gone(error) else reason(error)
            self._outcomes.append(outcome)
            if self._epoch != epoch:
                break
            if clock() > self._report_at:
                self._answer(READING)
        self._answer(FINISHED)

    def _by_metadata(self, folder: int, name: bytes, size: int, stamp: bytes) -> Outcome | None:
        status = os.lstat(name, dir_fd=folder)
        if status.st_size != size or size > self._max_size:
            return None
        fresh = stamp_of(status)
        if fresh == stamp:
            return UNCHANGED
        if self._ignore_inodes and not stamp[0] and same_mtime(stamp, fresh) and inode_in(stamp) != status.st_ino:
            return size, fresh, None
        return None

    def _by_bytes(self, folder: int, name: bytes) -> Outcome:
        try:
            fd = os.open(name, _FILE, dir_fd=folder)
        except PermissionError:
            if os.lstat(name, dir_fd=folder).st_size > self._max_size:
                return LEFT_OUT
            raise
        try:
            tries = _TRIES
            while True:
                began = time.time_ns()
                before = os.fstat(fd)
                size = before.st_size
                if before.st_mode & _TYPE != _REGULAR or size > self._max_size:
                    return LEFT_OUT
                self._budget -= size
                if self._budget < 0:
                    self._announce_large_file()
                # One read is enough if it returns exactly the size that fstat gave.
                if size < self._block_size and len(data := os.read(fd, size + 1)) == size:
                    digest, length = self._new(data).digest(), size
                    self._unreported += size
                    if self._rate:
                        self._rest(size)
                else:
                    digest, length = self._in_blocks(fd, size)
                after = os.fstat(fd)
                mtime = after.st_mtime_ns
                if after.st_size == size and mtime == before.st_mtime_ns and after.st_ctime_ns == before.st_ctime_ns:
                    return length, stamp_of(after, abs(began - mtime) < _TOO_RECENT_NS), digest
                tries -= 1
                if not tries:
                    return "It kept changing while it was read"
                os.lseek(fd, 0, os.SEEK_SET)
        finally:
            os.close(fd)

    def _in_blocks(self, fd: int, size: int) -> tuple[bytes, int]:
        os.lseek(fd, 0, os.SEEK_SET)
        state, block, length = self._new(), self._block, 0
        while count := os.readv(fd, (block,)):
            state.update(block[:count])
            length += count
            self._unreported += count
            if self._rate:
                self._rest(count)
            if time.monotonic() > self._report_at:
                self._answer(READING)
            if length > size and os.fstat(fd).st_size != size:
                break  # It is growing, perhaps faster than it can be read.
        return state.digest(), length

    def _rest(self, count: int) -> None:
        """Sleeps until the rate allows these bytes. Time that was left unused earlier allows no burst."""
        now = time.monotonic()
        self._rested_at = max(self._rested_at, now - _REPORT_EVERY) + count / self._rate
        if self._rested_at > now:
            time.sleep(self._rested_at - now)

    def _announce_large_file(self) -> None:
        # This comes before the file is read, so that other hashers can take the remaining files meanwhile.
        self._epoch += 1
        self._budget = sys.maxsize
        self._answer(LARGE_FILE)

    def _answer(self, kind: int) -> None:
        body = marshal.dumps((kind, self._unreported, self._outcomes))
        message = memoryview(LENGTH.pack(len(body)) + body)
        while message:
            message = message[os.write(1, message) :]
        self._outcomes, self._unreported = [], 0
        self._report_at = time.monotonic() + _REPORT_EVERY


def _main(root: str, algorithm: str, max_size: str, ignore_inodes: str, rate: str, *import_paths: str) -> None:
    sys.path.extend(import_paths)
    try:
        _Hasher(int(root), algorithm, int(max_size), ignore_inodes == "1", float(rate)).serve()
    except (BrokenPipeError, EOFError):
        sys.exit(1)


if __name__ == "__main__":
    _main(*sys.argv[1:])
