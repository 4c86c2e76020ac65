"""Adds up a folder's size in short slices of time, so that a scan can show a total without first waiting for it."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Iterator
from itertools import chain

from orchestrator.inventory.scanner.hasher import Folders
from orchestrator.inventory.scanner.tree import DIRECTORY_SUFFIX, OTHER_SUFFIX, Tree

_SHARE_OF_TIME = 0.05
_START_DELAY = 0.3


class SizeEstimate:
    """`total` is None until the whole tree has been measured."""

    def __init__(self, tree: Tree, max_size: int | None) -> None:
        self.total: int | None = None
        self._steps = self._measure(tree, max_size)
        self._next_at = time.monotonic() + _START_DELAY

    def advance(self) -> None:
        began = time.monotonic()
        if self.total is not None or began < self._next_at:
            return
        for _ in self._steps:
            if time.monotonic() - began > 0.01:
                break
        self._next_at = began + (time.monotonic() - began) / _SHARE_OF_TIME

    def _measure(self, tree: Tree, max_size: int | None) -> Iterator[None]:
        total = 0
        with contextlib.closing(Folders(tree.fd)) as folders:
            to_visit = [b""]
            while to_visit:
                path = to_visit.pop()
                with contextlib.suppress(OSError):
                    for name in chain.from_iterable(tree.batches(folders, path) or ()):
                        if name.endswith(DIRECTORY_SUFFIX):
                            to_visit.append(path + name)
                        elif not name.endswith(OTHER_SUFFIX):
                            size = _size(folders.open(path), name)
                            total += size if max_size is None or size <= max_size else 0
                        yield
                yield
        self.total = total


def _size(folder: int, name: bytes) -> int:
    try:
        return os.lstat(name, dir_fd=folder).st_size
    except OSError:
        return 0
