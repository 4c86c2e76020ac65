"""What `orchestrator check` verifies of inventories."""

from __future__ import annotations

from collections.abc import Iterator

from orchestrator import checkpoints
from orchestrator.errors import IncompatibleCheckpoint
from orchestrator.extension import Transaction
from orchestrator.inventory.scanner.attempt import require_compatible
from orchestrator.inventory.scanner.seal import Totals
from orchestrator.inventory.store import entries, scans
from orchestrator.inventory.walker import Walk


def problems(tx: Transaction) -> Iterator[str]:
    for inventory in scans.inventories(tx):
        for revision in scans.revisions(tx, inventory):
            walk, totals = Walk(inventory.key, revision.number), Totals()
            while taken := walk.take(tx):
                for stretch in taken:
                    totals.add(stretch)
            found = totals.sums.hexdigest(), totals.files, totals.bytes, totals.unreadable
            if found != (revision.digest, revision.files, revision.bytes, revision.unreadable):
                yield f"the entries of revision {revision.number} of {inventory.id} are not those that were sealed"
        if doubled := entries.count_twice_current(tx, inventory.key):
            yield f"{inventory.id} has {doubled} names with more than one current entry"
        scan = scans.last_scan(tx, inventory.key)
        if scan and scan.unfinished and (last := checkpoints.latest(tx, scan.id)):
            try:
                require_compatible(last, inventory, scan)
            except IncompatibleCheckpoint as error:
                yield f"the unfinished scan of {inventory.id} cannot be resumed: {error.message}"
