"""Claiming tasks. A claim is the fence: every write for a task checks that the claim still stands."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from orchestrator.ledger import large_values, queue, runs
from orchestrator.ledger.database import Row, Transaction
from orchestrator.ledger.ids import random_id
from orchestrator.ledger.queue import Task
from orchestrator.ledger.runs import RunRow


class Terms(NamedTuple):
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
        self, generation: int, pins: Iterable[str], terms: Mapping[str, Terms], alarm: Callable[[float], None]
    ) -> None:
        self.generation = generation
        self.terms = terms
        self.alarm = alarm  # called with the seconds until a rate allows the next start
        self.tickets = itertools.count(1)
        names = [*terms, *(f"?{name}" for name, each in terms.items() if each.kind == "effect")]
        self.lanes = frozenset(pin + name for pin in pins for name in names)
        self.lanes_json = json.dumps(sorted(self.lanes))


_ALIVE = "EXISTS (SELECT 1 FROM generations WHERE id = :generation AND state = 'alive')"
_BEST = "ORDER BY priority DESC, root, id LIMIT 1"
_HEADS = f"""
    SELECT -t.priority, t.root, t.id, t.lane, t.kind, t.definition FROM TEXTS(:lanes) AS l
    JOIN tasks t ON t.id = (SELECT id FROM tasks WHERE state = 'ready' AND lane = l.value {_BEST})"""
_CANDIDATE = """
    SELECT t.id, t.kind, t.run, r.id, t.position, t.definition, t.attempt, t.failures, t.interruptions,
        s.arguments, t.vetted_by, r.kind
    FROM tasks t JOIN runs r ON r.n = t.run LEFT JOIN steps s ON s.run = t.run AND s.position = t.position
    WHERE t.id = (SELECT id FROM tasks WHERE {} FOR UPDATE SKIP LOCKED)"""
_IN_LANE = _CANDIDATE.format(f"state = 'ready' AND lane = :lane {_BEST}")
_BY_ID = _CANDIDATE.format("id = :id AND (state = 'suspect' OR state = 'parked' AND blocked = 'history_mismatch')")


def claim_next(tx: Transaction, claimer: Claimer) -> Claim | None:
    """The first task by priority, then by the age of its run. It looks at one row for each lane, and no others."""
    for *_, lane, kind, definition in sorted(tx.all(_HEADS, lanes=claimer.lanes_json)):
        if kind == "step" and not _has_room(tx, claimer, definition):
            continue
        if row := tx.one(_IN_LANE, lane=lane):
            return _take(tx, claimer, row)
    return None


def has_ready(tx: Transaction, claimer: Claimer) -> bool:
    return bool(tx.all(_HEADS, lanes=claimer.lanes_json))


def claim_special(tx: Transaction, claimer: Claimer, task: int) -> Claim | None:
    """Claims a task that the ordinary search leaves out: a suspect, or the advance of a mismatched run."""
    row = tx.one(_BY_ID, id=task)
    if row is None or (row[1] == "step" and not _has_room(tx, claimer, row[5])):
        return None
    return _take(tx, claimer, row)


def specials(tx: Transaction, claimer: Claimer) -> list[tuple[int, int, str | None]]:
    """(task, interruptions, mismatch) for each task that `claim_special` could take, the most suspect first."""
    rows = tx.all(
        """SELECT id, interruptions, lane, NULL FROM tasks WHERE state = 'suspect' UNION ALL
        SELECT t.id, 0, t.lane, r.id || ' ' || r.epoch || ' ' || r.calls FROM tasks t JOIN runs r ON r.n = t.run
        WHERE t.blocked = 'history_mismatch' AND t.state = 'parked' AND r.held IS NULL ORDER BY 2 DESC, 1"""
    )
    return [(task, count, mismatch) for task, count, lane, mismatch in rows if lane in claimer.lanes]


def _has_room(tx: Transaction, claimer: Claimer, definition: str) -> bool:
    terms = claimer.terms[definition]
    if terms.concurrency is None and terms.rate is None:
        return True
    tx.lock(f"limits {definition}")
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
    tx.run(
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
    taken = tx.run(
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


def prepare(tx: Transaction, claim: Claim, terms: Terms) -> None:
    """Records the intent, in the commit that starts the attempt and so before the effect's code can run."""
    claim.key = tx.value(
        """INSERT INTO operations (id, run, position, key, state, attempt, generation, idempotent, settle,
            needs_result, created_at)
        VALUES (:id, :run, :position, :key, 'prepared', :attempt, :generation, :idempotent, :settle,
            :needs_result, :now)
        ON CONFLICT (run, position) DO UPDATE SET state = 'prepared', attempt = :attempt, generation = :generation,
            idempotent = :idempotent, settle = :settle, ending = NULL, powerless_at = NULL, error = NULL,
            retry_in = NULL, asks = 0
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
    task = queue.at(tx, claim.run, claim.position)
    if task is None or task.generation != claim.generation or task.ticket != claim.ticket:
        return None
    return run, task


def of_generation(tx: Transaction, generation: int) -> dict[int, bool]:
    """For each claim that stands, by ticket, whether its call was cancelled."""
    rows = tx.all("SELECT ticket, cancelled FROM tasks WHERE state = 'claimed' AND generation = :g", g=generation)
    return {ticket: bool(cancelled) for ticket, cancelled in rows}


def is_idle(tx: Transaction, claimer: Claimer) -> bool:
    """Whether nothing in these lanes is ready, running, or waiting on a delay, a sleep, a retry or a settle time."""
    mine = "lane IN (SELECT value FROM TEXTS(:lanes) AS l)"
    return not any(
        tx.one(f"SELECT 1 FROM tasks WHERE {condition} AND {mine} LIMIT 1", lanes=claimer.lanes_json, now=tx.now)
        for condition in (
            "state = 'claimed'",
            "state = 'ready'",
            "state = 'suspect'",
            "state = 'delayed' AND (cause <> 'recheck' AND cause <> 'timeout' OR due <= :now)",
        )
    )
