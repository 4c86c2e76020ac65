"""How much work is ready in the ledger, and how many workers there are to take it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from orchestrator.ledger import Ledger, Transaction, generations, pauses
from orchestrator.ledger.policies import ClaimPolicy
from orchestrator.ledger.states import GenerationState, TaskKind

DEFAULT_QUEUE = "default"  # also stands for workflows and the built-in jobs, which every worker serves
UNKNOWN_QUEUE = "unknown"  # a step's queue is in its code, which the reader may not have

# A lane has one definition, and the index is in the order of lanes.
_LANES = """
    SELECT MAX(definition), MAX(kind), COUNT(*), MIN(COALESCE(ready_at, (SELECT created_at FROM runs WHERE n = run)))
    FROM tasks WHERE state = '{}' GROUP BY lane"""
_READY = f"{_LANES.format('ready')} UNION ALL {_LANES.format('suspect')}"


class Backlog(NamedTuple):
    ready: dict[str, int]  # by queue
    longest_wait: float  # in seconds
    live_workers: int


def read(tx: Transaction, ledger: Ledger, policies: Mapping[str, ClaimPolicy]) -> Backlog:
    """`policies` has the definitions that the reader knows. Paused steps are left out, because they wait on purpose."""
    queues = {definition: policy.queue or DEFAULT_QUEUE for definition, policy in policies.items()}
    ready, oldest = dict.fromkeys([DEFAULT_QUEUE, *queues.values()], 0), tx.now
    paused = {*pauses.among(tx, policies), *pauses.reasons(tx)}
    for definition, kind, count, since in tx.all(_READY):
        if kind != TaskKind.STEP or definition not in paused:
            queue = queues.get(definition, DEFAULT_QUEUE if definition.startswith("orchestrator.") else UNKNOWN_QUEUE)
            ready[queue], oldest = ready.get(queue, 0) + count, min(oldest, since)
    workers = (row for row in generations.unended(tx) if not row.foreground)
    alive = sum(generations.seen_as(ledger, row, tx) == GenerationState.ALIVE for row in workers)
    return Backlog(ready, tx.now - oldest, alive)
