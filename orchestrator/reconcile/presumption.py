"""`presume_dead_after`: taking a worker that has been silent for long enough as unable to act on one operation.

Silence is measured on steady clocks only. What no clock at hand can vouch for is counted again, so it may take longer
than the effect asks, but never less.
"""

from __future__ import annotations

from orchestrator.ledger import generations, operations
from orchestrator.ledger.generations import GenerationRow
from orchestrator.ledger.operations import Evidence, OperationRow
from orchestrator.ledger.states import EvidenceSource, GenerationState, Observation
from orchestrator.storage.database import Transaction

_LONGEST_PAUSE = 30.0  # each look stores the count, so this is the most that a change of workers can lose
_SHORTEST_PAUSE = 0.1


def consider(tx: Transaction, operation: OperationRow, after: float) -> tuple[OperationRow, float | None]:
    """Returns the operation as it is now and, while the silence is being counted, the seconds until the next look."""
    worker = tx.row(GenerationRow, generations.SELECT + " WHERE id = :id", id=operation.generation)
    if operation.powerless_at is not None or worker is None or worker.state != GenerationState.SILENT:
        return operation, None
    # A generation is fenced only once it has been silent for its whole lease.
    silence = max(worker.lease, generations.silence(worker, tx) or 0.0, operations.time_of_silence(tx, operation)[0])
    if silence < after:
        operations.count_silence(tx, operation, silence)
        return operation, min(max(after - silence, _SHORTEST_PAUSE), _LONGEST_PAUSE)
    why = f"generation {worker.id} on {worker.host} is presumed dead, after {after:g} s of silence"
    operations.add_evidence(tx, operation, Evidence(EvidenceSource.ENGINE, Observation.INTERRUPTED, why))
    operations.start_settle_time(tx, operation)
    return operations.find(tx, operation.id), None
