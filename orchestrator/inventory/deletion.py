"""Drops inventories and revisions. They vanish in one commit, and their rows are then cleared in many small ones."""

from __future__ import annotations

import sys
from functools import partial

from orchestrator import checkpoints
from orchestrator.errors import InvalidInput, Refused
from orchestrator.extension import Ledger, Transaction, run_status
from orchestrator.inventory import targets
from orchestrator.inventory.interpreters import VERSION
from orchestrator.inventory.runs import is_running
from orchestrator.inventory.store import differences, entries, scans, texts
from orchestrator.inventory.store.scans import InventoryRow, ScanRow
from orchestrator.inventory.targets import Target

_TEXTS_AT_ONCE = 50


def forget(ledger: Ledger, target: Target, keep: int | None) -> tuple[list[int], list[str]]:
    """The numbers of the revisions that were dropped, and the runs that have lost their scan."""
    if keep is not None and keep < 1:
        raise InvalidInput(f"cannot keep {keep} revisions", "Keep at least one, or leave --keep out to drop them all.")
    with ledger.read() as tx:
        inventory = targets.require(tx, target)
    dropped, given_up = ledger.write(lambda tx: _hide(tx, ledger, inventory, keep))
    with ledger.read() as tx:
        oldest = scans.first_number(tx, inventory.key)
        # These include what an interrupted `forget` left behind.
        forgotten = scans.inventories(tx, "forgotten")
        earlier = [scan for scan in scans.scans(tx, inventory.key) if oldest and scan.revision < oldest]
    for gone in forgotten:
        _drop_inventory(ledger, gone)
    if oldest:
        drop_entries(ledger, inventory.key, ended_by=oldest)
    for scan in earlier:
        _drop_scan(ledger, scan)
    drop_old_verifications(ledger)
    with ledger.read() as tx:
        unused = texts.unused(tx, VERSION)
    for start in range(0, len(unused), _TEXTS_AT_ONCE):
        ledger.write(partial(texts.drop, texts=unused[start : start + _TEXTS_AT_ONCE]))
    return dropped, given_up


def _hide(tx: Transaction, ledger: Ledger, inventory: InventoryRow, keep: int | None) -> tuple[list[int], list[str]]:
    scans.lock(tx)
    scans.lock(tx, inventory.key)
    first, last = scans.first_number(tx, inventory.key) or 1, scans.last_number(tx, inventory.key) or 0
    before = sys.maxsize if keep is None else max(last - keep + 1, 1)
    unfinished = [scan for scan in scans.scans(tx, inventory.key) if scan.unfinished and scan.revision < before]
    for scan in unfinished:
        if is_running(tx, ledger, scan.run):
            hint = f"Let it end, or stop it: orchestrator cancel {scan.run}"
            raise Refused(f"a scan of {inventory.id} is under way", hint)
        scans.change_scan(tx, scan.id, state="given_up", holder=None)
    scans.drop_revisions(tx, inventory.key, before=before)
    if keep is None:
        scans.change_inventory(tx, inventory.key, purpose="forgotten", name=None)
    return list(range(first, min(before, last + 1))), [scan.run for scan in unfinished]


def drop_old_verifications(ledger: Ledger) -> None:
    """A verification's findings last as long as its run does."""
    with ledger.read() as tx:
        old = [
            scratch
            for scratch in scans.inventories(tx, "verification")
            if all(_is_over(tx, ledger, scan) for scan in scans.scans(tx, scratch.key))
        ]
    for scratch in old:
        _drop_inventory(ledger, scratch)


def _is_over(tx: Transaction, ledger: Ledger, scan: ScanRow) -> bool:
    run = run_status(tx, ledger, scan.run)
    return run is None or run.state == "cancelled"


def drop_entries(ledger: Ledger, key: int, *, ended_by: int | None = None) -> None:
    place: tuple[int, bytes] | None = (entries.ROOT, b"")
    while place:
        place = ledger.write(partial(entries.drop_page, key=key, after=place, ended_by=ended_by))


def _drop_inventory(ledger: Ledger, inventory: InventoryRow) -> None:
    drop_entries(ledger, inventory.key)
    with ledger.read() as tx:
        its_scans = scans.scans(tx, inventory.key)
    for scan in its_scans:
        _drop_scan(ledger, scan)
    ledger.write(partial(scans.drop_inventory, key=inventory.key))


def _drop_scan(ledger: Ledger, scan: ScanRow) -> None:
    while ledger.write(partial(differences.drop_page, scan=scan.id)):
        pass

    def drop(tx: Transaction) -> None:
        checkpoints.drop(tx, scan.id)
        scans.drop_scan(tx, scan.id)

    ledger.write(drop)
