"""Claiming tasks. A claim is the fence: every write for a task checks that the claim still stands."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from orchestrator.ledger import large_values, runs, tasks
from orchestrator.ledger.ids import random_id
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.shapes import Shapes
from orchestrator.ledger.tasks import Task
from orchestrator.storage.database import Transaction
from orchestrator.storage.rows import Row

Rank = tuple[int, int, int]  # the lower goes first: minus the priority, the root run, and the task


class ClaimPolicy(NamedTuple):
    """What a claim must know of a definition."""

    kind: str
    idempotent: bool = False
    settle: float = 0.0
    concurrency: int | None = None
    rate: tuple[int, float] | None = None
    needs_result: bool = True


@dataclass(slots=True, eq=False)
class Claim:
    task: int
    generation: int
    ticket: int
    kind: str
    run: int
    run_id: str
    position: int
    definition: str
    attempt: int = 0
    failures: int = 0
    interruptions: int = 0
    started_at: float | None = None  # None for a step means an effect that is yet to be vetted
    arguments: str = ""
    key: str | None = None  # of the operation that was prepared with it


class Claimer:
    """One generation, and the tasks that it may take."""

    def __init__(
        self,
        generation: int,
        pins: Iterable[str],
        terms: Mapping[str, ClaimPolicy],
        alarm: Callable[[float], None],
        shapes: Shapes = Shapes({}, frozenset()),  # noqa: B008
    ) -> None:
        self.generation = generation
        self.terms = terms
        self.alarm = alarm  # called with the seconds until a limit may allow the next start
        self.shapes = shapes
        self.tickets = itertools.count(1)
        names = [*terms, *(f"?{name}" for name, each in terms.items() if each.kind == "effect")]
        prefixes = {name.partition("/")[0] for name in names}
        self.lanes = frozenset(pin + name for pin in pins for name in names)
        self.lanes_json = json.dumps(sorted(self.lanes))
        # Asking for each lane by name is faster while there are few. Stepping through the index has a fixed cost.
        if len(self.lanes) * (1 + len(shapes.earlier)) <= _FEW_LANES:
            suffixes = ["", *map(tasks.outdated_suffix, shapes.earlier)]
            self.search = _HEADS_BY_NAME, json.dumps([lane + suffix for lane in self.lanes for suffix in suffixes])
        else:
            self.search = _HEADS_BY_APP, json.dumps([pin + prefix for pin in pins for prefix in prefixes])

    def takes(self, lane: str) -> bool:
        if lane in self.lanes:
            return True
        plain, outdated = tasks.outdated_shape(lane)
        return plain in self.lanes and outdated in self.shapes.earlier


class Special(NamedTuple):
    """A task that the ordinary search leaves out: a suspect, or the advance of a mismatched run."""

    rank: Rank
    interruptions: int
    mismatch: str | None  # names this very mismatch, since a worker tries each only once

    @property
    def task(self) -> int:
        return self.rank[2]


_FEW_LANES = 32
_RETRY_LOCK = 0.002
_ALIVE = "EXISTS (SELECT 1 FROM generations WHERE id = :generation AND state = 'alive')"
_BEST = "ORDER BY priority DESC, root, id LIMIT 1"
_HEAD = "SELECT -t.priority, t.root, t.id, t.lane, t.kind, t.definition"  # a lane's first task
_HEADS_BY_NAME = f"""
    {_HEAD} FROM TEXTS(:names) AS l
    JOIN tasks t ON t.id = (SELECT id FROM tasks WHERE state = 'ready' AND lane = l.value {_BEST})"""
# This steps through the index from lane to lane, so a definition with nothing ready costs nothing. An app's lanes
# begin with its name and "/", and "0" is the character after that.
_HEADS_BY_APP = f"""
    WITH RECURSIVE lanes(bound, name) AS (
        SELECT value || '0', (SELECT MIN(lane) FROM tasks WHERE state = 'ready' AND lane > p.value || '/')
        FROM TEXTS(:names) AS p
        UNION ALL SELECT bound, (SELECT MIN(lane) FROM tasks WHERE state = 'ready' AND lane > name)
        FROM lanes WHERE name < bound
    ) {_HEAD} FROM lanes CROSS JOIN tasks t
    WHERE name < bound AND t.id = (SELECT id FROM tasks WHERE state = 'ready' AND lane = name {_BEST})"""
_CANDIDATE = """
    SELECT t.id, t.kind, t.run, r.id, t.position, t.definition, t.attempt, t.failures, t.interruptions,
        s.arguments, t.vetted_by, r.kind
    FROM tasks t JOIN runs r ON r.n = t.run LEFT JOIN steps s ON s.run = t.run AND s.position = t.position
    WHERE t.id = (SELECT id FROM tasks WHERE {} FOR UPDATE SKIP LOCKED)"""
_IN_LANE = _CANDIDATE.format(f"state = 'ready' AND lane = :lane {_BEST}")
_BY_ID = _CANDIDATE.format("id = :id AND (state = 'suspect' OR state = 'parked' AND blocked = 'history_mismatch')")


def _heads(tx: Transaction, claimer: Claimer) -> list[Row]:
    sql, names = claimer.search
    return sorted([row for row in tx.all(sql, names=names) if claimer.takes(row[3])])


def claim_next(tx: Transaction, claimer: Claimer) -> Claim | None:
    """The first task by priority, then by the age of its run. It looks at one row for each lane, and no others."""
    for *_, lane, kind, definition in _heads(tx, claimer):
        if (kind != "step" or _reserve_room(tx, claimer, definition)) and (row := tx.one(_IN_LANE, lane=lane)):
            return _take(tx, claimer, row)
    return None


def first_ready(tx: Transaction, claimer: Claimer) -> Rank | None:
    """The rank of the task that `claim_next` would take."""
    for priority, root, task, _, kind, definition in _heads(tx, claimer):
        if kind != "step" or _has_room(tx, claimer, definition):
            return priority, root, task
    return None


def claim_special(tx: Transaction, claimer: Claimer, task: int) -> Claim | None:
    row = tx.one(_BY_ID, id=task)
    if row is None or (row[1] == "step" and not _reserve_room(tx, claimer, row[5])):
        return None
    return _take(tx, claimer, row)


def suspects(tx: Transaction, claimer: Claimer) -> list[Special]:
    """Those that no limit keeps from starting now."""
    rows = tx.all(
        "SELECT -priority, root, id, interruptions, lane, kind, definition FROM tasks WHERE state = 'suspect'"
    )
    return [
        Special((priority, root, task), interruptions, None)
        for priority, root, task, interruptions, lane, kind, definition in rows
        if claimer.takes(lane) and (kind != "step" or _has_room(tx, claimer, definition))
    ]


def mismatches(tx: Transaction, claimer: Claimer) -> list[Special]:
    rows = tx.all(
        """SELECT -t.priority, t.root, t.id, t.lane, r.id || ' ' || r.epoch || ' ' || r.calls
        FROM tasks t JOIN runs r ON r.n = t.run
        WHERE t.blocked = 'history_mismatch' AND t.state = 'parked' AND r.held IS NULL"""
    )
    return [Special((priority, root, id), 0, name) for priority, root, id, lane, name in rows if claimer.takes(lane)]


def _reserve_room(tx: Transaction, claimer: Claimer, definition: str) -> bool:
    """Whether its limits allow a start. If so, no other transaction starts one until this one ends."""
    terms = claimer.terms[definition]
    if terms.concurrency is None and terms.rate is None:
        return True
    # This transaction may already hold a run's lock or another limit's, so waiting here could deadlock.
    if not tx.try_lock(f"limits {definition}"):
        claimer.alarm(_RETRY_LOCK)
        return False
    return _has_room(tx, claimer, definition, may_write=True)


def _has_room(tx: Transaction, claimer: Claimer, definition: str, may_write: bool = False) -> bool:
    terms = claimer.terms[definition]
    if terms.concurrency is not None:
        running = tx.value(
            "SELECT COUNT(*) FROM tasks WHERE state = 'claimed' AND kind = 'step' AND definition = :definition",
            definition=definition,
        )
        if running >= terms.concurrency:
            return False
    if terms.rate is not None:
        count, period = terms.rate
        oldest = tx.value(
            """SELECT at FROM starts WHERE definition = :definition
            AND number = (SELECT MAX(number) FROM starts WHERE definition = :definition) - :count + 1""",
            definition=definition,
            count=count,
        )
        if oldest is not None and oldest > tx.now + 1:  # the wall clock has gone back, so those starts count from now
            if not may_write:
                return True
            oldest = tx.now
            tx.execute(
                "UPDATE starts SET at = :now WHERE definition = :name AND at > :now", name=definition, now=tx.now
            )
        if oldest is not None and oldest + period > tx.now:
            claimer.alarm(oldest + period - tx.now)
            return False
    return True


def _note_start(tx: Transaction, definition: str, count: int) -> None:
    number = tx.value(
        """INSERT INTO starts (definition, number, at) SELECT :definition, COALESCE(MAX(number), 0) + 1, :now
        FROM starts WHERE definition = :definition RETURNING number""",
        definition=definition,
        now=tx.now,
    )
    tx.execute(
        "DELETE FROM starts WHERE definition = :definition AND number <= :n", definition=definition, n=number - count
    )


def _take(tx: Transaction, claimer: Claimer, row: Row) -> Claim | None:
    task, *fields, arguments, vetted_by, run_kind = row
    claim = Claim(task, claimer.generation, next(claimer.tickets), *fields)
    terms = claimer.terms[claim.definition]
    # On PostgreSQL the row is as it was just before it was locked, and a whole attempt may have fitted in between.
    seen = claim.attempt
    if claim.kind == "step":
        claim.arguments = large_values.whole(tx, arguments)
        if terms.kind != "effect" or run_kind != "workflow" or vetted_by == claimer.generation:
            claim.attempt += 1
            claim.started_at = tx.now
    taken = tx.execute(
        f"""UPDATE tasks SET state = 'claimed', generation = :generation, ticket = :ticket, started_at = :started_at,
            attempt = :attempt, due = NULL, cause = NULL
        WHERE id = :id AND attempt = :seen AND position = :position AND {_ALIVE}""",
        seen=seen,
        position=claim.position,
        id=claim.task,
        generation=claim.generation,
        ticket=claim.ticket,
        started_at=claim.started_at,
        attempt=claim.attempt,
    )
    if not taken:
        return None
    tx.ready -= 1
    if claim.kind == "step" and terms.rate is not None:
        _note_start(tx, claim.definition, terms.rate[0])
    if claim.started_at is not None and terms.kind == "effect":
        prepare(tx, claim, terms)
    return claim


def prepare(tx: Transaction, claim: Claim, terms: ClaimPolicy) -> None:
    """Records the intent, in the commit that starts the attempt and so before the effect's code can run."""
    claim.key = tx.value(
        """INSERT INTO operations (id, run, position, key, state, attempt, generation, idempotent, settle,
            needs_result, created_at)
        VALUES (:id, :run, :position, :key, 'prepared', :attempt, :generation, :idempotent, :settle,
            :needs_result, :now)
        ON CONFLICT (run, position) DO UPDATE SET state = 'prepared', attempt = :attempt, generation = :generation,
            idempotent = :idempotent, settle = :settle, ending = NULL, powerless_at = NULL, error = NULL,
            powerless_clock = NULL, powerless_steady = NULL, retry_in = NULL, asks = 0
        RETURNING key""",
        id=random_id("op"),
        run=claim.run,
        position=claim.position,
        key=os.urandom(16).hex(),
        attempt=claim.attempt,
        generation=claim.generation,
        idempotent=int(terms.idempotent),
        settle=terms.settle,
        needs_result=int(terms.needs_result),
        now=tx.now,
    )


def lock(tx: Transaction, claim: Claim) -> tuple[RunRow, Task] | None:
    """Locks the claim's run and task, if the claim still stands."""
    try:
        run = runs.lock(tx, claim.run)
    except LookupError:
        return None
    task = tasks.at(tx, claim.run, claim.position)
    if task is None or task.generation != claim.generation or task.ticket != claim.ticket:
        return None
    return run, task


def of_generation(tx: Transaction, generation: int) -> dict[int, bool]:
    """For each claim that stands, by ticket, whether its call was cancelled."""
    rows = tx.all("SELECT ticket, cancelled FROM tasks WHERE state = 'claimed' AND generation = :g", g=generation)
    return {ticket: bool(cancelled) for ticket, cancelled in rows}


def is_idle(tx: Transaction, claimer: Claimer) -> bool:
    """Whether nothing in these lanes is ready, running, or waiting on a delay, a sleep, a retry or a settle time."""
    busy = tx.all("SELECT lane FROM tasks WHERE state = 'claimed' UNION SELECT lane FROM tasks WHERE state = 'suspect'")
    if _heads(tx, claimer) or any(claimer.takes(lane) for (lane,) in busy):
        return False
    return not tx.one(
        """SELECT 1 FROM tasks WHERE state = 'delayed' AND (cause <> 'recheck' AND cause <> 'timeout' OR due <= :now)
        AND lane IN (SELECT value FROM TEXTS(:lanes) AS l) LIMIT 1""",
        lanes=claimer.lanes_json,
        now=tx.now,
    )
