"""Adds up an open scan's rows, and stores them as a revision."""

from __future__ import annotations

import hashlib
import heapq
import json
import os
from collections import Counter
from collections.abc import Iterable

from orchestrator.extension import Transaction, moment
from orchestrator.inventory.interpreters import VERSION
from orchestrator.inventory.manifests.formats.sums import sums_lines
from orchestrator.inventory.model import CHANGES, FolderTotal, Revision, TextState
from orchestrator.inventory.scanner.attempt import ScanAttempt
from orchestrator.inventory.scanner.emptied import warn_of_emptied
from orchestrator.inventory.scanner.tree import Tree
from orchestrator.inventory.store import scans, texts
from orchestrator.inventory.store.differences import Finding
from orchestrator.inventory.store.entries import Entry, EntryKind, RawEntry, typed
from orchestrator.inventory.store.scans import ScanState
from orchestrator.inventory.walker import walk

_LARGEST_FOLDERS = 100
_DIGEST = Entry._fields.index("digest")


class Totals:
    """The digest and the counts of a revision. Entries must be added in path order."""

    def __init__(self) -> None:
        self.sums = hashlib.sha256()
        self.files = self.bytes = self.unreadable = self.links_and_specials = 0
        self.interpretation: Counter[str] = Counter(dict.fromkeys(TextState, 0))
        self._folders: dict[bytes, tuple[int, int]] = {}  # the files and bytes under each top-level folder

    def add(self, path: bytes, rows: list[RawEntry]) -> None:
        hashed = [row for row in rows if row[_DIGEST] is not None]
        if len(hashed) < len(rows):
            others = typed(Entry, [row for row in rows if row[_DIGEST] is None])
            self.unreadable += sum(row.error is not None for row in others)
            self.links_and_specials += sum(row.error is None and row.kind != EntryKind.DIRECTORY for row in others)
        if not hashed:
            return
        names, _, sizes, digests, _, _, _, text_states = zip(*hashed, strict=True)
        self.sums.update(sums_lines(path, names, digests))
        states = list(filter(None, text_states))
        self.interpretation.update(states)
        self.interpretation[TextState.PENDING] += len(hashed) - len(states)
        size = sum(sizes)
        self.files += len(hashed)
        self.bytes += size
        top = path.partition(b"/")[0] or b"."
        if top not in self._folders and len(self._folders) > 20 * _LARGEST_FOLDERS:
            # Forget the small folders. A folder's entries arrive together, so only the root's total can still grow.
            self._folders = dict(self._largest()) | {b".": self._folders.get(b".", (0, 0))}
        files_before, bytes_before = self._folders.get(top, (0, 0))
        self._folders[top] = files_before + len(hashed), bytes_before + size

    def folders(self) -> tuple[FolderTotal, ...]:
        return tuple(FolderTotal(os.fsdecode(name), files, size) for name, (files, size) in self._largest() if files)

    def _largest(self) -> list[tuple[bytes, tuple[int, int]]]:
        return heapq.nlargest(_LARGEST_FOLDERS, self._folders.items(), key=lambda folder: folder[1][1])


def seal(
    attempt: ScanAttempt, tree: Tree, previous: Revision | None, differences: Iterable[Finding], *, populated: bool
) -> None:
    """Stores the revision, and moves the scan to its next state. If `populated`, an empty root holds the run."""
    inventory, scan = attempt.inventory, attempt.scan
    version = VERSION if attempt.ledger.query(texts.any_stored, VERSION) else None
    totals = Totals()
    for path, rows in walk(attempt.ledger, inventory.key, scan.revision, version=version, sealed=False):
        totals.add(path, rows)
        attempt.step.check()
    counts: dict[str, int] = dict.fromkeys(CHANGES, 0)
    if previous:
        counts = attempt.store_differences(warn_of_emptied(tree.root, differences, attempt.note))
    else:
        counts.update(added=totals.files + totals.links_and_specials, unreadable=totals.unreadable)
    # A hash that was reused because of unchanged metadata is as old as the previous revision's hashes.
    read_from = previous.read_from if previous and scan.verify == "stat" else moment(scan.started_at)
    mounts = json.dumps(sorted(map(os.fsdecode, tree.mounts)))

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
            interpretation=totals.interpretation,
            folders=totals.folders(),
        )
        scans.add_revision(tx, scan, revision)
        scans.update_inventory(tx, inventory.key, root_identity=tree.identity, mounts=mounts)
        # Read the row again, because another run may have asked for interpretation since this attempt began.
        interpret = (current := scans.scan(tx, scan.id)) and current.interpret
        scans.update_scan(tx, scan.id, state=ScanState.INTERPRETING if interpret else ScanState.FINISHED)

    tree.require_present(populated=populated)
    attempt.checkpoint(record)
