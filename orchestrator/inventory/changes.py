"""The differences between revisions: computed, stored beside a scan, and read back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any

from orchestrator.inventory.comparison import UNREADABLE, Baseline, Item, Sorted, compare, item_of, items_of
from orchestrator.inventory.model import CHANGES
from orchestrator.inventory.names import path_fields
from orchestrator.inventory.store import differences, entries, scans
from orchestrator.inventory.store.differences import PAGE, Finding
from orchestrator.inventory.store.entries import FILE
from orchestrator.inventory.walker import Paths, stretches

if TYPE_CHECKING:
    from orchestrator.extension import Ledger, Transaction
    from orchestrator.inventory.scanner.attempt import ScanClaim

_SHOWN = 100


def between(
    ledger: Ledger, key: int, old: int, new: int, pulse: Callable[[], None] = lambda: None
) -> Iterator[Finding]:
    """Only the rows that the two revisions do not share are looked at."""
    paths = Paths(key)

    def items(tx: Transaction, number: int, other: int) -> Iterator[Item]:
        for count, row in enumerate(entries.not_shared(tx, key, number, other)):
            if not count & 1023:
                pulse()
            if item := item_of(paths.of(tx, row[0]), row[1:]):
                yield item

    with ledger.read() as tx:
        before, after = Sorted(items(tx, old, new)), Sorted(items(tx, new, old))
    return compare(before, after, Baseline(), pulse)


def from_nothing(ledger: Ledger, key: int, number: int, after: bytes) -> Iterator[Finding]:
    """A first revision adds all that it has. That is not stored a second time."""
    for path, kind, content in items_of(stretches(ledger, key, number, after=after)):
        yield "unreadable" if kind == UNREADABLE else "added", path, None, content if kind == FILE else None


def store(claim: ScanClaim, findings: Iterable[Finding]) -> dict[str, int]:
    """Replaces whatever an earlier attempt stored, and returns the count of each kind."""
    while claim.commit(partial(differences.drop_page, scan=claim.scan.id)):
        pass
    counts: dict[str, int] = dict.fromkeys(CHANGES, 0)
    rest = iter(findings)
    while page := list(islice(rest, PAGE)):
        claim.commit(partial(differences.add, scan=claim.scan.id, start=sum(counts.values()), findings=page))
        for change, *_ in page:
            counts[change] += 1
        claim.step.check()
    return counts


def stored(ledger: Ledger, scan: str, after: bytes = b"", offset: int = 0) -> Iterator[Finding]:
    with ledger.read() as tx:
        position = differences.position_after(tx, scan, after) + offset
    while True:
        with ledger.read() as tx:
            page = differences.page(tx, scan, position)
        yield from page
        if len(page) < PAGE:
            return
        position += PAGE


def of_verification(tx: Transaction, run: str) -> dict[str, Any]:
    """For `show`, since a verification that finds damage has still succeeded as a run."""
    scan = scans.scan_of_run(tx, run)
    if scan is None or scan.unfinished or scans.inventory(tx, scan.inventory).purpose != "verification":
        return {}
    found = differences.page(tx, scan.id, 0)[:_SHOWN]
    return {"findings": [{"change": change, **path_fields(path)} for change, path, *_ in found]}
