"""Finds the rows that a path has had in all revisions. A folder that vanished and came back has several numbers."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

from orchestrator.extension import Transaction
from orchestrator.inventory.store import entries
from orchestrator.inventory.store.entries import ROOT, StoredEntry
from orchestrator.inventory.versions import UNREADABLE, Version, version_of

_FOLDER_NAME = re.compile(rb"[^/]+/(?!\Z)")


class Lineage:
    """The rows of about a page of paths."""

    def __init__(self, tx: Transaction, key: int, paths: Iterable[bytes]) -> None:
        self._tx, self._key = tx, key
        self._rows: dict[bytes, list[StoredEntry]] = {}
        names: defaultdict[bytes, set[bytes]] = defaultdict(set)
        for path in paths:
            start = path.rfind(b"/", 0, -1) + 1
            names[path[:start]].add(path[start:])
        for folder, wanted in names.items():
            parent = b""
            for name in folder.split(b"/")[:-1]:
                self._load(parent, [name + b"/"])
                parent += name + b"/"
            self._load(folder, wanted)

    def _load(self, folder: bytes, names: Iterable[bytes]) -> None:
        if not (unknown := [name for name in names if folder + name not in self._rows]):
            return
        self._rows |= {folder + name: [] for name in unknown}
        for number in {row.child for row in self._rows[folder]} if folder else {ROOT}:
            for row in entries.named(self._tx, self._key, number or ROOT, unknown):
                self._rows[folder + row.name].append(row)

    def rows(self, path: bytes) -> list[StoredEntry]:
        """Returns them oldest first."""
        return sorted(self._rows[path], key=attrgetter("since"))

    def row(self, path: bytes, revision: int) -> StoredEntry | None:
        return next((row for row in self._rows[path] if row.is_in(revision)), None)

    def version(self, path: bytes, revision: int) -> Version | None:
        if row := self.row(path, revision):
            return version_of(row)
        folders = (self.row(path[: name.end()], revision) for name in _FOLDER_NAME.finditer(path))
        return UNREADABLE if any(folder and folder.error for folder in folders) else None
