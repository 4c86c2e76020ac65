"""Stored differences: what a scan found against the revision before, or a verification against its baseline."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from typing import TYPE_CHECKING

from orchestrator.inventory.model import CHANGES, Change

if TYPE_CHECKING:
    from orchestrator.extension import Transaction

# The change, the path, the path that it had before, and the digest that it has now.
Finding = tuple[Change, bytes, bytes | None, bytes | None]
PAGE = 2_000


def add(tx: Transaction, scan: str, start: int, findings: Sequence[Finding]) -> None:
    tx.execute_many(
        "INSERT INTO inventory_differences (scan, position, change, path, previous, digest) VALUES (?, ?, ?, ?, ?, ?)",
        [(scan, position, *finding) for position, finding in enumerate(findings, start)],
    )


def page(tx: Transaction, scan: str, start: int) -> list[Finding]:
    return tx.all(
        "SELECT change, path, previous, digest FROM inventory_differences"
        " WHERE scan = :scan AND position >= :start AND position < :stop ORDER BY position",
        scan=scan,
        start=start,
        stop=start + PAGE,
    )


def count(tx: Transaction, scan: str) -> int:
    last = tx.value("SELECT MAX(position) FROM inventory_differences WHERE scan = :scan", scan=scan)
    return 0 if last is None else int(last) + 1


def count_by_change(tx: Transaction, scan: str) -> dict[str, int]:
    rows = tx.all("SELECT change, COUNT(*) FROM inventory_differences WHERE scan = :scan GROUP BY change", scan=scan)
    return dict.fromkeys(CHANGES, 0) | dict(rows)


def position_after(tx: Transaction, scan: str, path: bytes) -> int:
    # Paths may be too long for an index, but positions are in their order.
    def path_at(position: int) -> bytes:
        sql = "SELECT path FROM inventory_differences WHERE scan = :scan AND position = :position"
        return bytes(tx.value(sql, scan=scan, position=position))

    return bisect_right(range(count(tx, scan)), path, key=path_at) if path else 0


def drop_page(tx: Transaction, scan: str) -> bool:
    """False once none is left."""
    start = count(tx, scan) - 5 * PAGE
    tx.execute("DELETE FROM inventory_differences WHERE scan = :scan AND position >= :start", scan=scan, start=start)
    return start > 0
