"""What several sources of items need to know about one snapshot. They share it so that one cause is one item."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from orchestrator.ledger import generations, operations
from orchestrator.ledger.states import BlockReason, InterruptPolicy, OperationState, TaskCause, TaskKind
from orchestrator.queries.services import BUILT_IN
from orchestrator.storage.database import Ledger, Transaction

Superseded = Callable[[Transaction], Iterable[str]]  # gives the ids of the runs whose work a later run has taken over
Takeover = Callable[[Transaction, str], list[str]]  # gives the commands with which a later run takes over a run's work


class OpenOperation(NamedTuple):
    id: str
    state: OperationState
    attempt: int
    generation: int
    root: int
    run_id: str
    task: int
    task_kind: TaskKind
    is_claimed: bool
    needs_newer_code: bool  # a worker has left the question to one that can read all its arguments
    definition: str
    cause: TaskCause | None
    detail: str | None
    owner: int | None
    host: str | None
    since: float
    lane: str

    @property
    def needs_only_asking(self) -> bool:
        """Whether a worker that asks its reconciler may yet decide it, as far as anyone knows."""
        return self.state == OperationState.PREPARED or self.cause == TaskCause.PROCESS


class BlockedTask(NamedTuple):
    root: int
    run_id: str
    name: str
    position: int
    reason: BlockReason
    detail: str | None
    attempt: int
    occurrence: int
    operation: str | None
    operation_attempt: int | None
    operation_state: OperationState | None
    since: float


class Orphan(NamedTuple):
    """An open run whose process is gone, which no sweep has recorded yet."""

    root: int
    on_interrupt: InterruptPolicy
    last_heard: float


# The host that a worker of the run `r` must be on, if that matters.
HOST = "CASE WHEN r.local = 1 THEN r.host END"
_OPEN_OPERATIONS = f"""
    SELECT o.id, o.state, o.attempt, o.generation, t.root, r.id, t.id, t.kind, t.state = 'claimed',
        t.state <> 'claimed' AND t.lane LIKE '%\t%', t.definition, t.cause, t.detail, r.owner, {HOST}, COALESCE(
            (SELECT ended_at FROM attempts a WHERE a.run = o.run AND a.position = o.position AND a.number = o.attempt),
            (SELECT heartbeat_at FROM generations g WHERE g.id = o.generation), o.created_at), t.lane
    FROM (SELECT * FROM operations WHERE {operations.IS_OPEN}) AS o
    JOIN tasks t ON t.run = o.run AND t.position = o.position JOIN runs r ON r.n = o.run
    WHERE o.state = 'uncertain' OR t.kind = 'reconcile'
        OR o.generation NOT IN (SELECT value FROM NUMBERS(:living) AS l)"""
# When the run `r` last changed its state.
CHANGED_AT = """COALESCE(
    (SELECT at FROM run_events e WHERE e.run = r.n AND e.name IS NULL ORDER BY e.number DESC LIMIT 1), r.created_at)"""
_BLOCKED_TASKS = f"""
    SELECT t.root, r.id, r.name, t.position, t.blocked, t.detail, t.attempt, r.resumes, o.id, o.attempt, o.state,
        {CHANGED_AT}
    FROM tasks t JOIN runs r ON r.n = t.run LEFT JOIN operations o ON o.run = t.run AND o.position = t.position
    WHERE t.blocked IS NOT NULL AND r.ended_at IS NULL AND COALESCE(o.state, '') <> 'uncertain'"""
_ORPHANS = """
    SELECT COALESCE(r.root, r.n), r.on_interrupt, COALESCE(g.heartbeat_at, r.created_at) FROM (
        SELECT run, generation FROM tasks WHERE state = 'claimed'
        UNION SELECT n, owner FROM runs WHERE owner IS NOT NULL
    ) AS h JOIN runs r ON r.n = h.run LEFT JOIN generations g ON g.id = h.generation
    WHERE h.generation NOT IN (SELECT value FROM NUMBERS(:living) AS l)
        AND r.ended_at IS NULL AND r.held IS NULL AND r.cancel_order IS NULL AND r.on_interrupt <> 'resume'"""


class Snapshot:
    def __init__(
        self, tx: Transaction, ledger: Ledger, superseded: Superseded, takeover: Takeover = lambda tx, run: []
    ) -> None:
        self.tx = tx
        self.ledger = ledger
        self._superseded = superseded
        self._takeover = takeover

    def takeover(self, run: str, definition: str) -> list[str]:
        """Only the run of a built-in job can be taken over, so the others cost no query."""
        return self._takeover(self.tx, run) if definition.startswith(BUILT_IN) else []

    @cached_property
    def superseded(self) -> set[str]:
        return set(self._superseded(self.tx))

    @cached_property
    def living(self) -> set[int]:
        return generations.living(self.tx, self.ledger)

    @cached_property
    def living_json(self) -> str:
        return json.dumps(sorted(self.living))

    @cached_property
    def served(self) -> dict[str, set[str]]:
        """Each definition that a live worker serves, with the hosts of those workers."""
        found: dict[str, set[str]] = {}
        sql = "SELECT host, serves FROM generations WHERE id IN (SELECT value FROM NUMBERS(:living) AS l)"
        for host, serves in self.tx.all(sql, living=self.living_json):
            for definition in json.loads(serves):
                found.setdefault(definition, set()).add(host)
        return found

    def is_served(self, definition: str, owner: int | None, host: str | None) -> bool:
        """Returns whether a live process would take a task of a run that has this owner, and needs this host."""
        hosts = self.served.get(definition, ())
        return owner in self.living or (host in hosts if host and self.ledger.shared else bool(hosts))

    @cached_property
    def doubtful(self) -> list[OpenOperation]:
        """The uncertain operations, and the others that no live worker runs or is going to ask about."""
        return [
            each
            for each in self.tx.rows(OpenOperation, _OPEN_OPERATIONS, living=self.living_json)
            if not each.needs_only_asking
            or (
                each.needs_newer_code
                and each.task_kind == TaskKind.RECONCILE
                and not generations.has_newer_code(self.tx, self.living, each.lane)
            )
            or (
                (each.is_claimed or each.task_kind == TaskKind.RECONCILE)
                and not self.is_served(each.definition, each.owner, each.host)
            )
        ]

    @cached_property
    def blocked(self) -> list[BlockedTask]:
        """The blocked tasks, without those that an operation in doubt stands for."""
        doubtful = {each.id for each in self.doubtful}
        return [each for each in self.tx.rows(BlockedTask, _BLOCKED_TASKS) if each.operation not in doubtful]

    @cached_property
    def to_be_held(self) -> dict[int, Orphan]:
        """The trees, by their roots, that the next sweep will hold because of their `on_interrupt`."""
        return {each.root: each for each in self.tx.rows(Orphan, _ORPHANS, living=self.living_json)}
