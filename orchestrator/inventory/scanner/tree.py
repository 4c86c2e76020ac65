"""Lists the scanned folder on disk, in sorted order and with bounded memory."""

from __future__ import annotations

import heapq
import marshal
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import islice
from typing import IO

from orchestrator.errors import Hold
from orchestrator.extension import Ledger
from orchestrator.inventory.model import Rules
from orchestrator.inventory.scanner.hasher import Folders, is_gone, reason
from orchestrator.inventory.scanner.part import Part
from orchestrator.inventory.scanner.patterns import Patterns
from orchestrator.wording import shown

# A listing holds plain bytes, since those sort fastest. What is not a file gets a suffix that no name can contain.
DIRECTORY_SUFFIX = b"/"
OTHER_SUFFIX = b"\0"

SORTED_IN_MEMORY = 100_000
_BLOCK = 1_000
_ENCODING = sys.getfilesystemencoding()


def is_empty(folder: bytes) -> bool:
    with os.scandir(folder) as entries:
        return next(entries, None) is None


def unmounted(root: bytes, mounts: Iterable[bytes]) -> Iterator[bytes]:
    """Yields those of these former mount points that are now gone, or are empty folders with nothing mounted."""
    for mount in mounts:
        folder = os.path.join(root, mount.rstrip(b"/"))
        try:
            if not os.path.ismount(folder) and is_empty(folder):
                yield mount
        except OSError as error:
            if is_gone(error):
                yield mount


def entered(mounts: Iterable[bytes], rules: Rules) -> list[bytes]:
    """Returns the mount points that a scan with these rules enters."""
    return [] if rules.one_file_system else list(filter(Part(exclude=rules.exclude).covers, mounts))


class Tree(AbstractContextManager["Tree"]):
    """An open root folder, filtered by a scan's rules. If the root is missing, it raises `Hold` with the `advice`.

    It does so too if a drive is missing from one of the `mounts`, to which it adds those that it meets.
    """

    def __init__(self, root: bytes, rules: Rules, ledger: Ledger, advice: str, mounts: Iterable[bytes] = ()) -> None:
        self.root = root
        self.mounts = set(entered(mounts, rules))
        self._advice = advice
        self._patterns = Patterns(rules.exclude)
        self._one_file_system = rules.one_file_system
        self._home = os.stat(ledger.home)
        # Skip the SQLite file even outside the home. It keeps changing, and closing it here would drop SQLite's locks.
        folder, name = os.path.split(os.fsencode(ledger.location))
        self._database_folder = None if ledger.shared else os.stat(folder)
        self._database_names = {name + ending for ending in (b"", b"-wal", b"-shm", b"-lock", b"-bells/")}
        try:
            self.fd = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
        except OSError as error:
            raise self._hold(f"cannot be opened ({reason(error)})") from None
        self._status = os.fstat(self.fd)
        self.identity = f"{self._status.st_dev}:{self._status.st_ino}"
        self.folders = Folders(self.fd)

    def __exit__(self, *error: object) -> None:
        self.folders.close()
        os.close(self.fd)

    def require_present(self, *, populated: bool = False) -> None:
        """Holds the run if the root is no longer the folder that was opened, or if it is empty but was `populated`."""
        try:
            if not os.path.samestat(os.stat(self.root), self._status):
                raise self._hold("is no longer the same folder")
        except OSError as error:
            raise self._hold(f"cannot be read ({reason(error)})") from None
        if populated and self.is_empty():
            raise self._hold("is empty, and may be unmounted (`scan --allow-empty` accepts that)")
        for mount in unmounted(self.root, self.mounts):
            raise self._hold(f"had another drive at {shown(mount)}, and that is not mounted")

    def is_empty(self) -> bool:
        try:
            return is_empty(self.root)
        except OSError as error:
            raise self._hold(f"cannot be read ({reason(error)})") from None

    def _hold(self, how: str) -> Hold:
        return Hold(f"{shown(self.root)} {how}. {self._advice}")

    def root_names(self, tick: Callable[[], None]) -> Iterator[bytes]:
        try:
            return self.names(b"", tick) or iter(())
        except OSError as error:
            raise self._hold(f"cannot be read ({reason(error)})") from None

    def names(self, path: bytes, tick: Callable[[], None]) -> Iterator[bytes] | None:
        """Returns a folder's sorted names, or None for the ledger's home. Iterating never raises `OSError`."""
        batches = self.batches(self.folders, path)
        if batches is None:
            return None
        names: list[bytes] = []
        spilled = _Spill()
        for batch in batches:
            names += batch
            tick()
            if len(names) >= SORTED_IN_MEMORY:
                spilled.add(names)
                names = []
        names.sort()
        return heapq.merge(names, *runs) if (runs := spilled.runs()) else iter(names)

    def batches(self, folders: Folders, path: bytes) -> Iterator[list[bytes]] | None:
        """Returns the same names as `names`, unsorted and in batches."""
        fd = folders.open(path)
        status = os.fstat(fd)
        if os.path.samestat(status, self._home):
            return None
        if status.st_dev != self._status.st_dev:
            if self._one_file_system:
                return iter(())
            if os.stat("..", dir_fd=fd).st_dev != status.st_dev and not is_empty(os.path.join(self.root, path)):
                self.mounts.add(path)
        if self._database_folder and os.path.samestat(status, self._database_folder):
            return ([name for name in names if name not in self._database_names] for names in self._read(fd, path))
        return self._read(fd, path)

    def _read(self, fd: int, path: bytes) -> Iterator[list[bytes]]:
        with os.scandir(fd) as entries:
            while names := [
                entry.name.encode(_ENCODING, "surrogateescape")
                + (b"" if entry.is_file(follow_symlinks=False) else _suffix(entry))
                for entry in islice(entries, _BLOCK)
            ]:
                if self._patterns:
                    excludes = self._patterns.excludes
                    names = [n for n in names if not excludes(path + n.rstrip(b"/\0"), n.endswith(DIRECTORY_SUFFIX))]
                yield names


def _suffix(entry: os.DirEntry[str]) -> bytes:
    return DIRECTORY_SUFFIX if entry.is_dir(follow_symlinks=False) else OTHER_SUFFIX


class SortFailed(Exception):
    """The temporary file failed. This is not an `OSError`, which would mark the listed folder as unreadable."""


class _Spill:
    """The sorted runs of an external merge sort, in a temporary file that is deleted when the last has been read."""

    def __init__(self) -> None:
        self._runs: list[list[tuple[int, int]]] = []
        self._file: IO[bytes] | None = None

    def add(self, names: list[bytes]) -> None:
        import tempfile
        import weakref

        names.sort()
        blocks = []
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            for start in range(0, len(names), _BLOCK):
                block = marshal.dumps(names[start : start + _BLOCK])
                blocks.append((self._file.tell(), self._file.write(block)))
            self._file.flush()
        except OSError as error:
            raise SortFailed(f"A large folder could not be sorted in {tempfile.gettempdir()}: {error}") from error
        self._runs.append(blocks)

    def runs(self) -> list[Iterator[bytes]]:
        return [self._read(blocks) for blocks in self._runs]

    def _read(self, blocks: list[tuple[int, int]]) -> Iterator[bytes]:
        assert self._file
        for offset, length in blocks:
            yield from marshal.loads(os.pread(self._file.fileno(), length, offset))
