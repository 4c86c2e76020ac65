"""Deletes inventories and revisions. One commit hides them, and many small commits then delete their rows."""

from __future__ import annotations

import sys
from functools import partial

from orchestrator.errors import InvalidInput
from orchestrator.extension import Ledger, ReportedState, Transaction, run_status
from orchestrator.inventory import runs, targets
from orchestrator.inventory.fixity import examine
from orchestrator.inventory.interpreters import VERSION
from orchestrator.inventory.store import differences, entries, fixity, readings, scans, stretches, texts
from orchestrator.inventory.store.scans import InventoryRow, Purpose, ScanRow, ScanState

_TEXTS_PER_COMMIT = 50


def forget(ledger: Ledger, target: targets.Target, keep: int | None) -> tuple[list[int], list[str]]:
    """Returns the numbers of the deleted revisions, and the ids of the runs whose scan was given up."""
    if keep is not None and keep < 1:
        raise InvalidInput(f"cannot keep {keep} revisions", "Keep at least one, or leave --keep out to drop them all.")
    inventory = ledger.query(targets.require, target)
    if keep is not None:
        examine(ledger, inventory.key)  # the old revisions may hold the only good hash of a suspect
    deleted, given_up = ledger.write(lambda tx: _hide(tx, ledger, inventory, keep))
    with ledger.read() as tx:
        oldest = scans.first_revision(tx, inventory.key)
        # These include what an interrupted `forget` left behind.
        forgotten = scans.inventories(tx, Purpose.FORGOTTEN)
        earlier = [scan for scan in scans.scans(tx, inventory.key) if scan.revision < oldest]
    for each in forgotten:
        _delete_inventory(ledger, each)
    if oldest:
        delete_entries(ledger, inventory.key, ended_by=oldest)
    for scan in earlier:
        _delete_scan(ledger, scan)
    delete_old_verifications(ledger)
    unused = ledger.query(texts.unused, VERSION)
    for start in range(0, len(unused), _TEXTS_PER_COMMIT):
        ledger.write(partial(texts.delete, texts=unused[start : start + _TEXTS_PER_COMMIT]))
    return deleted, given_up


def _hide(tx: Transaction, ledger: Ledger, inventory: InventoryRow, keep: int | None) -> tuple[list[int], list[str]]:
    scans.lock_all(tx)
    scans.lock(tx, inventory.key)
    first, last = scans.first_revision(tx, inventory.key) or 1, scans.last_revision(tx, inventory.key)
    before = sys.maxsize if keep is None else max(last - keep + 1, 1)
    unfinished = [scan for scan in scans.scans(tx, inventory.key) if scan.unfinished and scan.revision < before]
    for scan in unfinished:
        runs.require_not_running(tx, ledger, scan.run, inventory.id)
        scans.update_scan(tx, scan.id, state=ScanState.GIVEN_UP)
    scans.delete_revisions(tx, inventory.key, before=before)
    if keep is None:
        scans.update_inventory(tx, inventory.key, purpose=Purpose.FORGOTTEN, name=None)
    return list(range(first, min(before, last + 1))), [scan.run for scan in unfinished]


def delete_old_verifications(ledger: Ledger) -> None:
    """Deletes the findings of each verification whose run was pruned or cancelled."""

    def is_old(tx: Transaction, inventory: InventoryRow) -> bool:
        statuses = (run_status(tx, ledger, scan.run) for scan in scans.scans(tx, inventory.key))
        return all(status is None or status.state == ReportedState.CANCELLED for status in statuses)

    with ledger.read() as tx:
        old = [inventory for inventory in scans.inventories(tx, Purpose.VERIFICATION) if is_old(tx, inventory)]
    for inventory in old:
        _delete_inventory(ledger, inventory)


def delete_entries(ledger: Ledger, key: int, *, ended_by: int | None = None) -> None:
    after: tuple[int, bytes] | None = (entries.ROOT, b"")
    while after:
        after = ledger.write(partial(entries.delete_page, key=key, after=after, ended_by=ended_by))


def delete_stretches(ledger: Ledger, scan: str) -> None:
    while ledger.write(partial(stretches.delete_page, scan=scan)):
        pass


def _delete_inventory(ledger: Ledger, inventory: InventoryRow) -> None:
    delete_entries(ledger, inventory.key)
    for scan in ledger.query(scans.scans, inventory.key):
        _delete_scan(ledger, scan)
    while ledger.write(partial(fixity.delete_page, inventory=inventory.key)):
        pass
    ledger.write(partial(readings.delete, key=inventory.key))
    ledger.write(partial(scans.delete_inventory, key=inventory.key))


def _delete_scan(ledger: Ledger, scan: ScanRow) -> None:
    while ledger.write(partial(differences.delete_page, scan=scan.id)):
        pass
    delete_stretches(ledger, scan.id)
    ledger.write(partial(scans.delete_scan, scan_id=scan.id))
