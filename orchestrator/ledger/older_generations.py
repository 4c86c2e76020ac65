"""Lists and retires the generations of a ledger in an older format, which is migrated only when none of them may act.

The statements here run on every format, so they name only columns that format 1 has.
"""

from __future__ import annotations

import time

from orchestrator.errors import LedgerError
from orchestrator.ledger import generations
from orchestrator.ledger.generations import GenerationRow
from orchestrator.ledger.states import GenerationState
from orchestrator.storage.database import FORMAT, Ledger, Transaction, stored_format
from orchestrator.storage.migrations import Statement

_SELECT = """SELECT id, host, pid, state, foreground, lease, started_at, heartbeat_at, ended_at, lock, NULL, NULL
    FROM generations"""
_MAX_NAMED = 5

# Together these record that a generation is dead. The first sweep after the migration frees what it held.
_END = (
    "UPDATE generations SET state = 'dead', ended_at = :now WHERE id = :id AND ended_at IS NULL",
    # No claim has the ticket 0. A process that was only frozen could otherwise wake up and go on with its runs.
    "UPDATE tasks SET ticket = 0 WHERE state = 'claimed' AND generation = :id",
    """UPDATE operations SET powerless_at = :now WHERE generation = :id AND (state = 'prepared' OR state = 'uncertain')
    AND ending IS NOT NULL AND powerless_at IS NULL""",
)


def listing(tx: Transaction) -> list[GenerationRow]:
    return tx.rows(GenerationRow, f"{_SELECT} ORDER BY id")


def preflight(tx: Transaction, ledger: Ledger) -> list[Statement]:
    """Refuses a migration while a generation may act. Returns the statements that record the others as dead."""
    unended = tx.rows(GenerationRow, f"{_SELECT} WHERE ended_at IS NULL ORDER BY id")
    if (format := int(stored_format(tx))) >= FORMAT:  # another process has just migrated it
        return []
    states = {row: generations.seen_as(ledger, row, tx) for row in unended}
    if acting := [row for row in unended if states[row] != GenerationState.DEAD]:
        named = [f"generation {row.id} ({states[row]}, process {row.pid} on {row.host})" for row in acting]
        more = f" and {len(named) - _MAX_NAMED} more" if len(named) > _MAX_NAMED else ""
        raise LedgerError(
            f"the ledger {ledger.location} has format {format}, and cannot be migrated to {FORMAT} while an older"
            f" release may still act on it: {', '.join(named[:_MAX_NAMED])}{more}",
            "Stop those processes. For one that is gone for good, run `orchestrator workers retire GENERATION`."
            " The ledger was not changed.",
            code="older_workers",
        )
    return [Statement(sql, {"id": row.id, "now": time.time()}) for row in unended for sql in _END]


def retire(tx: Transaction, ledger: Ledger, generation: int) -> None:
    query = f"{_SELECT} WHERE id = :id FOR UPDATE"
    row = tx.row(GenerationRow, query, id=generation) if 0 < generation < 2**63 else None
    generations.require_retirable(tx, ledger, generation, row)
    for statement in _END:
        tx.execute(statement, id=generation, now=tx.now)
