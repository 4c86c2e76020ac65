"""The table of stretches, in which an unfinished verification keeps its progress and its findings."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from orchestrator.extension import Transaction
from orchestrator.inventory.store.differences import Finding

_PAGE = 10_000


class Stretch(NamedTuple):
    """Consecutive paths that were verified, and committed together."""

    position: int
    first_path: bytes
    paths: int
    fingerprint: bytes
    files: int
    bytes: int
    matched: int


_COLUMNS = ", ".join(Stretch._fields)


def add(tx: Transaction, scan: str, stretch: Stretch, findings: Sequence[Finding]) -> None:
    rows = [[f.change, f.path.hex(), (f.digest or b"").hex(), (f.expected or b"").hex(), f.suspect] for f in findings]
    sql = f"INSERT INTO inventory_stretches (scan, {_COLUMNS}, findings) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
    tx.execute_many(sql, [(scan, *stretch, json.dumps(rows) if rows else None)])


def of_scan(tx: Transaction, scan: str) -> Iterator[Stretch]:
    return map(Stretch._make, tx.stream(f"SELECT {_COLUMNS} FROM inventory_stretches WHERE scan = :scan", scan=scan))


def last_position(tx: Transaction, scan: str) -> int:
    return tx.value("SELECT MAX(position) FROM inventory_stretches WHERE scan = :scan", scan=scan) or 0


def totals(tx: Transaction, scan: str) -> tuple[int, int, int]:
    """Returns the files that were hashed, their bytes, and how many of them matched."""
    sql = "SELECT SUM(files), SUM(bytes), SUM(matched) FROM inventory_stretches WHERE scan = :scan"
    files, size, matched = (int(total or 0) for total in tx.all(sql, scan=scan)[0])
    return files, size, matched


def findings(tx: Transaction, scan: str) -> Iterator[Finding]:
    """Yields what has been found so far. A move is still a removal and an addition here."""
    sql = """SELECT position, findings FROM inventory_stretches
        WHERE scan = :scan AND position > :after AND findings IS NOT NULL ORDER BY position LIMIT 1"""
    position = 0
    while row := tx.one(sql, scan=scan, after=position):
        position = row[0]
        for change, path, *digests, suspect in json.loads(row[1]):
            found, expected = (bytes.fromhex(digest) or None for digest in digests)
            yield Finding(change, bytes.fromhex(path), None, found, expected, suspect)


def delete(tx: Transaction, scan: str, position: int) -> None:
    tx.execute("DELETE FROM inventory_stretches WHERE scan = :scan AND position = :n", scan=scan, n=position)


def delete_page(tx: Transaction, scan: str) -> bool:
    """Deletes some of the scan's stretches. Returns whether any may be left."""
    keep = last_position(tx, scan) - _PAGE
    tx.execute("DELETE FROM inventory_stretches WHERE scan = :scan AND position > :keep", scan=scan, keep=keep)
    return keep > 0
