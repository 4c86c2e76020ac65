"""Decides what a request to scan leads to: a new inventory, a new scan, a resumed scan, or a refusal."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from importlib.util import find_spec

from orchestrator import checkpoints
from orchestrator.errors import MissingExtra, Refused
from orchestrator.extension import Ledger, Transaction
from orchestrator.inventory import targets
from orchestrator.inventory.model import Algorithm, Check, Rules
from orchestrator.inventory.options import Throttle
from orchestrator.inventory.runs import is_running, require_not_running
from orchestrator.inventory.scanner.attempt import require_compatible
from orchestrator.inventory.scanner.patterns import Patterns
from orchestrator.inventory.scanner.tree import entered
from orchestrator.inventory.store import entries, scans
from orchestrator.inventory.store.scans import InventoryRow, Purpose, ScanRow, ScanState
from orchestrator.inventory.targets import Folder
from orchestrator.wording import shown


@dataclass(frozen=True)
class Request:
    """The options of a scan. None keeps the inventory's last value, or else takes the default."""

    name: str | None = None
    rules: Rules | None = None
    hash: Algorithm | None = None
    verify: Check = "bytes"
    interpret: bool = False
    fresh: bool = False
    allow_empty: bool = False
    any_host: bool = False
    throttle: Throttle = field(default_factory=Throttle)

    def __post_init__(self) -> None:
        if self.name is not None:
            targets.require_valid_name(self.name)
        if self.rules is not None:
            Patterns(self.rules.exclude)


def require_installed(algorithm: str) -> None:
    if "blake3" in algorithm and find_spec("blake3") is None:
        raise MissingExtra("BLAKE3", "blake3")


def inventory_for(tx: Transaction, root: bytes, name: str | None) -> InventoryRow | None:
    return targets.of_folder(tx, root) if name is None else targets.named(tx, name)


def move(tx: Transaction, ledger: Ledger, inventory: InventoryRow, root: bytes, *, any_host: bool) -> InventoryRow:
    """Records that the inventory's folder is somewhere else now."""
    host = "" if any_host else targets.host_of(tx)
    if root == inventory.root and inventory.host in ("", host):
        return inventory
    others = [other for other in targets.at(tx, root) if other.key != inventory.key and other.name is None]
    if inventory.name is None and others:
        hint = f"Drop that one first: orchestrator inventory forget {others[0].id}"
        raise Refused(f"{shown(root)} has an inventory already", hint)
    if scan := scans.unfinished_scan(tx, inventory.key):
        require_not_running(tx, ledger, scan.run, shown(inventory.root))
    scans.update_inventory(tx, inventory.key, root=root, host=host)
    return scans.inventory(tx, inventory.key)


def join(
    tx: Transaction, ledger: Ledger, inventory: InventoryRow, scan: ScanRow, folder: Folder, request: Request
) -> None:
    """Applies the request to an unfinished scan. Raises `Refused` if it asks for another folder, hash or rules."""
    _require_match(tx, inventory, folder, request, allow_empty=request.allow_empty or scan.allow_empty)
    asked, declared = (request.rules or scan.rules).declared(), scan.rules.declared()
    if rule := next((rule for rule in declared if declared[rule] != asked[rule]), None):
        raise Refused(
            f"the unfinished scan of {shown(inventory.root)} has other rules: {rule} (--{rule.replace('_', '-')}) is"
            f" {json.dumps(declared[rule])} there, and {json.dumps(asked[rule])} here",
            "Leave the rules out to go on with it, or give it up with --fresh.",
        )
    require_compatible(checkpoints.latest(tx, scan.id), inventory, scan)
    interpret, allow_empty = scan.interpret or request.interpret, scan.allow_empty or request.allow_empty
    scans.update_scan(tx, scan.id, interpret=int(interpret), allow_empty=int(allow_empty))
    if not is_running(tx, ledger, scan.run):
        scans.update_scan(tx, scan.id, verify=request.verify)
        scans.set_throttle(tx, scan.id, request.throttle)


def begin(
    tx: Transaction, ledger: Ledger, inventory: InventoryRow | None, folder: Folder, request: Request, run: str
) -> str:
    """Opens a scan in place of any unfinished one, and returns its id."""
    if inventory is None:
        host, algorithm = "" if request.any_host else targets.host_of(tx), request.hash or "sha256"
        inventory = scans.add_inventory(
            tx, name=request.name, root=folder.path, host=host, algorithm=algorithm, purpose=Purpose.KEPT
        )
    _require_match(tx, inventory, folder, request, allow_empty=request.allow_empty)
    last = scans.last_scan(tx, inventory.key)
    if last and last.state == ScanState.OPEN:
        scans.update_scan(tx, last.id, state=ScanState.GIVEN_UP)
    elif last and last.unfinished and (request.fresh or not is_running(tx, ledger, last.run)):
        scans.update_scan(tx, last.id, state=ScanState.FINISHED)
    scan_id = scans.add_scan(
        tx,
        inventory,
        run=run,
        rules=request.rules or (last.rules if last else Rules()),
        verify=request.verify,
        interpret=request.interpret,
        allow_empty=request.allow_empty,
    )
    scans.set_throttle(tx, scan_id, request.throttle)
    return scan_id


def open_for_run(tx: Transaction, ledger: Ledger, folder: Folder, request: Request, run: str) -> str:
    """Returns the id of the scan for a run. It never joins a sealed scan, which would miss the changes made since."""
    scans.lock_all(tx)
    if inventory := inventory_for(tx, folder.path, request.name):
        scans.lock(tx, inventory.key)
        scan = scans.last_scan(tx, inventory.key)
        if scan and scan.state == ScanState.OPEN and not request.fresh:
            join(tx, ledger, inventory, scan, folder, request)
            return scan.id
    return begin(tx, ledger, inventory, folder, request, run)


def _require_match(
    tx: Transaction, inventory: InventoryRow, folder: Folder, request: Request, *, allow_empty: bool
) -> None:
    label = inventory.name or inventory.id
    if inventory.root != folder.path or not (request.any_host or inventory.host in ("", targets.host_of(tx))):
        raise Refused(
            f"the inventory {label} is of {shown(inventory.root)}{f' on {inventory.host}' if inventory.host else ''}",
            f"Choose another name; or, if the folder has moved: orchestrator inventory scan {inventory.id} --root DIR",
        )
    if request.hash not in (None, inventory.algorithm):
        raise Refused(
            f"the inventory {label} uses the hash {inventory.algorithm}, not {request.hash}",
            "Another hash needs another inventory: add --name NAME.",
        )
    require_installed(inventory.algorithm)
    if folder.empty and not allow_empty and was_populated(tx, inventory):
        raise Refused(
            f"{shown(folder.path)} is empty, and it was not before: its drive may be unmounted",
            "Mount it, or give --root if it has moved. If everything was really deleted, give --allow-empty.",
        )
    for mount in () if allow_empty else entered(folder.unmounted, request.rules or Rules()):
        if mount in inventory.mounts:
            raise Refused(
                f"{shown(folder.path)} had another drive at {shown(mount)}, and that is not mounted",
                "Mount it. If its files have really left the folder, give --allow-empty.",
            )


def was_populated(tx: Transaction, inventory: InventoryRow) -> bool:
    return entries.has_entries(tx, inventory.key, scans.last_revision(tx, inventory.key))
