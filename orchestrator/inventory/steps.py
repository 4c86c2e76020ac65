"""The code of the steps of a scan, which `jobs.py` defines."""

from __future__ import annotations

import os
from collections.abc import Iterable

from orchestrator import checkpoints, current_run, current_step, extension
from orchestrator.errors import Fail
from orchestrator.extension import Transaction
from orchestrator.inventory import changes, fixity, scan_requests, targets
from orchestrator.inventory.model import ScanReport, TextState
from orchestrator.inventory.scanner.acquisition import Acquisition
from orchestrator.inventory.scanner.attempt import ScanAttempt, finish_stage
from orchestrator.inventory.scanner.seal import seal
from orchestrator.inventory.scanner.tree import Tree
from orchestrator.inventory.store import scans
from orchestrator.inventory.store.differences import Finding
from orchestrator.inventory.store.fixity import count_suspects
from orchestrator.inventory.store.scans import ScanState
from orchestrator.inventory.targets import Target


def open_scan(folder: Target, request: scan_requests.Request) -> str:
    ledger, run = extension.step_ledger(), current_run().id
    # The run has a scan already if the command line opened it, or if an earlier attempt of this step did.
    if own := ledger.query(scans.scan_of_run, run):
        return own.id
    inspected = targets.Folder.inspect(ledger, targets.real_path(folder))
    return extension.commit(lambda tx: scan_requests.open_for_run(tx, ledger, inspected, request, run))


def acquire(scan_id: str) -> ScanReport | None:
    """Hashes the folder and seals a revision. Returns None if interpretation is still to come."""
    finish_stage(scan_id, ScanState.OPEN, _acquire_and_seal)
    ledger = extension.step_ledger()
    if sealed := ledger.query(scans.scan, scan_id):
        fixity.examine(ledger, sealed.inventory, current_step().check)
    with ledger.read() as tx:
        scan = scans.scan(tx, scan_id)
        return None if scan and scan.unfinished else _report(tx, scan_id)


def interpret(scan_id: str) -> ScanReport:
    finish_stage(scan_id, ScanState.INTERPRETING, _interpret)
    return extension.step_ledger().query(_report, scan_id)


def _open_tree(attempt: ScanAttempt) -> Tree:
    advice = f"When it is back, continue with: orchestrator inventory scan {attempt.inventory.id} [--root DIR]"
    mounts = [] if attempt.scan.allow_empty else attempt.inventory.mounts
    return Tree(attempt.inventory.root, attempt.scan.rules, attempt.ledger, advice, mounts)


def _acquire_and_seal(attempt: ScanAttempt) -> None:
    scan_requests.require_installed(attempt.inventory.algorithm)
    with attempt.ledger.read() as tx:
        previous = scans.revision(tx, attempt.inventory, attempt.scan.revision - 1)
        populated = not attempt.scan.allow_empty and scan_requests.was_populated(tx, attempt.inventory)
    with _open_tree(attempt) as tree:
        tree.require_present(populated=populated)
        populated = not attempt.scan.allow_empty and (populated or not tree.is_empty())
        Acquisition(attempt, tree, previous.bytes if previous else None).run()
        seal(attempt, tree, previous, _differences(attempt) if previous else (), populated=populated)


def _differences(attempt: ScanAttempt) -> Iterable[Finding]:
    ledger, inventory, number, tick = attempt.ledger, attempt.inventory, attempt.scan.revision, attempt.step.check
    fixity.examine(ledger, inventory.key, tick)
    return fixity.against_last_good(ledger, inventory.key, changes.between(ledger, inventory, number - 1, number, tick))


def _interpret(attempt: ScanAttempt) -> None:
    from orchestrator.inventory.scanner.interpretation import Interpretation

    with _open_tree(attempt) as tree:
        Interpretation(attempt, tree).run()


def _report(tx: Transaction, scan_id: str) -> ScanReport:
    scan = scans.scan(tx, scan_id)
    inventory = scan and scans.inventory(tx, scan.inventory)
    revision = scan and inventory and scans.revision(tx, inventory, scan.revision)
    if not (scan and inventory and revision):
        raise Fail("The scan's revision was forgotten")
    last = checkpoints.latest(tx, scan.id)
    return ScanReport(
        inventory=inventory.id,
        root=os.fsdecode(inventory.root),
        revision=revision.number,
        digest=revision.digest,
        files=revision.files,
        bytes=revision.bytes,
        unreadable=revision.unreadable,
        interpreted=revision.interpretation[TextState.DONE],
        bytes_read=scan.bytes_read,
        interpreted_now=scan.interpreted_now,
        checkpoint=last.id if last else None,
        resumed_from=scan.resumed_from,
        generation=scan.generation,
        notes=scan.notes,
        suspect=count_suspects(tx, inventory.key),
    )
