"""Computes the differences between two revisions, or reads those that a scan stored."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from orchestrator.extension import Ledger, Transaction
from orchestrator.inventory.comparison import UNREADABLE, Baseline, SortedItems, compare, items_of
from orchestrator.inventory.names import path_fields
from orchestrator.inventory.store import differences, entries, scans
from orchestrator.inventory.store.differences import Finding
from orchestrator.inventory.store.entries import EntryKind
from orchestrator.inventory.store.scans import Purpose
from orchestrator.inventory.walker import Chunk, FolderPaths, walk

_FINDINGS_SHOWN = 100


def between(ledger: Ledger, key: int, old: int, new: int, tick: Callable[[], None] = lambda: None) -> Iterator[Finding]:
    """Compares only the rows that the two revisions do not share. Calls `tick` now and then."""
    paths = FolderPaths(key)

    def chunks(tx: Transaction, number: int, other: int) -> Iterator[Chunk]:
        for count, (folder, entry) in enumerate(entries.not_shared(tx, key, number, other)):
            if not count & 1023:
                tick()
            yield paths.of(tx, folder), [entry]

    with ledger.read() as tx:
        before, after = SortedItems(items_of(chunks(tx, old, new))), SortedItems(items_of(chunks(tx, new, old)))
    return compare(before, after, Baseline(), tick)


def from_empty(ledger: Ledger, key: int, number: int, after: bytes) -> Iterator[Finding]:
    """Compares a revision with an empty folder. These differences are not stored, since the entries say the same."""
    for item in items_of(walk(ledger, key, number, after=after)):
        digest = item.content if item.kind == EntryKind.FILE else None
        yield Finding("unreadable" if item.kind == UNREADABLE else "added", item.path, None, digest)


def stored(ledger: Ledger, scan: str, after: bytes = b"", offset: int = 0) -> Iterator[Finding]:
    position = ledger.query(differences.position_after, scan, after) + offset
    while page := ledger.query(differences.page, scan=scan, start=position):
        yield from page
        position += len(page)


def of_verification(tx: Transaction, run: str) -> dict[str, Any]:
    """Returns the findings for `show`. The run's state does not reveal them: it succeeds even if it finds damage."""
    scan = scans.scan_of_run(tx, run)
    if scan is None or scan.unfinished or scans.inventory(tx, scan.inventory).purpose != Purpose.VERIFICATION:
        return {}
    findings = differences.page(tx, scan.id, 0)[:_FINDINGS_SHOWN]
    return {"findings": [{"change": finding.change, **path_fields(finding.path)} for finding in findings]}
