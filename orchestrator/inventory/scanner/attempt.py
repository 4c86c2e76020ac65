"""One attempt's hold on a scan.

The engine's fence says which attempt may write for a step. Several runs can want one scan, so the scan has a holder
too: the others follow it, and take over if its run stops.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import Any, TypeVar

from orchestrator import checkpoints, current_run, current_step, extension
from orchestrator.errors import Fail, IncompatibleCheckpoint
from orchestrator.extension import Ledger, Transaction, random_id
from orchestrator.inventory.runs import is_running
from orchestrator.inventory.store import scans
from orchestrator.inventory.store.scans import InventoryRow, ScanRow, ScanState

T = TypeVar("T")

CHECKPOINT_FORMAT = 1
# A scan of terabytes writes hundreds of thousands, and only its last is ever needed.
_CHECKPOINTS_KEPT = 1_000
_FOLLOW_EVERY = 0.1
_IMPORT = random_id("prc")


def this_process() -> str:
    return f"{_IMPORT}.{os.getpid()}"


def declared_rules(inventory: InventoryRow, scan: ScanRow) -> dict[str, Any]:
    """The root is not among them, because a folder may move."""
    return {"inventory": inventory.id, "hash": inventory.algorithm, **scan.rules.declared()}


def require_compatible(checkpoint: checkpoints.Checkpoint, inventory: InventoryRow, scan: ScanRow) -> None:
    try:
        rules = declared_rules(inventory, scan)
        checkpoints.require_compatible(checkpoint, owner=scan.id, format=CHECKPOINT_FORMAT, rules=rules)
    except IncompatibleCheckpoint as error:
        raise IncompatibleCheckpoint(error.message, "Run the command again with --fresh to start anew.") from None


class _Displaced(Exception):
    """The scan has another holder now, or was given up."""


class ScanClaim:
    """Each checkpoint holds `hashed`, the files and bytes that have a hash, and `reads`.

    That counts every time a file was read to its end, so that verifying and interpreting show as progress too, and
    interruptions meanwhile are not taken for a crash loop.
    """

    def __init__(self, inventory: InventoryRow, scan: ScanRow, last: checkpoints.Checkpoint | None) -> None:
        self.inventory, self.scan = inventory, scan
        self.ledger = extension.step_ledger()
        self.step = current_step()
        self.hashed: tuple[int, int] = (last.state["files"], last.state["bytes"]) if last else (0, 0)
        self.reads: int = last.state["reads"] if last else 0
        self.bytes_read, self.interpreted_now = scan.bytes_read, scan.interpreted_now
        self._notes = list(scan.notes)

    def note(self, text: str) -> None:
        """Something that the person should be told with the result."""
        if text not in self._notes:
            self._notes.append(text)

    def commit(self, work: Callable[[Transaction], T]) -> T:
        def guarded(tx: Transaction) -> T:
            assert self.scan.holder
            scans.lock(tx, self.inventory.key)
            if not scans.report_work(
                tx,
                self.scan.id,
                self.scan.holder,
                bytes_read=self.bytes_read,
                interpreted_now=self.interpreted_now,
                notes=self._notes,
            ):
                raise _Displaced
            return work(tx)

        return extension.commit(guarded)

    def checkpoint(self, work: Callable[[Transaction], object]) -> None:
        """Commits `work` together with a checkpoint that covers it."""
        rules = declared_rules(self.inventory, self.scan)
        state = {"files": self.hashed[0], "bytes": self.hashed[1], "reads": self.reads}

        def covered(tx: Transaction) -> None:
            work(tx)
            new = extension.checkpoint(tx, owner=self.scan.id, format=CHECKPOINT_FORMAT, rules=rules, state=state)
            checkpoints.drop(tx, self.scan.id, before=new.sequence - _CHECKPOINTS_KEPT + 1)

        self.commit(covered)


def see_through(scan_id: str, stage: ScanState, work: Callable[[ScanClaim], None]) -> None:
    """Returns once the scan is past `stage`, whether by `work` here or in another run."""
    ledger, step, run = extension.step_ledger(), current_step(), current_run().id
    generation = extension.step_generation()
    while True:
        with ledger.read() as tx:
            scan = _existing(tx, scan_id)
            free = _is_free(tx, ledger, scan, run)
        if scan.state != stage:
            return
        if not free:
            step.progress(0, None, f"following {scan.run}")
            time.sleep(_FOLLOW_EVERY)
        elif taken := extension.commit(lambda tx: _take(tx, ledger, scan_id, stage, run, generation)):
            try:
                return work(ScanClaim(*taken))
            except _Displaced:
                continue


def _existing(tx: Transaction, scan_id: str) -> ScanRow:
    scan = scans.scan(tx, scan_id)
    if scan is None or scan.state == "given_up":
        raise Fail("The scan was given up for a fresh one, or its inventory was forgotten")
    return scan


def _is_free(tx: Transaction, ledger: Ledger, scan: ScanRow, run: str) -> bool:
    return scan.holder is None or scan.run == run or not is_running(tx, ledger, scan.run)


def _take(
    tx: Transaction, ledger: Ledger, scan_id: str, stage: ScanState, run: str, generation: int
) -> tuple[InventoryRow, ScanRow, checkpoints.Checkpoint | None] | None:
    scans.lock(tx, _existing(tx, scan_id).inventory)
    scan = _existing(tx, scan_id)
    if scan.state != stage or not _is_free(tx, ledger, scan, run):
        return None
    inventory = scans.inventory(tx, scan.inventory)
    if last := checkpoints.latest(tx, scan.id):
        require_compatible(last, inventory, scan)
    scans.change_scan(tx, scan.id, run=run, holder=random_id("clm"), process=this_process(), generation=generation)
    if stage == "open":
        scans.change_inventory(tx, inventory.key, readings=inventory.readings + 1)
        if last is None:
            # With no checkpoint to vouch for them, any rows that it wrote before count as a stranger's.
            scans.change_scan(tx, scan.id, first_reading=inventory.readings + 1)
    if stage == "open" or scan.holder or scan.process != this_process():
        resumed_from = last.id if last else None
        scans.change_scan(tx, scan.id, resumed_from=resumed_from, bytes_read=0, interpreted_now=0, notes="[]")
    return scans.inventory(tx, inventory.key), _existing(tx, scan_id), last
