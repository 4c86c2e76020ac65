"""Finds the inventory, revision or folder that a user names."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from orchestrator.errors import InvalidInput, NotFound
from orchestrator.extension import Ledger, Transaction
from orchestrator.inventory.model import Revision
from orchestrator.inventory.scanner.hasher import reason
from orchestrator.inventory.scanner.tree import is_empty, unmounted
from orchestrator.inventory.store import scans
from orchestrator.inventory.store.scans import InventoryRow
from orchestrator.system import host_name
from orchestrator.wording import shown

Target = str | os.PathLike[str]

_LONGEST_NAME = 200
# The agent indexes a folder under such a name. That index must not become the user's inventory of the folder.
_AGENT_INDEX = re.compile("agent-[0-9a-f]{8,}")


def host_of(tx: Transaction) -> str:
    """Returns this host's name, or "" on SQLite: it has only one host, and a laptop's name changes with its network."""
    return host_name() if tx.dialect == "postgresql" else ""


def real_path(path: Target) -> bytes:
    """Returns the same path for `dir`, `dir/`, `./dir` and a link to it."""
    try:
        if os.fspath(path):
            return os.path.realpath(os.fsencode(path))
    except ValueError:
        pass
    raise InvalidInput(f"{os.fspath(path)!r} is not a path", "Name a folder.")


@dataclass(frozen=True)
class Folder:
    """A folder that was just listed. Inspect it before a transaction begins, since that must not wait for a disk."""

    path: bytes
    empty: bool
    unmounted: tuple[bytes, ...]  # where one of its inventories last saw a drive that is absent now

    @classmethod
    def inspect(cls, ledger: Ledger, path: bytes) -> Folder:
        try:
            if os.path.samefile(path, ledger.home):
                raise InvalidInput(f"{shown(path)} is the ledger's own home", "Scan another folder.")
            mounts = {mount for inventory in ledger.query(at, path) for mount in inventory.mounts}
            return cls(path, is_empty(path), tuple(unmounted(path, sorted(mounts))))
        except FileNotFoundError:
            hint = "Check the path, and that its drive is mounted. If an inventory's folder has moved, give --root."
            raise InvalidInput(f"there is no folder {shown(path)}", hint) from None
        except OSError as error:
            hint = "Name a folder that you can read."
            raise InvalidInput(f"cannot list the folder {shown(path)}: {reason(error)}", hint) from None


def require_valid_name(name: str) -> None:
    if not name.strip(". ") or "/" in name or name.startswith("inv_") or not name.isprintable():
        hint = "Use printable text without a slash, that does not begin with inv_."
        raise InvalidInput(f"{name!r} cannot be an inventory's name", hint)
    if len(name) > _LONGEST_NAME:
        raise InvalidInput(f"an inventory's name is limited to {_LONGEST_NAME} characters", "Choose a shorter one.")


def named(tx: Transaction, name: str) -> InventoryRow | None:
    return next((inventory for inventory in scans.inventories(tx) if inventory.name == name), None)


def at(tx: Transaction, root: bytes) -> list[InventoryRow]:
    return [one for one in scans.inventories(tx) if one.root == root and one.host in ("", host_of(tx))]


def of_folder(tx: Transaction, root: bytes) -> InventoryRow | None:
    """Returns the folder's inventory that has no name, or else its only inventory."""
    found = [inventory for inventory in at(tx, root) if not _AGENT_INDEX.fullmatch(inventory.name or "")]
    found = [inventory for inventory in found if inventory.name is None][:1] or found
    if len(found) > 1:
        names = ", ".join(str(inventory.name) for inventory in found)
        raise InvalidInput(f"{shown(root)} has several inventories: {names}", "Give one by its name.")
    return found[0] if found else None


def find(tx: Transaction, target: Target) -> InventoryRow | None:
    """Tries the target as an id, a name, a folder and then the start of an id. A path object is always a folder."""
    if not isinstance(target, str):
        return of_folder(tx, real_path(target))
    known = scans.inventories(tx)
    exact = next((inventory for inventory in known if target in (inventory.id, inventory.name)), None)
    exact = exact or of_folder(tx, real_path(target))
    if exact or os.path.lexists(target):
        return exact
    by_prefix = [inventory for inventory in known if inventory.id.startswith("inv_" + target.removeprefix("inv_"))]
    # A few hexadecimal digits may be a mistyped folder. They must not select an inventory for `forget` to delete.
    if not target.startswith("inv_") and len(target) < 6:
        return None
    if len(by_prefix) > 1:
        raise InvalidInput(f"more than one id begins with {target}", "Type more of it.", code="ambiguous_id")
    return by_prefix[0] if by_prefix else None


def require(tx: Transaction, target: Target) -> InventoryRow:
    if inventory := find(tx, target):
        return inventory
    raise NotFound(
        f"no inventory has the id, name or folder {shown(os.fsencode(target))}",
        "See `orchestrator inventory list`, or make one with `orchestrator inventory scan FOLDER`.",
    )


def require_revision(tx: Transaction, inventory: InventoryRow, number: int | None) -> Revision:
    """Returns that revision, or the last one if `number` is None."""
    first, last = scans.first_revision(tx, inventory.key), scans.last_revision(tx, inventory.key)
    if not last:
        hint = f"Finish its first scan: orchestrator inventory scan {inventory.id}"
        raise NotFound(f"{inventory.id} has no sealed revision yet", hint)
    number = last if number is None else number
    if first <= number <= last and (revision := scans.revision(tx, inventory, number)):
        return revision
    kept = f"revisions {first} to {last}" if first < last else f"only revision {last}"
    raise NotFound(f"{inventory.id} has no revision {number}", f"It has {kept}.")


def require_sealed(tx: Transaction, target: Target, number: int | None) -> tuple[InventoryRow, Revision]:
    inventory = require(tx, target)
    return inventory, require_revision(tx, inventory, number)
