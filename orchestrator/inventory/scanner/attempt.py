"""One attempt of a step to work on a scan, and the writes that it may make.

Several runs may ask for the same scan, but only the run named in the scan's row owns it. The others wait, and one of
them becomes the owner if that run stops. Each write checks in its own transaction that the attempt still has the
engine's claim on its step, and that its run still owns the scan.
"""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import islice
from typing import Any, TypeVar

from orchestrator import checkpoints, current_run, current_step, extension
from orchestrator.errors import Fail, IncompatibleCheckpoint
from orchestrator.extension import Transaction
from orchestrator.inventory.model import CHANGES
from orchestrator.inventory.runs import is_running
from orchestrator.inventory.store import differences, readings, scans
from orchestrator.inventory.store.scans import InventoryRow, ScanRow, ScanState

T = TypeVar("T")

CHECKPOINT_EVERY = 0.5
_CHECKPOINT_FORMAT = 1
# A scan of terabytes writes hundreds of thousands of checkpoints, and needs only its last.
_CHECKPOINTS_KEPT = 1_000
_POLL_EVERY = 0.1
_PROCESS_PREFIX = extension.random_id("prc")


def this_process() -> str:
    """Returns an id that no other process has, not even a forked child of this one."""
    return f"{_PROCESS_PREFIX}.{os.getpid()}"


def _declaration(inventory: InventoryRow, scan: ScanRow) -> dict[str, Any]:
    """Returns what the scan's checkpoints declare. The root is left out, because a folder may move."""
    rules = {"inventory": inventory.id, "hash": inventory.algorithm, **scan.rules.declared()}
    return {"owner": scan.id, "format": _CHECKPOINT_FORMAT, "rules": rules}


def require_compatible(checkpoint: checkpoints.Checkpoint | None, inventory: InventoryRow, scan: ScanRow) -> None:
    try:
        if checkpoint:
            checkpoints.require_compatible(checkpoint, **_declaration(inventory, scan))
    except IncompatibleCheckpoint as error:
        raise IncompatibleCheckpoint(error.message, "Run the command again with --fresh to start anew.") from None


class _OwnershipLost(Exception):
    """Another run owns the scan now, or the scan was given up."""


class ScanAttempt:
    """Each checkpoint stores three counts.

    `files` and `bytes` count what has a hash. `reads` grows each time that a file is read to its end. So the engine
    sees progress during verification and interpretation too, and does not take interruptions there for a crash loop.
    """

    def __init__(self, inventory: InventoryRow, scan: ScanRow, last: checkpoints.Checkpoint | None) -> None:
        self.inventory, self.scan = inventory, scan
        self.ledger, self.step = extension.step_ledger(), current_step()
        self.files: int = last.state["files"] if last else 0
        self.bytes: int = last.state["bytes"] if last else 0
        self.reads: int = last.state["reads"] if last else 0
        self.bytes_read, self.interpreted_now = scan.bytes_read, scan.interpreted_now
        self._notes = list(scan.notes)

    def note(self, text: str) -> None:
        """Adds a remark to the scan's report."""
        if text not in self._notes:
            self._notes.append(text)

    def commit(self, work: Callable[[Transaction], T]) -> T:
        def guarded(tx: Transaction) -> T:
            scans.lock(tx, self.inventory.key)
            done = {"bytes_read": self.bytes_read, "interpreted_now": self.interpreted_now}
            if not scans.update_owned_scan(tx, self.scan, **done, notes=json.dumps(self._notes)):
                raise _OwnershipLost
            return work(tx)

        return extension.commit(guarded)

    def checkpoint(self, work: Callable[[Transaction], object], **more: Any) -> None:
        """Commits `work` together with a checkpoint that covers it. `more` is stored beside the counts."""
        state = {"files": self.files, "bytes": self.bytes, "reads": self.reads, **more}

        def with_checkpoint(tx: Transaction) -> None:
            work(tx)
            new = extension.checkpoint(tx, **_declaration(self.inventory, self.scan), state=state)
            checkpoints.drop(tx, self.scan.id, before=new.sequence - _CHECKPOINTS_KEPT + 1)

        self.commit(with_checkpoint)

    def store_differences(self, findings: Iterable[differences.Finding]) -> dict[str, int]:
        """Replaces those that an earlier attempt stored. Returns the count of each kind of change."""
        while self.commit(partial(differences.delete_page, scan=self.scan.id)):
            pass
        counts: dict[str, int] = dict.fromkeys(CHANGES, 0)
        rest = iter(findings)
        while page := list(islice(rest, differences.PAGE)):
            self.commit(partial(differences.add, scan=self.scan.id, start=sum(counts.values()), findings=page))
            for finding in page:
                counts[finding.change] += 1
            self.step.check()
        return counts


def finish_stage(scan_id: str, stage: ScanState, work: Callable[[ScanAttempt], None]) -> None:
    """Returns when the scan has left the state `stage`. Calls `work` for that, unless another run does the work."""
    ledger, step, run = extension.step_ledger(), current_step(), current_run().id
    generation = extension.step_generation()

    def may_take(tx: Transaction, scan: ScanRow) -> bool:
        return scan.state == stage and (scan.run == run or not is_running(tx, ledger, scan.run))

    def take(tx: Transaction) -> tuple[InventoryRow, ScanRow, checkpoints.Checkpoint | None] | None:
        scans.lock(tx, _require_scan(tx, scan_id).inventory)
        scan = _require_scan(tx, scan_id)
        return _take_ownership(tx, scan, run, generation, step.attempt) if may_take(tx, scan) else None

    while True:
        with ledger.read() as tx:
            scan = _require_scan(tx, scan_id)
            available = may_take(tx, scan)
        if scan.state != stage:
            return
        if not available:
            step.progress(0, None, f"following {scan.run}")
            time.sleep(_POLL_EVERY)
        elif taken := extension.commit(take):
            try:
                return work(ScanAttempt(*taken))
            except _OwnershipLost:
                step.check()


def _require_scan(tx: Transaction, scan_id: str) -> ScanRow:
    scan = scans.scan(tx, scan_id)
    if scan is None or scan.state == ScanState.GIVEN_UP:
        raise Fail("The scan was given up for a fresh one, or its inventory was forgotten")
    return scan


def _take_ownership(
    tx: Transaction, scan: ScanRow, run: str, generation: int, attempt: int
) -> tuple[InventoryRow, ScanRow, checkpoints.Checkpoint | None]:
    inventory, last = scans.inventory(tx, scan.inventory), checkpoints.latest(tx, scan.id)
    require_compatible(last, inventory, scan)
    scans.update_scan(tx, scan.id, run=run, process=this_process(), generation=generation)
    if scan.state == ScanState.OPEN:
        reading = readings.begin(tx, inventory.key)
        if last is None:
            # No checkpoint covers the rows that the scan may have written so far, so they are not trusted.
            scans.update_scan(tx, scan.id, first_reading=reading)
    # The report counts the work since the last resume. Going straight from sealing to interpreting is not a resume.
    interpreted_before = attempt > 1 or scan.interpreted_now > 0
    if scan.state == ScanState.OPEN or interpreted_before or scan.process != this_process():
        scans.update_scan(tx, scan.id, resumed_from=last and last.id, bytes_read=0, interpreted_now=0, notes="[]")
    return scans.inventory(tx, inventory.key), _require_scan(tx, scan.id), last
