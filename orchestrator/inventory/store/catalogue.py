"""The queries that look through all the entries of a revision. They use no index, so that a scan pays for none."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from orchestrator.extension import Transaction
from orchestrator.inventory.store.entries import listed

_NAME_HAS = {"sqlite": "instr(name, {}) > 0", "postgresql": "position({} IN name) > 0"}


def _files_of(key: int, number: int) -> str:
    in_revision = f"since <= {int(number)} AND (until IS NULL OR until > {int(number)})"
    return f"inventory = {int(key)} AND {in_revision} AND digest IS NOT NULL"


def candidates(
    tx: Transaction, key: int, number: int, texts: Sequence[bytes], start: bytes | None
) -> Iterator[tuple[int, bytes, int, bytes]]:
    """Yields the folder, name, size and digest of each file with one of the texts in its name, or a digest so begun."""
    _, values = listed(texts)
    conditions = [_NAME_HAS[tx.dialect].format(f":{name}") for name in values]
    if start:
        conditions.append("digest BETWEEN :low AND :high")
        values |= {"low": start, "high": start + b"\xff" * 64}
    where = f"({' OR '.join(conditions)}) AND {_files_of(key, number)}"
    return tx.stream(f"SELECT folder, name, size, digest FROM inventory_entries WHERE {where}", **values)


def repeated(tx: Transaction, revisions: Mapping[int, int]) -> Iterator[tuple[int, int, bytes, int, bytes]]:
    """Yields the inventory, folder, name, size and digest of each file that is not empty and has another's digest."""
    wanted = "CASE inventory " + " ".join(f"WHEN {int(key)} THEN {int(n)}" for key, n in revisions.items()) + " END"
    files = f"""FROM inventory_entries WHERE inventory IN ({", ".join(str(int(key)) for key in revisions)})
        AND size > 0 AND since <= {wanted} AND (until IS NULL OR until > {wanted})"""
    digests = f"SELECT digest {files} GROUP BY digest HAVING COUNT(*) > 1"
    return tx.stream(f"SELECT inventory, folder, name, size, digest {files} AND digest IN ({digests})")
