"""Computes the differences between two revisions, or reads those that a scan stored."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import islice
from operator import itemgetter
from typing import Any

from orchestrator.errors import Refused
from orchestrator.extension import Ledger, Transaction
from orchestrator.inventory.comparison import Item, compare, items_of
from orchestrator.inventory.names import path_fields
from orchestrator.inventory.scratch import Sorted
from orchestrator.inventory.store import differences, entries, scans, stretches
from orchestrator.inventory.store.differences import Finding
from orchestrator.inventory.store.scans import InventoryRow, Purpose
from orchestrator.inventory.versions import UNREADABLE, digest_of, version_of
from orchestrator.inventory.walker import FolderPaths, walk

_FINDINGS_SHOWN = 100


def between(
    ledger: Ledger, inventory: InventoryRow, old: int, new: int, tick: Callable[[], None] = lambda: None
) -> Iterator[Finding]:
    """Compares only the rows that the two revisions do not share. Calls `tick` now and then."""
    paths = FolderPaths(inventory.key)

    def rows(tx: Transaction, number: int, other: int) -> Iterator[tuple[bytes, entries.RawEntry]]:
        for count, (folder, row) in enumerate(entries.not_shared(tx, inventory.key, number, other)):
            if not count & 1023:
                tick()
            yield paths.of(tx, folder) + row[0], row

    def side(tx: Transaction, number: int, other: int) -> Iterator[Item]:
        in_order = Sorted(rows(tx, number, other), itemgetter(0))
        return ((path, version, None) for path, row in in_order if (version := version_of(row)))

    with ledger.read() as tx:
        before, after = side(tx, old, new), side(tx, new, old)
    return compare(before, after, inventory.algorithm, tick)


def across(ledger: Ledger, old: InventoryRow, old_number: int, new: InventoryRow, new_number: int) -> Iterator[Finding]:
    """Compares revisions of two inventories."""
    if old.algorithm != new.algorithm:
        raise Refused(
            f"one inventory uses the hash {new.algorithm}, and the other uses {old.algorithm}",
            "Check one folder against the other's inventory: orchestrator inventory verify OTHER --root FOLDER",
        )
    before, after = walk(ledger, old.key, old_number), walk(ledger, new.key, new_number)
    return compare(items_of(before), items_of(after), new.algorithm, lambda: None)


def from_empty(ledger: Ledger, key: int, number: int, after: bytes) -> Iterator[Finding]:
    """Compares a revision with an empty folder. These differences are not stored, since the entries say the same."""
    for path, version, _ in items_of(walk(ledger, key, number, after=after)):
        yield Finding("unreadable" if version == UNREADABLE else "added", path, None, digest_of(version))


def stored(ledger: Ledger, scan: str, after: bytes = b"", offset: int = 0) -> Iterator[Finding]:
    position = ledger.query(differences.position_after, scan, after) + offset
    while page := ledger.query(differences.page, scan=scan, start=position):
        yield from page
        position += len(page)


def of_verification(tx: Transaction, run: str) -> dict[str, Any]:
    """Returns the findings for `show`. The run's state does not reveal them: it succeeds even if it finds damage."""
    scan = scans.scan_of_run(tx, run)
    if scan is None or scans.inventory(tx, scan.inventory).purpose != Purpose.VERIFICATION:
        return {}
    if scan.unfinished:
        findings = list(islice(stretches.findings(tx, scan.id), _FINDINGS_SHOWN))
    else:
        findings = differences.page(tx, scan.id, 0, _FINDINGS_SHOWN)
    return {"findings": [{"change": finding.change, **path_fields(finding.path)} for finding in findings]}
