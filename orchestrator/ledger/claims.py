"""Finding the next task and claiming it. Every later write for that task first checks that the claim is still valid."""

from __future__ import annotations

import itertools
import json
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from orchestrator.ledger import admission, lanes, large_values, limits, operations, pauses, runs, tasks
from orchestrator.ledger.history import Beginning, Unseen
from orchestrator.ledger.policies import ClaimPolicy
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.shapes import Shapes
from orchestrator.ledger.states import JobKind, TaskKind
from orchestrator.ledger.tasks import Claim, Task
from orchestrator.storage.database import Transaction
from orchestrator.storage.rows import converter

Rank = tuple[int, int, int]  # minus the priority, the root run and the task; the lowest is claimed first

_FEW_LANES = 32
_IN_ORDER = "ORDER BY priority DESC, root, id"
_QUEUED = (
    "SELECT -t.priority, t.root, t.id, t.lane, t.kind, t.definition, t.interruptions, EXISTS (SELECT 1 FROM pauses)"
)
_HEAD = f"FROM tasks WHERE state = 'ready' AND lane = l.value {_IN_ORDER} LIMIT 1"
# With an ordinary join, a PostgreSQL plan that was made while the queue was short goes on reading all of it.
_JOIN_HEAD = {
    "sqlite": f"CROSS JOIN tasks t ON t.id = (SELECT id {_HEAD})",
    "postgresql": f"CROSS JOIN LATERAL (SELECT id, priority, root, lane, kind, definition, interruptions {_HEAD}) AS t",
}
_HEADS_BY_NAME = {dialect: f"{_QUEUED} FROM TEXTS(:names) AS l {join}" for dialect, join in _JOIN_HEAD.items()}
# This steps through the index from lane to lane, so a definition with nothing ready costs nothing. An app's lanes
# begin with its name and "/", and "0" is the character after "/".
_READY_LANES = """
    WITH RECURSIVE lanes(bound, value) AS (
        SELECT value || '0', (SELECT MIN(lane) FROM tasks WHERE state = 'ready' AND lane > p.value || '/')
        FROM TEXTS(:names) AS p
        UNION ALL SELECT bound, (SELECT MIN(lane) FROM tasks WHERE state = 'ready' AND lane > value)
        FROM lanes WHERE value < bound)"""
_HEADS_BY_APP = {
    dialect: f"{_READY_LANES} {_QUEUED} FROM lanes l {join} WHERE value < bound" for dialect, join in _JOIN_HEAD.items()
}
# A worker runs one suspect at a time, so it needs only the first few of each lane and count. There may be thousands.
_SUSPECTS = f"""
    {_QUEUED} FROM (
        SELECT priority, root, id, lane, kind, definition, interruptions,
            ROW_NUMBER() OVER (PARTITION BY lane, interruptions ORDER BY priority DESC, root, id) AS place
        FROM tasks WHERE state = 'suspect'
    ) AS t WHERE place <= 16"""
# The run is joined with BETWEEN for the same reason. A fenced generation finds nothing.
_CANDIDATES = f"""
    SELECT -t.priority, t.root, t.id, t.kind, t.position, t.definition, t.attempt, t.failures, t.interruptions,
        t.vetted_by, t.limit_group, r.copied_calls, COALESCE(r.continued_at, r.created_at), r.resumed_after,
        CASE WHEN t.kind = 'step' THEN (SELECT arguments FROM steps WHERE run = t.run AND position = t.position)
            WHEN r.calls = 0 THEN r.arguments ELSE '' END,
        {runs.columns_of("r")}
    FROM (SELECT * FROM tasks WHERE {{}} FOR UPDATE SKIP LOCKED) AS t CROSS JOIN runs r
    WHERE r.n BETWEEN t.run AND t.run
        AND EXISTS (SELECT 1 FROM generations WHERE id = :generation AND state = 'alive')"""
_IN_LANE = _CANDIDATES.format(f"state = 'ready' AND lane = :lane {_IN_ORDER} LIMIT :count")
_BY_ID = _CANDIDATES.format("id = :id AND (state = 'suspect' OR state = 'parked' AND blocked = 'history_mismatch')")


class Room:
    """Says how many more tasks a worker can take. This one has no end."""

    __slots__ = ()

    def is_full(self) -> bool:
        return False

    def count(self, kind: TaskKind, definition: str) -> int:
        return sys.maxsize

    def admit(self, kind: TaskKind, definition: str) -> bool:
        """Keeps the room for one task, if there is any. This is asked last before each claim."""
        return True

    def retract(self) -> None:
        """The task that was admitted last is not claimed after all."""


class Claimer:
    """One generation, and the tasks that it may take. `policies` has an entry for each definition that it serves."""

    def __init__(
        self,
        generation: int,
        pins: Iterable[str],
        policies: Mapping[str, ClaimPolicy],
        alarm: limits.Alarm,
        shapes: Shapes = Shapes({}, frozenset()),  # noqa: B008
    ) -> None:
        self.generation = generation
        self.policies = policies
        self.alarm = alarm
        self.shapes = shapes
        self.tickets = itertools.count(1)
        self.room = Room()
        names = [*policies, *(lanes.RECONCILE + name for name, each in policies.items() if each.kind == JobKind.EFFECT)]
        self.lanes = frozenset(pin + name for pin in pins for name in names)
        self.lanes_json = json.dumps(sorted(self.lanes))
        # Asking for each lane by name is faster while there are few. Stepping through the index has a fixed cost.
        if len(self.lanes) * (1 + len(shapes.earlier)) <= _FEW_LANES:
            suffixes = ["", *map(lanes.shape_suffix, shapes.earlier)]
            self.search = _HEADS_BY_NAME, json.dumps([lane + suffix for lane in self.lanes for suffix in suffixes])
        else:
            apps = {name.partition("/")[0] for name in names}
            self.search = _HEADS_BY_APP, json.dumps([pin + app for pin in pins for app in apps])

    def takes(self, lane: str) -> bool:
        if lane in self.lanes:
            return True
        plain, outdated = lanes.split_shape(lane)
        return plain in self.lanes and outdated in self.shapes.earlier


class Quarantined(NamedTuple):
    """A task that the ordinary search leaves out: a suspect, or the advance task of a run with a history mismatch."""

    rank: Rank
    interruptions: int
    mismatch: str | None  # identifies the mismatch, because a worker tries each one only once
    kind: TaskKind
    definition: str

    @property
    def task(self) -> int:
        return self.rank[2]


class _Queued(NamedTuple):
    minus_priority: int
    root: int
    id: int
    lane: str
    kind: TaskKind
    definition: str
    interruptions: int
    has_pauses: bool  # whether anything in the ledger is paused

    @property
    def rank(self) -> Rank:
        return self.minus_priority, self.root, self.id


class _Candidate(NamedTuple):
    minus_priority: int
    root: int
    id: int
    kind: TaskKind
    position: int
    definition: str
    attempt: int
    failures: int
    interruptions: int
    vetted_by: int | None
    limit_group: str | None
    copied_calls: int
    run_began_at: float
    resumed_after: int | None
    arguments: str  # of a step, or of a run that has made no call
    run: RunRow


_RUN_FROM = _Candidate._fields.index("run")


def _candidates(tx: Transaction, claimer: Claimer, sql: str, **params: object) -> list[_Candidate]:
    """Locks tasks, and returns them best first.

    On PostgreSQL the other tables are read as they were before the lock, so a task's step may be missing from them.
    """
    task, run = converter(_Candidate), converter(RunRow)
    rows = sorted(tx.all(sql, generation=claimer.generation, **params))
    its_runs = {row[_RUN_FROM]: row for row in rows}  # the steps of a gather share one
    its_runs = {n: run(row[_RUN_FROM:]) for n, row in its_runs.items()}
    found = [task((*row[:_RUN_FROM], its_runs[row[_RUN_FROM]])) for row in rows if row[_RUN_FROM - 1] is not None]
    if len(found) < len(rows):
        claimer.alarm(limits.RETRY_LOCK)
    return found


def _heads(tx: Transaction, claimer: Claimer) -> list[_Queued]:
    """Returns the first ready task of each of the claimer's lanes, best first."""
    sql, names = claimer.search
    return sorted(_servable(tx, claimer, tx.rows(_Queued, sql[tx.dialect], names=names)))


def _servable(tx: Transaction, claimer: Claimer, queued: list[_Queued]) -> list[_Queued]:
    """Leaves out the tasks of other lanes, and paused steps."""
    if queued and queued[0].has_pauses:
        paused = pauses.among(tx, claimer.policies)
        queued = [task for task in queued if task.kind != TaskKind.STEP or task.definition not in paused]
    return [task for task in queued if claimer.takes(task.lane)]


def _reserve_room(tx: Transaction, claimer: Claimer, task: _Queued | _Candidate) -> bool:
    name = task.definition
    return task.kind != TaskKind.STEP or limits.reserve_room(tx, name, claimer.policies[name], claimer.alarm)


def _has_room(tx: Transaction, claimer: Claimer, task: _Queued) -> bool:
    name = task.definition
    return task.kind != TaskKind.STEP or limits.has_room(tx, name, claimer.policies[name], claimer.alarm)


def claim_batch(
    tx: Transaction, claimer: Claimer, most: int, is_quick: Callable[[TaskKind, str], bool] = lambda *_: True
) -> list[Claim]:
    """Claims tasks by priority, and then by the age of their runs. It reads only the first rows of each lane.

    It stops after a task that is not quick, so that other workers get their share of those.
    """
    made: list[Claim] = []
    under_limit: dict[str, int] = {}  # the room under each concurrency limit, since counting reads every claimed task

    def allowed(head: _Queued, wanted: int) -> int:
        name, policy = head.definition, claimer.policies[head.definition]
        if policy.rate or policy.group_limits or head.has_pauses or not is_quick(head.kind, name):
            wanted = 1
        if head.kind != TaskKind.STEP or policy.concurrency is None:
            return wanted if _reserve_room(tx, claimer, head) else 0
        if name not in under_limit:
            under_limit[name] = policy.concurrency - limits.running(tx, name) if _reserve_room(tx, claimer, head) else 0
        elif not limits.reserve_room(tx, name, policy._replace(concurrency=None), claimer.alarm):
            return 0
        return min(wanted, under_limit[name])

    page = most
    while len(made) < most and not claimer.room.is_full() and (new := _claim_from_one_lane(tx, claimer, page, allowed)):
        made += new
        if not is_quick(new[0].kind, new[0].definition):
            break
        if new[0].definition in under_limit:
            under_limit[new[0].definition] -= len(new)
        page = min(most - len(made), 2 * len(new))  # lanes that take turns would waste most of a longer page
    return made


def _claim_from_one_lane(
    tx: Transaction, claimer: Claimer, most: int, allowed: Callable[[_Queued, int], int]
) -> list[Claim]:
    if tx.marks and not tx.is_shared:  # what this transaction has ended may make room
        admission.admit_marked(tx)
    heads = _heads(tx, claimer)
    for head, rival in itertools.zip_longest(heads, heads[1:]):
        room = min(most, claimer.room.count(head.kind, head.definition))
        if not (room and (count := allowed(head, room))):
            continue
        if not (found := _candidates(tx, claimer, _IN_LANE, lane=head.lane, count=count)):
            continue
        if found[0].kind != head.kind:
            # A remote step's first task shares the lane of its steps. What was checked of one is not true of both.
            claimer.alarm(limits.RETRY_LOCK)
        elif head.has_pauses and _starts_paused_run(tx, claimer, found[0]):
            pauses.park_new_runs(tx, head.definition, head.lane)
        elif made := _claim_in_order(tx, claimer, found, rival):
            return made
    return []


def _claim_in_order(tx: Transaction, claimer: Claimer, found: list[_Candidate], rival: _Queued | None) -> list[Claim]:
    """Claims the first, and those behind it that are like it and come before the first task of the next lane."""

    def follows(task: _Candidate) -> bool:
        return task.kind == found[0].kind and task.limit_group is None and (rival is None or task[:3] < rival.rank)

    wanted = tx.independent([found[0], *itertools.takewhile(follows, found[1:])])
    made = [_claim(tx, claimer, task) for task in wanted if claimer.room.admit(task.kind, task.definition)]
    return [claim for claim in made if claim]


def _starts_paused_run(tx: Transaction, claimer: Claimer, task: _Candidate) -> bool:
    starts = task.kind == TaskKind.ADVANCE and (task.run.calls == task.copied_calls or task.limit_group is not None)
    # The first task of a remote step is an advance too, but it only checks the arguments.
    is_workflow = claimer.policies[task.definition].kind == JobKind.WORKFLOW
    return starts and is_workflow and task.definition in pauses.among(tx, claimer.policies)


def claim_quarantined(tx: Transaction, claimer: Claimer, task: int) -> Claim | None:
    for candidate in _candidates(tx, claimer, _BY_ID, id=task):
        if _reserve_room(tx, claimer, candidate) and claimer.room.admit(candidate.kind, candidate.definition):
            return _claim(tx, claimer, candidate)
    return None


def _claim(tx: Transaction, claimer: Claimer, task: _Candidate) -> Claim | None:
    run, policy = task.run, claimer.policies[task.definition]
    claim = Claim(task.id, claimer.generation, next(claimer.tickets), task.kind, run.n, run.id, *task[4:9], run.trace)
    is_step, is_effect = task.kind == TaskKind.STEP, policy.kind == JobKind.EFFECT
    group = None
    if task.limit_group is not None and task.kind != TaskKind.RECONCILE:
        if (group := admission.reserve(tx, task.limit_group, policy)) is None:
            claimer.room.retract()
            claimer.alarm(limits.RETRY_LOCK)  # its lane may have other work
            return None
    elif policy.group_limits is not None:
        claim.needs_group = is_step or (task.kind == TaskKind.ADVANCE and run.limit_group is None)
    if is_step:
        claim.arguments = large_values.whole(tx, task.arguments)
        claim.whole_run = None if run.kind == JobKind.WORKFLOW else run
        # An effect that other code queued must not start until a replay shows that this code calls it too.
        is_vetted = not is_effect or run.kind != JobKind.WORKFLOW or task.vetted_by == claimer.generation
        if is_vetted and not claim.needs_group:
            claim.attempt += 1
            claim.started_at = tx.now
    tasks.claim(tx, claim)
    if group is not None:
        admission.take_slot(tx, group, claim)
    if task.kind == TaskKind.ADVANCE and not run.calls:
        beginning = Beginning(large_values.whole(tx, task.arguments), task.run_began_at, task.resumed_after)
        claim.history = Unseen(run, beginning, iter(()), iter(()), [])
    if is_step and policy.rate is not None:
        limits.count_start(tx, task.definition, policy.rate[0])
    if is_effect and claim.started_at is not None:
        operations.prepare(tx, claim, policy)
    return claim


def first_ready(tx: Transaction, claimer: Claimer) -> Rank | None:
    """Returns the rank of the first task that `claim_batch` would take."""
    return next((head.rank for head in _heads(tx, claimer) if _has_room(tx, claimer, head)), None)


def racing_lane(tx: Transaction, claimer: Claimer) -> str | None:
    """Returns a lane whose first task is the advance of a racing run."""
    sql = "SELECT 1 FROM tasks t JOIN runs r ON r.n = t.run WHERE t.id = :id AND r.racing = 1"
    advances = (head for head in _heads(tx, claimer) if head.kind == TaskKind.ADVANCE)
    return next((head.lane for head in advances if tx.exists(sql, id=head.id)), None)


def claim_racing(tx: Transaction, claimer: Claimer) -> Claim | None:
    lane = racing_lane(tx, claimer)
    for candidate in [] if lane is None else _candidates(tx, claimer, _IN_LANE, lane=lane, count=1):
        if not _starts_paused_run(tx, claimer, candidate):
            return _claim(tx, claimer, candidate)
    return None


def suspects(tx: Transaction, claimer: Claimer) -> list[Quarantined]:
    """Returns the first suspects that no limit keeps from starting now."""
    return [
        Quarantined(task.rank, task.interruptions, None, task.kind, task.definition)
        for task in _servable(tx, claimer, tx.rows(_Queued, _SUSPECTS))
        if _has_room(tx, claimer, task)
    ]


def mismatches(tx: Transaction, claimer: Claimer) -> list[Quarantined]:
    rows = tx.all(
        """SELECT -t.priority, t.root, t.id, t.lane, r.id || ' ' || r.epoch || ' ' || r.calls, t.definition
        FROM tasks t JOIN runs r ON r.n = t.run
        WHERE t.blocked = 'history_mismatch' AND t.state = 'parked' AND r.held IS NULL"""
    )
    return [
        Quarantined((first, root, id), 0, name, TaskKind.ADVANCE, definition)
        for first, root, id, lane, name, definition in rows
        if claimer.takes(lane)
    ]


def lock(tx: Transaction, claim: Claim) -> tuple[RunRow, Task] | None:
    """Locks the claim's run and task. Returns None if the claim is no longer valid."""
    try:
        run = runs.lock(tx, claim.run)
    except LookupError:
        return None
    task = tasks.at(tx, claim.run, claim.position)
    if task is None or task.generation != claim.generation or task.ticket != claim.ticket:
        return None
    return run, task


def is_valid(tx: Transaction, claim: Claim) -> bool:
    """Unlike `lock`, this works in a snapshot."""
    sql = "SELECT 1 FROM tasks WHERE run = :run AND position = :position AND generation = :g AND ticket = :ticket"
    return tx.exists(sql, run=claim.run, position=claim.position, g=claim.generation, ticket=claim.ticket)


def lock_runs(tx: Transaction, held: Sequence[Claim]) -> None:
    """A write for several claims calls this first. It locks their root runs in order, so that two cannot deadlock."""
    if tx.dialect == "postgresql" and len(numbers := {claim.run for claim in held}) > 1:
        roots = "SELECT COALESCE(root, n) FROM runs WHERE n = ANY(ARRAY(SELECT value FROM NUMBERS(:runs) AS l))"
        sql = f"SELECT 1 FROM runs WHERE n = ANY(ARRAY({roots})) ORDER BY n FOR UPDATE"
        tx.execute_deferred(sql, runs=json.dumps([*numbers]))


def wait_for_tables(tx: Transaction) -> None:
    """Takes the table locks that a claim and its outcome need. They conflict only with a lock on a whole table."""
    if tx.dialect == "postgresql":
        tx.execute("LOCK TABLE runs, tasks, steps, attempts, operations IN ROW EXCLUSIVE MODE")


def of_generation(tx: Transaction, generation: int) -> dict[int, bool]:
    """Returns the tickets of the generation's valid claims, and for each whether its call was cancelled."""
    rows = tx.all("SELECT ticket, cancelled FROM tasks WHERE state = 'claimed' AND generation = :g", g=generation)
    return {ticket: bool(cancelled) for ticket, cancelled in rows}


def is_idle(tx: Transaction, claimer: Claimer) -> bool:
    """Returns whether nothing in these lanes is ready, running, or waiting for a delay, sleep, retry or settle time."""
    if any(map(claimer.takes, tx.column("SELECT DISTINCT lane FROM tasks WHERE state = 'claimed'"))):
        return False
    if _heads(tx, claimer) or _servable(tx, claimer, tx.rows(_Queued, _SUSPECTS)):
        return False
    if admission.next_due_of(tx, claimer.policies) is not None:
        return False
    return not tx.exists(
        """SELECT 1 FROM tasks WHERE state = 'delayed'
        AND (cause NOT IN ('recheck', 'process', 'timeout') OR due <= :now)
        AND lane IN (SELECT value FROM TEXTS(:lanes) AS l) LIMIT 1""",
        lanes=claimer.lanes_json,
        now=tx.now,
    )
