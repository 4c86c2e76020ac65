"""Adds up an open scan's rows, and makes them a revision."""

from __future__ import annotations

import hashlib
import heapq
import os
from collections import Counter
from typing import TYPE_CHECKING

from orchestrator.extension import moment
from orchestrator.inventory import changes
from orchestrator.inventory.interpreters import VERSION
from orchestrator.inventory.manifests.formats.sums import sums_lines
from orchestrator.inventory.model import CHANGES, FolderTotal, Revision
from orchestrator.inventory.store import scans, texts
from orchestrator.inventory.store.entries import DIRECTORY
from orchestrator.inventory.walker import Stretch, stretches

if TYPE_CHECKING:
    from orchestrator.extension import Transaction
    from orchestrator.inventory.scanner.attempt import ScanClaim
    from orchestrator.inventory.scanner.tree import Tree

_LARGEST_FOLDERS = 100


class Totals:
    """What a revision says of itself, from its entries in path order."""

    def __init__(self) -> None:
        self.sums = hashlib.sha256()
        self.files = self.bytes = self.unreadable = self.links_and_specials = 0
        self.interpretation = Counter({"pending": 0, "done": 0, "unsupported": 0, "failed": 0})
        self._folders: dict[bytes, tuple[int, int]] = {}

    def add(self, stretch: Stretch) -> None:
        path, rows = stretch
        hashed = [row for row in rows if row[3] is not None]
        if len(hashed) < len(rows):
            self.unreadable += sum(row[6] is not None for row in rows)
            self.links_and_specials += sum(row[3] is None and row[6] is None and row[1] != DIRECTORY for row in rows)
        if not hashed:
            return
        names, _, sizes, digests, _, _, _, states = zip(*hashed, strict=True)
        self.sums.update(sums_lines(path, names, digests))
        self.interpretation.update([state or "pending" for state in states] if any(states) else {"pending": len(names)})
        size = sum(sizes)
        self.files += len(hashed)
        self.bytes += size
        top = path.partition(b"/")[0] or b"."
        if top not in self._folders and len(self._folders) > 20 * _LARGEST_FOLDERS:
            # Each folder's entries come together, so only the root's total can still grow.
            self._folders = dict(self._largest()) | {b".": self._folders.get(b".", (0, 0))}
        files_before, bytes_before = self._folders.get(top, (0, 0))
        self._folders[top] = files_before + len(hashed), bytes_before + size

    def folders(self) -> tuple[FolderTotal, ...]:
        return tuple(FolderTotal(os.fsdecode(name), files, size) for name, (files, size) in self._largest() if files)

    def _largest(self) -> list[tuple[bytes, tuple[int, int]]]:
        return heapq.nlargest(_LARGEST_FOLDERS, self._folders.items(), key=lambda folder: folder[1][1])


def seal(claim: ScanClaim, tree: Tree, previous: Revision | None, *, populated: bool) -> None:
    """Also lets go of the scan."""
    inventory, scan = claim.inventory, claim.scan
    with claim.ledger.read() as tx:
        version = VERSION if texts.any_stored(tx, VERSION) else None
    totals = Totals()
    for stretch in stretches(claim.ledger, inventory.key, scan.revision, version=version, sealed=False):
        totals.add(stretch)
        claim.step.check()
    counts: dict[str, int] = dict.fromkeys(CHANGES, 0)
    if previous:
        found = changes.between(claim.ledger, inventory.key, previous.number, scan.revision, claim.step.check)
        counts = changes.store(claim, found)
    else:
        counts.update(added=totals.files + totals.links_and_specials, unreadable=totals.unreadable)
    # Hashes that metadata vouched for were read as long ago as the previous revision's.
    started = moment(scan.started_at)
    read_from = previous.read_from if previous and scan.verify == "stat" else started

    def record(tx: Transaction) -> None:
        revision = Revision(
            inventory=inventory.id,
            number=scan.revision,
            digest=totals.sums.hexdigest(),
            rules=scan.rules,
            files=totals.files,
            bytes=totals.bytes,
            unreadable=totals.unreadable,
            read_from=read_from,
            sealed_at=moment(tx.now),
            changes=counts,
            interpretation=dict(totals.interpretation),
            folders=totals.folders(),
        )
        scans.add_revision(tx, scan, revision)
        scans.change_inventory(tx, inventory.key, root_identity=tree.identity)
        # Someone who follows this scan may have asked for interpretation since it was claimed.
        wanted = (current := scans.scan(tx, scan.id)) and current.interpret
        scans.change_scan(tx, scan.id, state="interpreting" if wanted else "finished", holder=None)

    tree.require_present(populated=populated)
    claim.checkpoint(record)
