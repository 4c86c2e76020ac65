"""Warns of folders that have lost all their files. That is how an absent drive looks, if we never saw it as a drive."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from orchestrator.inventory.scanner.tree import is_empty
from orchestrator.inventory.store.differences import Finding
from orchestrator.wording import counted, shown

_MOST_WARNINGS = 10


def warn_of_emptied(root: bytes, findings: Iterable[Finding], warn: Callable[[str], None]) -> Iterator[Finding]:
    """Passes the findings on, and calls `warn` after the last."""

    @lru_cache(1)
    def emptied_above(folder: bytes) -> bytes | None:
        while folder:
            try:
                return folder if is_empty(os.path.join(root, folder)) else None
            except OSError:
                folder = folder.rpartition(b"/")[0]
        return None

    lost: Counter[bytes] = Counter()
    for finding in findings:
        folder = emptied_above(finding.path.rpartition(b"/")[0]) if finding.change == "removed" else None
        if folder and (folder in lost or len(lost) < _MOST_WARNINGS):
            lost[folder] += 1
        yield finding
    for folder, count in lost.items():
        warn(
            f"Warning: the folder {shown(folder)} is empty, and it held {counted(count, 'file')}."
            " If a drive belongs there, mount it and run this again."
        )
