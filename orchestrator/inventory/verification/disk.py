"""The folder's side of a verification: what is there, without reading any file."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator

from orchestrator.inventory.comparison import Item
from orchestrator.inventory.scanner.hasher import is_gone, stamp_of
from orchestrator.inventory.scanner.tree import DIRECTORY_SUFFIX, OTHER_SUFFIX, Tree
from orchestrator.inventory.store.entries import EntryKind
from orchestrator.inventory.versions import UNREADABLE, Version

UNREAD = Version(int(EntryKind.FILE))  # a file that is still to be read


def listing(tree: Tree, covers: Callable[[bytes], bool], tick: Callable[[], None]) -> Iterator[Item]:
    """Yields the files, links, special files and unreadable folders, in path order."""
    levels = [(b"", tree.root_names(tick))]
    while levels:
        folder, names = levels[-1]
        for name in names:
            path = folder + name.removesuffix(OTHER_SUFFIX)
            if not covers(path):
                continue
            if name.endswith(OTHER_SUFFIX):
                yield path, metadata(tree, path), None
            elif not name.endswith(DIRECTORY_SUFFIX):
                yield path, UNREAD, None
            else:
                try:
                    levels.append((path, tree.names(path, tick) or iter(())))
                    break
                except OSError as error:
                    if not is_gone(error):
                        yield path, UNREADABLE, None
        else:
            levels.pop()


def metadata(tree: Tree, path: bytes) -> Version | None:
    """Returns the version that a path holds, but with no digest."""
    parent, slash, name = path.rpartition(b"/")
    try:
        folder = tree.folders.open(parent + slash)
        status = os.lstat(name, dir_fd=folder)
        if stat.S_ISLNK(status.st_mode):
            return Version(int(EntryKind.SYMLINK), stamp=os.readlink(name, dir_fd=folder))
    except OSError as error:
        return None if is_gone(error) else UNREADABLE
    if stat.S_ISREG(status.st_mode):
        return UNREAD._replace(size=status.st_size, stamp=stamp_of(status))
    return None if stat.S_ISDIR(status.st_mode) else Version(int(EntryKind.SPECIAL))


def without_digest(version: Version | None) -> tuple[int, int | None, bytes | None] | None:
    """Returns what `metadata` can confirm of a version that was read."""
    return version and (version.kind, version.size, version.stamp)


def is_unchanged(tree: Tree, path: bytes, read: Version | None) -> bool:
    return without_digest(metadata(tree, path)) == without_digest(read)
