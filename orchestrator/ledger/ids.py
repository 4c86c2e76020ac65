"""Random ids with a prefix for their kind, and finding one by its beginning."""

from __future__ import annotations

import os
import re

from orchestrator.errors import InvalidInput
from orchestrator.storage.database import Transaction


def random_id(kind: str) -> str:
    return f"{kind}_{os.urandom(10).hex()}"


def is_whole(kind: str, text: str) -> bool:
    return re.fullmatch(f"{kind}_[0-9a-f]{{20}}", text) is not None


def complete(tx: Transaction, table: str, kind: str, prefix: str) -> str | None:
    """Returns the id in `table` that begins with `prefix`, which may leave out the kind. Several are an error."""
    digits = prefix.strip().removeprefix(f"{kind}_")
    if not re.fullmatch("[0-9a-f]*", digits) or not prefix.strip():
        return None
    low = f"{kind}_{digits}"
    found = tx.all(f"SELECT id FROM {table} WHERE id >= :low AND id < :high LIMIT 2", low=low, high=low + "g")
    if len(found) > 1:
        raise InvalidInput(f"more than one id begins with {prefix}", "Type more of it.", code="ambiguous_id")
    return found[0][0] if found else None
