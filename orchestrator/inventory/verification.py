"""Scans a folder into a hidden inventory, and compares that with a revision or a manifest."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orchestrator import checkpoints
from orchestrator.errors import Fail, InvalidInput, Refused
from orchestrator.extension import Ledger, Transaction
from orchestrator.inventory import targets
from orchestrator.inventory.comparison import Baseline, Item, SortedItems, compare, items_of
from orchestrator.inventory.manifests.entries import DIGEST_BYTES
from orchestrator.inventory.manifests.formats import read_manifest
from orchestrator.inventory.manifests.manifest import Manifest
from orchestrator.inventory.model import Rules, Verification
from orchestrator.inventory.scan_requests import require_installed
from orchestrator.inventory.scanner.acquisition import Acquisition
from orchestrator.inventory.scanner.attempt import ScanAttempt
from orchestrator.inventory.scanner.tree import Tree
from orchestrator.inventory.store import differences, scans
from orchestrator.inventory.store.entries import EntryKind
from orchestrator.inventory.store.scans import Purpose, ScanState
from orchestrator.inventory.targets import Folder, Target
from orchestrator.inventory.walker import walk
from orchestrator.wording import shown


@dataclass(frozen=True)
class Plan:
    """What to read, and what to compare it with: an inventory's revision, or else a manifest."""

    root: bytes
    algorithm: str
    rules: Rules
    inventory: str | None
    revision: int | None
    manifest: str | None


def plan(
    ledger: Ledger, folder: Target | None, inventory: str | None, revision: int | None, manifest: Target | None
) -> Plan:
    """Validates the arguments, including every line of a manifest, before any file is hashed."""
    if manifest is not None:
        if folder is None or inventory is not None or revision is not None:
            raise InvalidInput("a manifest is compared with a folder, not with a revision", "Give just the folder.")
        found = Folder.inspect(ledger, targets.real_path(folder))
        listed = read_manifest(Path(manifest))
        expected = sum(1 for _ in listed.entries_under(found.path))
        made = Plan(found.path, "+".join(listed.algorithms) or "sha256", Rules(), None, None, os.fspath(manifest))
    elif target := inventory or (folder and Path(folder)):
        owner, sealed = ledger.query(targets.require_sealed, target, revision)
        found, expected = Folder.inspect(ledger, targets.real_path(folder) if folder else owner.root), sealed.files
        made = Plan(found.path, owner.algorithm, sealed.rules, owner.id, sealed.number, None)
    else:
        raise InvalidInput("there is nothing to verify", "Give a folder, or an inventory.")
    if found.empty and expected:
        raise Refused(
            f"{shown(found.path)} is empty, and should hold {expected:,} files: its drive may be unmounted",
            "Mount it, or name the folder where the files are now.",
        )
    require_installed(made.algorithm)
    return made


def begin(tx: Transaction, plan: Plan, run: str) -> str:
    hidden = scans.add_inventory(
        tx, name=None, root=plan.root, host="", algorithm=plan.algorithm, purpose=Purpose.VERIFICATION
    )
    return scans.add_scan(tx, hidden, run=run, rules=plan.rules, verify="bytes", interpret=False, allow_empty=True)


def execute(attempt: ScanAttempt, plan: Plan) -> None:
    ledger, expected = attempt.ledger, None
    baseline, old = Baseline(), iter(list[Item]())
    if plan.inventory:
        owner, sealed = ledger.query(targets.require_sealed, plan.inventory, plan.revision)
        old, expected = items_of(walk(ledger, owner.key, sealed.number)), sealed.bytes
    with Tree(plan.root, plan.rules, ledger, "When it is back, run the same command again.") as tree:
        tree.require_present(populated=bool(expected))
        Acquisition(attempt, tree, expected).run()
        tree.require_present()
    new = items_of(walk(ledger, attempt.inventory.key, attempt.scan.revision, sealed=False))
    if plan.manifest:
        baseline = listed = _ManifestBaseline(read_manifest(Path(plan.manifest)), plan)
        old, new = iter(SortedItems(listed.items())), filter(listed.covers, new)
    attempt.store_differences(compare(old, new, baseline, attempt.step.check))
    attempt.checkpoint(lambda tx: scans.update_scan(tx, attempt.scan.id, state=ScanState.FINISHED))


def report(tx: Transaction, scan: scans.ScanRow) -> Verification:
    last = checkpoints.latest(tx, scan.id)
    return Verification(
        id=scan.id,
        root=os.fsdecode(scans.inventory(tx, scan.inventory).root),
        files=last.state["files"] if last else 0,
        bytes=last.state["bytes"] if last else 0,
        bytes_read=scan.bytes_read,
        resumed_from=scan.resumed_from,
        changes=differences.count_by_change(tx, scan.id),
    )


class _ManifestBaseline(Baseline):
    """A manifest as the old side. The new side has one digest for each of its algorithms, joined together."""

    lists_links = False

    def __init__(self, manifest: Manifest, plan: Plan) -> None:
        self._manifest, self._root = manifest, plan.root
        self._scope = manifest.scope(plan.root)
        self._starts: dict[str, int] = {}
        for algorithm in plan.algorithm.split("+"):
            self._starts[algorithm] = sum(DIGEST_BYTES[earlier] for earlier in self._starts)
        self._first_length = DIGEST_BYTES[next(iter(self._starts))]
        # `sha256sum * > SUMS` lists the manifest itself, with a hash that cannot be right.
        self._itself = os.path.relpath(os.path.realpath(os.fsencode(manifest.path)), plan.root)

    def items(self) -> Iterator[Item]:
        for entry in self._manifest.entries_under(self._root):
            if entry.algorithm not in self._starts:
                raise Fail(f"{self._manifest.path} has changed since the verification began")
            if entry.path != self._itself:
                yield Item(entry.path, EntryKind.FILE, (self._starts[entry.algorithm], entry.digest))

    def covers(self, item: Item) -> bool:
        return item.path.startswith(self._scope) and item.path != self._itself

    def matches(self, old: Any, new: bytes) -> bool:
        start, digest = old
        return new.startswith(digest, start)

    def old_digest(self, old: Any) -> bytes | None:
        start, digest = old
        return None if start else digest

    def new_digest(self, new: bytes) -> bytes:
        return new[: self._first_length]
