"""The class `Inventories`, through which users read, compare, search and delete what scans have stored."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import islice
from typing import BinaryIO, cast

from orchestrator import App, checkpoints, extension
from orchestrator.errors import InvalidInput, NotFound
from orchestrator.extension import Ledger, ReportedState, Transaction, moment, run_status
from orchestrator.inventory import changes, deletion, export, search, targets
from orchestrator.inventory.interpreters import VERSION
from orchestrator.inventory.model import (
    KINDS,
    Difference,
    File,
    Interpretation,
    Inventory,
    Revision,
    Rules,
    ScanCheckpoint,
    SearchResult,
    TextState,
    Verification,
)
from orchestrator.inventory.names import normalised
from orchestrator.inventory.runs import cancel_unless_child
from orchestrator.inventory.store import entries, scans
from orchestrator.inventory.store.differences import Finding
from orchestrator.inventory.store.entries import Entry
from orchestrator.inventory.store.scans import InventoryRow
from orchestrator.inventory.targets import Target
from orchestrator.inventory.walker import FolderPaths, walk


class Inventories:
    """The inventories in an app's ledger. Inside a step, leave the app out to use the step's ledger.

    A `target` is an inventory's id, name or folder. `revision` defaults to the last. An unknown one raises
    `NotFound`. Iterators read a page at a time and hold nothing open, so `itertools.islice` takes a page cheaply.
    """

    def __init__(self, app: App | None = None) -> None:
        self._app = app

    @property
    def _ledger(self) -> Ledger:
        return extension.step_ledger() if self._app is None else extension.ledger_of(self._app)

    def all(self) -> list[Inventory]:
        """Returns every inventory, oldest first."""
        with self._ledger.read() as tx:
            return [_describe(tx, self._ledger, inventory) for inventory in scans.inventories(tx)]

    def get(self, target: Target) -> Inventory:
        return self._ledger.query(lambda tx: _describe(tx, self._ledger, targets.require(tx, target)))

    def revisions(self, target: Target, *, last: int | None = None) -> list[Revision]:
        """Returns all revisions or the `last` few, oldest first, with their stored totals."""
        return self._ledger.query(lambda tx: scans.revisions(tx, targets.require(tx, target), last))

    def revision(self, target: Target, revision: int | None = None) -> Revision:
        return self._sealed(target, revision)[1]

    def checkpoints(self, target: Target, *, last: int | None = None) -> list[ScanCheckpoint]:
        """Returns all checkpoints or the `last` few, oldest first."""
        found: list[ScanCheckpoint] = []
        with self._ledger.read() as tx:
            inventory = targets.require(tx, target)
            for scan in reversed(scans.scans(tx, inventory.key)):
                if last is not None and len(found) >= last:
                    break
                found[:0] = [
                    ScanCheckpoint(
                        id=one.id,
                        inventory=inventory.id,
                        revision=scan.revision,
                        sequence=one.sequence,
                        generation=one.generation,
                        files=one.state.get("files", 0),
                        bytes=one.state.get("bytes", 0),
                        digest=one.digest,
                        created_at=moment(one.created_at),
                    )
                    for one in checkpoints.history(tx, scan.id)
                ]
        return found if last is None else found[max(len(found) - last, 0) :]

    def files(self, target: Target, revision: int | None = None, *, after: str = "") -> Iterator[File]:
        """Yields entries of every kind, in the byte order of their paths, starting after the path `after`."""
        inventory, sealed = self._sealed(target, revision)
        found = walk(self._ledger, inventory.key, sealed.number, version=VERSION, after=os.fsencode(after))
        return (_file(path, row) for path, rows in found for row in entries.typed(Entry, rows))

    def errors(self, target: Target, revision: int | None = None) -> dict[str, str]:
        """Returns the paths that could not be read, in order, each with the reason."""
        inventory, sealed = self._sealed(target, revision)
        paths = FolderPaths(inventory.key)
        with self._ledger.read() as tx:
            rows = entries.unreadable(tx, inventory.key, sealed.number) if sealed.unreadable else ()
            found = sorted((paths.of(tx, folder) + name, error) for folder, name, error in rows)
        return {os.fsdecode(path): error for path, error in found}

    def differences(
        self, target: Target, old: int | None = None, new: int | None = None, *, after: str = "", offset: int = 0
    ) -> Iterator[Difference]:
        """Yields the differences from revision `old` to `new`, in path order.

        It starts after the path `after`, and then skips `offset` more. By default `old` is the revision before `new`.
        Those differences are stored, so any page is cheap. Revision 0 is the empty folder; page from it with `after`.
        """
        if offset < 0:
            raise InvalidInput(f"the offset is {offset}", "Give zero or more.")
        ledger, start = self._ledger, os.fsencode(after)
        with ledger.read() as tx:
            inventory, sealed = targets.require_sealed(tx, target, new)
            new = sealed.number
            if old is None:
                old = new - 1
            elif old:
                targets.require_revision(tx, inventory, old)
            scan = scans.scan_of_revision(tx, inventory.key, new)
        if old and scan and old == new - 1:
            return map(_difference, changes.stored(ledger, scan, start, offset))
        if old:
            found: Iterator[Finding] = (f for f in changes.between(ledger, inventory.key, old, new) if f.path > start)
        else:
            found = changes.from_empty(ledger, inventory.key, new, start)
        return map(_difference, islice(found, offset, None))

    def findings(self, verification: Verification) -> Iterator[Difference]:
        """Yields what a verification found, in path order. Findings are kept until their run is pruned."""
        if self._ledger.query(scans.scan, verification.id) is None:
            raise NotFound(f"the findings of {verification.id} were deleted with its run", "Verify the folder again.")
        return map(_difference, changes.stored(self._ledger, verification.id))

    def search(
        self, target: Target, words: str, *, revision: int | None = None, limit: int | None = None, recount: bool = True
    ) -> SearchResult:
        """Finds the interpreted files that have all the words, best first. Case and accents are ignored.

        Without `recount`, `pending` is the revision's stored count, which is quicker and may be too high.
        """
        if limit is not None and limit < 0:
            raise InvalidInput(f"the limit is {limit}", "Give zero or more.")
        with self._ledger.read() as tx:
            inventory, sealed = targets.require_sealed(tx, target, revision)
            return search.search(tx, inventory.key, sealed, words, limit, recount=recount)

    def export(
        self, target: Target, output: Target | BinaryIO, *, format: str = "sums", revision: int | None = None
    ) -> list[str]:
        """Writes sums, hashdeep, csv or jsonl to a path or a binary file, or bagit to a folder.

        Returns the paths that were left out because the format cannot hold them. The paths in `errors` have no hash.
        """
        return [os.fsdecode(path) for path in export.export(self._ledger, target, revision, format, output)]

    def forget(self, target: Target, *, keep: int | None = None) -> list[int]:
        """Deletes the inventory, or all but its last `keep` revisions. Returns the numbers of the deleted revisions."""
        deleted, given_up = deletion.forget(self._ledger, target, keep)
        if self._app:  # without an app, each run is left to fail when a worker finds that its scan is gone
            for run in given_up:
                cancel_unless_child(self._app, run)
        return deleted

    def _sealed(self, target: Target, revision: int | None) -> tuple[InventoryRow, Revision]:
        return self._ledger.query(targets.require_sealed, target, revision)


def _describe(tx: Transaction, ledger: Ledger, inventory: InventoryRow) -> Inventory:
    scan = scans.last_scan(tx, inventory.key)
    run = run_status(tx, ledger, scan.run) if scan and scan.unfinished else None
    state_without_run = ReportedState.INTERRUPTED if scan and scan.unfinished else ReportedState.SUCCEEDED
    checkpoint = scan and checkpoints.latest(tx, scan.id)
    return Inventory(
        id=inventory.id,
        name=inventory.name,
        root=os.fsdecode(inventory.root),
        algorithm=inventory.algorithm,
        rules=scan.rules if scan else Rules(),
        revision=scans.last_revision(tx, inventory.key) or None,
        run=scan.run if scan else None,
        state=str(run.state if run else state_without_run),
        held=bool(run and run.held),
        checkpoint=checkpoint.id if checkpoint else None,
    )


def _file(path: bytes, row: Entry) -> File:
    state = cast(Interpretation, row.text_state or TextState.PENDING.value) if row.digest else None
    digest = row.digest.hex() if row.digest else None
    return File(os.fsdecode(path + row.name), KINDS[row.kind], row.size, digest, state, row.error)


def _difference(finding: Finding) -> Difference:
    change, path, previous, digest = finding
    return Difference(
        change,
        os.fsdecode(path),
        None if previous is None else os.fsdecode(previous),
        None if digest is None else digest.hex(),
        previous is not None and normalised(previous) == normalised(path),
    )
