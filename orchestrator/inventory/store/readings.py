"""The table of readings. A scan's attempt or a verification is a reading of the folder, and marks what it hashes."""

from __future__ import annotations

from orchestrator.extension import Transaction


def begin(tx: Transaction, key: int) -> int:
    """Returns the number of a new reading."""
    number: int = tx.value(
        "UPDATE inventories SET readings = readings + 1 WHERE key = :key RETURNING readings", key=key
    )
    sql = "INSERT INTO inventory_readings (inventory, number, started_at) VALUES (:key, :number, :now)"
    tx.execute(sql, key=key, number=number, now=tx.now)
    return number


def started_at(tx: Transaction, key: int, number: int) -> float:
    """Format 1 kept no time for some readings. They get the latest time that is known to be before them."""
    earlier = "SELECT started_at FROM inventory_readings WHERE inventory = :key AND number <= :number"
    sql = f"SELECT COALESCE(({earlier} ORDER BY number DESC LIMIT 1), created_at) FROM inventories WHERE key = :key"
    return float(tx.value(sql, key=key, number=number))


def note_whole(tx: Transaction, key: int, number: int, revision: int) -> None:
    """Records that a verification has read every file of the revision."""
    sql = (
        "UPDATE inventory_readings SET revision = :revision, finished_at = :now WHERE inventory = :key AND number = :n"
    )
    tx.execute(sql, key=key, n=number, revision=revision, now=tx.now)


def whole(tx: Transaction, key: int) -> list[tuple[int, int, float]]:
    """Returns the number, the revision and the end of each verification that read every file."""
    sql = "SELECT number, revision, finished_at FROM inventory_readings WHERE inventory = :key AND revision IS NOT NULL"
    return tx.all(sql, key=key)


def delete(tx: Transaction, key: int) -> None:
    tx.execute("DELETE FROM inventory_readings WHERE inventory = :key", key=key)
