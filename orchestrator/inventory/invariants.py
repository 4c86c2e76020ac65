"""The checks that `orchestrator check` makes on inventories."""

from __future__ import annotations

from collections.abc import Iterator

from orchestrator import checkpoints
from orchestrator.errors import IncompatibleCheckpoint
from orchestrator.extension import Transaction
from orchestrator.inventory.scanner.attempt import require_compatible
from orchestrator.inventory.scanner.seal import Totals
from orchestrator.inventory.store import entries, scans
from orchestrator.inventory.walker import Walker


def problems(tx: Transaction) -> Iterator[str]:
    for inventory in scans.inventories(tx):
        for revision in scans.revisions(tx, inventory):
            walker, totals = Walker(inventory.key, revision.number, entries.revision_page), Totals()
            while chunks := walker.next_chunks(tx):
                for path, rows in chunks:
                    totals.add(path, rows)
            found = totals.sums.hexdigest(), totals.files, totals.bytes, totals.unreadable
            if found != (revision.digest, revision.files, revision.bytes, revision.unreadable):
                yield f"the entries of revision {revision.number} of {inventory.id} are not those that were sealed"
        if duplicates := entries.count_duplicates(tx, inventory.key):
            yield f"{inventory.id} has {duplicates} names with more than one current entry"
        if scan := scans.unfinished_scan(tx, inventory.key):
            try:
                require_compatible(checkpoints.latest(tx, scan.id), inventory, scan)
            except IncompatibleCheckpoint as error:
                yield f"the unfinished scan of {inventory.id} cannot be resumed: {error.message}"
