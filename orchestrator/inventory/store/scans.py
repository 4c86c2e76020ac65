"""Inventories, their scans and their revisions."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from orchestrator.extension import moment, random_id
from orchestrator.inventory.model import Check, FolderTotal, Revision, Rules

if TYPE_CHECKING:
    from orchestrator.extension import Transaction

Purpose = Literal["kept", "verification", "forgotten"]
ScanState = Literal["open", "interpreting", "finished", "given_up"]


@dataclass(frozen=True)
class InventoryRow:
    key: int
    id: str
    name: str | None
    root: bytes
    host: str
    algorithm: str
    purpose: Purpose
    readings: int
    root_identity: str | None


@dataclass(frozen=True)
class ScanRow:
    id: str
    inventory: int
    revision: int
    state: ScanState
    run: str
    verify: Check
    interpret: int
    allow_empty: int
    first_reading: int
    inodes_changed: int
    holder: str | None
    process: str | None
    generation: int | None
    resumed_from: str | None
    bytes_read: int
    interpreted_now: int
    started_at: float
    rules: Rules
    notes: tuple[str, ...]

    @property
    def unfinished(self) -> bool:
        return self.state in ("open", "interpreting")


_INVENTORIES = f"SELECT {', '.join(InventoryRow.__annotations__)} FROM inventories"
_SCANS = f"SELECT {', '.join(ScanRow.__annotations__)} FROM inventory_scans"
_REVISIONS = (
    "SELECT number, digest, rules, files, bytes, unreadable, read_from, sealed_at, changes, interpretation, folders"
    " FROM inventory_revisions WHERE inventory = :key"
)


def lock(tx: Transaction, key: int | None = None) -> None:
    """Takes turns with whoever else changes which inventories there are, or with a `key`, that one's scans."""
    if key is None:
        tx.lock("inventories")
    else:
        tx.all("SELECT 1 FROM inventories WHERE key = :key FOR UPDATE", key=key)


def add_inventory(
    tx: Transaction, *, name: str | None, root: bytes, host: str, algorithm: str, purpose: Purpose
) -> InventoryRow:
    key = tx.value(
        "INSERT INTO inventories (id, name, root, host, algorithm, purpose, created_at)"
        " VALUES (:id, :name, :root, :host, :algorithm, :purpose, :now) RETURNING key",
        id=random_id("inv"),
        name=name,
        root=root,
        host=host,
        algorithm=algorithm,
        purpose=purpose,
        now=tx.now,
    )
    return inventory(tx, key)


def inventory(tx: Transaction, key: int) -> InventoryRow:
    return InventoryRow(*tx.all(f"{_INVENTORIES} WHERE key = :key", key=key)[0])


def inventories(tx: Transaction, purpose: Purpose = "kept") -> list[InventoryRow]:
    rows = tx.all(f"{_INVENTORIES} WHERE purpose = :purpose ORDER BY created_at, key", purpose=purpose)
    return [InventoryRow(*row) for row in rows]


def change_inventory(tx: Transaction, key: int, **columns: Any) -> None:
    tx.execute(f"UPDATE inventories SET {_assignments(columns)} WHERE key = :key", key=key, **columns)


def drop_inventory(tx: Transaction, key: int) -> None:
    tx.execute("DELETE FROM inventories WHERE key = :key", key=key)


def add_scan(
    tx: Transaction, owner: InventoryRow, *, run: str, rules: Rules, verify: Check, interpret: bool, allow_empty: bool
) -> str:
    # Opening counts as a reading, so that no two scans of an inventory share their first.
    change_inventory(tx, owner.key, readings=owner.readings + 1)
    scan_id = random_id("scn")
    tx.execute(
        "INSERT INTO inventory_scans"
        " (id, inventory, revision, state, run, rules, verify, interpret, allow_empty, first_reading, started_at)"
        " VALUES (:id, :key, :revision, 'open', :run, :rules, :verify, :interpret, :allow_empty, :reading, :now)",
        id=scan_id,
        key=owner.key,
        revision=(last_number(tx, owner.key) or 0) + 1,
        run=run,
        rules=json.dumps(rules.declared()),
        verify=verify,
        interpret=int(interpret),
        allow_empty=int(allow_empty),
        reading=owner.readings + 1,
        now=tx.now,
    )
    return scan_id


def scan(tx: Transaction, scan_id: str) -> ScanRow | None:
    return _first(tx, "WHERE id = :id", id=scan_id)


def scan_of_run(tx: Transaction, run: str) -> ScanRow | None:
    return _first(tx, "WHERE run = :run", run=run)


def last_scan(tx: Transaction, key: int) -> ScanRow | None:
    return _first(tx, "WHERE inventory = :key ORDER BY revision DESC, first_reading DESC", key=key)


def scans(tx: Transaction, key: int) -> list[ScanRow]:
    rows = tx.all(f"{_SCANS} WHERE inventory = :key ORDER BY revision, first_reading", key=key)
    return [_scan(row) for row in rows]


def unfinished_runs(tx: Transaction) -> list[str]:
    rows = tx.all(
        "SELECT s.run FROM inventory_scans s JOIN inventories i ON i.key = s.inventory"
        " WHERE s.state IN ('open', 'interpreting') AND i.purpose = 'kept'"
    )
    return [run for (run,) in rows]


def change_scan(tx: Transaction, scan_id: str, **columns: Any) -> None:
    tx.execute(f"UPDATE inventory_scans SET {_assignments(columns)} WHERE id = :id", id=scan_id, **columns)


def report_work(
    tx: Transaction, scan_id: str, holder: str, *, bytes_read: int, interpreted_now: int, notes: list[str]
) -> bool:
    """False if that claim no longer holds the scan."""
    return bool(
        tx.execute(
            "UPDATE inventory_scans SET bytes_read = :bytes_read, interpreted_now = :interpreted_now, notes = :notes"
            " WHERE id = :id AND holder = :holder",
            id=scan_id,
            holder=holder,
            bytes_read=bytes_read,
            interpreted_now=interpreted_now,
            notes=json.dumps(notes),
        )
    )


def drop_scan(tx: Transaction, scan_id: str) -> None:
    tx.execute("DELETE FROM inventory_scans WHERE id = :id", id=scan_id)


def add_revision(tx: Transaction, sealed: ScanRow, revision: Revision) -> None:
    tx.execute(
        "INSERT INTO inventory_revisions (inventory, number, scan, rules, digest, files, bytes, unreadable, read_from,"
        " sealed_at, changes, interpretation, folders) VALUES (:key, :number, :scan, :rules, :digest, :files, :bytes,"
        " :unreadable, :read_from, :sealed_at, :changes, :interpretation, :folders)",
        key=sealed.inventory,
        number=revision.number,
        scan=sealed.id,
        rules=json.dumps(revision.rules.declared()),
        digest=revision.digest,
        files=revision.files,
        bytes=revision.bytes,
        unreadable=revision.unreadable,
        read_from=revision.read_from.timestamp(),
        sealed_at=revision.sealed_at.timestamp(),
        changes=json.dumps(revision.changes),
        interpretation=json.dumps(revision.interpretation),
        folders=json.dumps([[folder.name, folder.files, folder.bytes] for folder in revision.folders]),
    )


def count_interpretation(tx: Transaction, key: int, number: int, counts: dict[str, int]) -> None:
    tx.execute(
        "UPDATE inventory_revisions SET interpretation = :counts WHERE inventory = :key AND number = :number",
        key=key,
        number=number,
        counts=json.dumps(counts),
    )


def last_number(tx: Transaction, key: int) -> int | None:
    number: int | None = tx.value("SELECT MAX(number) FROM inventory_revisions WHERE inventory = :key", key=key)
    return number


def first_number(tx: Transaction, key: int) -> int | None:
    number: int | None = tx.value("SELECT MIN(number) FROM inventory_revisions WHERE inventory = :key", key=key)
    return number


def sealing_scan(tx: Transaction, key: int, number: int) -> str | None:
    """The id of the scan that sealed this revision, or None if there is no such revision."""
    row = tx.one("SELECT scan FROM inventory_revisions WHERE inventory = :key AND number = :n", key=key, n=number)
    return row[0] if row else None


def revision(tx: Transaction, owner: InventoryRow, number: int) -> Revision | None:
    row = tx.one(f"{_REVISIONS} AND number = :number", key=owner.key, number=number)
    return _revision(owner, row) if row else None


def revisions(tx: Transaction, owner: InventoryRow, last: int | None = None) -> list[Revision]:
    skipped = 0 if last is None else (last_number(tx, owner.key) or 0) - last
    rows = tx.all(f"{_REVISIONS} AND number > :skipped ORDER BY number", key=owner.key, skipped=skipped)
    return [_revision(owner, row) for row in rows]


def drop_revisions(tx: Transaction, key: int, *, before: int) -> None:
    tx.execute("DELETE FROM inventory_revisions WHERE inventory = :key AND number < :before", key=key, before=before)


def _assignments(columns: dict[str, Any]) -> str:
    return ", ".join(f"{column} = :{column}" for column in columns)


def _first(tx: Transaction, clauses: str, **parameters: Any) -> ScanRow | None:
    row = tx.one(f"{_SCANS} {clauses} LIMIT 1", **parameters)
    return _scan(row) if row else None


def _scan(row: tuple[Any, ...]) -> ScanRow:
    fields = dict(zip(ScanRow.__annotations__, row, strict=True))
    fields["rules"] = Rules.from_declared(json.loads(fields["rules"]))
    fields["notes"] = tuple(json.loads(fields["notes"]))
    return ScanRow(**fields)


def _revision(owner: InventoryRow, row: tuple[Any, ...]) -> Revision:
    number, digest, rules, files, size, unreadable, read_from, sealed_at, changes, interpretation, folders = row
    return Revision(
        inventory=owner.id,
        number=number,
        digest=digest,
        rules=Rules.from_declared(json.loads(rules)),
        files=files,
        bytes=size,
        unreadable=unreadable,
        read_from=moment(read_from),
        sealed_at=moment(sealed_at),
        changes=json.loads(changes),
        interpretation=json.loads(interpretation),
        folders=tuple(FolderTotal(*folder) for folder in json.loads(folders)),
    )
