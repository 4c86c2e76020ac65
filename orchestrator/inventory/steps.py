"""What the steps of the built-in jobs do. `jobs` imports this only when one of them runs."""

from __future__ import annotations

import os

from orchestrator import checkpoints, current_run, current_step, extension
from orchestrator.errors import Fail
from orchestrator.extension import Transaction
from orchestrator.inventory import deletion, scan_requests, targets, verification
from orchestrator.inventory.model import ScanReport, Verification
from orchestrator.inventory.scanner.acquisition import Acquisition
from orchestrator.inventory.scanner.attempt import ScanClaim, see_through
from orchestrator.inventory.scanner.seal import seal
from orchestrator.inventory.scanner.tree import Tree
from orchestrator.inventory.store import scans
from orchestrator.inventory.targets import Target


def open_scan(folder: Target, request: scan_requests.Request) -> str:
    ledger, run = extension.step_ledger(), current_run().id
    with ledger.read() as tx:
        # The command line opens the scan as it stores the run, and so does an earlier attempt of this step.
        if own := scans.scan_of_run(tx, run):
            return own.id
    inspected = targets.Folder.inspect(ledger, targets.real_path(folder))
    return extension.commit(lambda tx: scan_requests.open_for_run(tx, ledger, inspected, request, run))


def acquire(scan_id: str) -> ScanReport | None:
    """None if interpretation is still to come."""
    see_through(scan_id, "open", _acquire_and_seal)
    with extension.step_ledger().read() as tx:
        scan = scans.scan(tx, scan_id)
        return None if scan and scan.unfinished else report(tx, scan_id)


def interpret(scan_id: str) -> ScanReport:
    see_through(scan_id, "interpreting", _interpret)
    with extension.step_ledger().read() as tx:
        return report(tx, scan_id)


def verify(folder: Target | None, inventory: str | None, revision: int | None, manifest: Target | None) -> Verification:
    ledger, run = extension.step_ledger(), current_run().id
    with ledger.read() as tx:
        scan = scans.scan_of_run(tx, run)
    # The plan is saved, so that a revision sealed during an interruption does not become the baseline.
    wanted = current_step().restore(verification.Plan)
    if wanted is None:
        wanted = verification.plan(ledger, folder, inventory, revision, manifest)
        current_step().save(wanted)
    deletion.drop_old_verifications(ledger)
    scan_id = scan.id if scan else extension.commit(lambda tx: verification.begin(tx, wanted, run))
    see_through(scan_id, "open", lambda claim: verification.carry_out(claim, wanted))
    with ledger.read() as tx:
        scan = scans.scan(tx, scan_id)
        assert scan
        result = verification.report(tx, scan)
    deletion.drop_entries(ledger, scan.inventory)
    return result


def _tree(claim: ScanClaim) -> Tree:
    advice = f"When it is back, go on with: orchestrator inventory scan {claim.inventory.id} [--root DIR]"
    return Tree(claim.inventory.root, claim.scan.rules, claim.ledger, advice)


def _acquire_and_seal(claim: ScanClaim) -> None:
    scan_requests.require_installed(claim.inventory.algorithm)
    with claim.ledger.read() as tx:
        previous = scans.revision(tx, claim.inventory, claim.scan.revision - 1)
        populated = not claim.scan.allow_empty and scan_requests.was_populated(tx, claim.inventory)
    with _tree(claim) as tree:
        tree.require_present(populated=populated)
        populated = not claim.scan.allow_empty and (populated or not tree.is_empty())
        Acquisition(claim, tree, previous.bytes if previous else None).run()
        seal(claim, tree, previous, populated=populated)


def _interpret(claim: ScanClaim) -> None:
    from orchestrator.inventory.scanner.interpretation import Interpretation

    with _tree(claim) as tree:
        Interpretation(claim, tree).run()


def report(tx: Transaction, scan_id: str) -> ScanReport:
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
        interpreted=revision.interpretation["done"],
        bytes_read=scan.bytes_read,
        interpreted_now=scan.interpreted_now,
        checkpoint=last.id if last else None,
        resumed_from=scan.resumed_from,
        generation=scan.generation,
        notes=scan.notes,
    )
