"""The one writer of `tasks`, which is Huey's queue. Only ready tasks are in the index that a claim searches.

A run has one task for each open step, at that step's position. At position 0 it has an advance task while its
workflow has something new to see, or waits for a timer.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from orchestrator.ledger import events, lanes, run_events, runs
from orchestrator.ledger.history import Unseen
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.shapes import NewerShape
from orchestrator.ledger.states import BlockReason, JobKind, TaskCause, TaskKind, TaskState
from orchestrator.storage.database import Transaction, storable
from orchestrator.storage.rows import Row

# What follows when a task has been interrupted this many times in a row.
SUSPECT = 2  # it never runs beside another suspect
ISOLATED = 4  # it runs alone in its worker
CRASH_LOOP = 5  # its run is blocked

_MAX_PRIORITY = 2**31 - 1
_FEW = 20


class Task(NamedTuple):
    id: int
    run: int
    position: int
    kind: TaskKind
    definition: str
    state: TaskState
    cause: TaskCause | None
    blocked: BlockReason | None
    detail: str | None
    generation: int | None
    ticket: int | None
    started_at: float | None  # of the attempt that is under way
    attempt: int
    failures: int
    interruptions: int
    cancelled: bool
    limit_group: str | None


@dataclass(slots=True, eq=False)
class Claim:
    """A task as its holder sees it. The claim is valid while the row has this generation and this ticket."""

    task: int
    generation: int
    ticket: int
    kind: TaskKind
    run: int
    run_id: str
    position: int
    definition: str
    attempt: int = 0
    failures: int = 0
    interruptions: int = 0
    trace: str | None = None  # of its run
    started_at: float | None = None  # an effect has none until a replay has shown that the code still calls it
    arguments: str = ""
    key: str | None = None  # of the operation that was prepared with this claim
    history: Unseen | None = None  # of a run that has made no call yet, so that its first advance needs no read
    whole_run: RunRow | None = None  # of a step that is all of its run, so that its end needs no read
    limit_group: str | None = None  # of a step, which has a slot there for as long as this claim lasts
    needs_group: bool = False  # the claim starts nothing, and only serves to find the task's limit group


_EVENTS = {
    TaskState.READY: events.TASK_READY,
    TaskState.SUSPECT: events.TASK_SUSPECT,
    TaskState.DELAYED: events.TASK_DELAYED,
    TaskState.HELD: events.TASK_HELD,
    TaskState.PARKED: events.TASK_PARKED,
}
_READY = f"CASE WHEN tasks.interruptions >= {SUSPECT} THEN 'suspect' ELSE 'ready' END"
# Waiting for a limit or a pause replaces a task's cause. This one matters later, and the task's lane still shows it.
_CAUSE_BY_LANE = "CASE WHEN lane LIKE '%\t%' THEN 'newer_code' END"
_SELECT = f"SELECT {', '.join(Task._fields)} FROM tasks WHERE run = :run"
# `vetted_by` is the generation whose code was last seen to make the call. It may start an effect without a replay.
_INSERT = """INSERT INTO tasks (run, position, kind, definition, lane, priority, root, state, due, cause, ready_at,
    vetted_by)"""
_QUEUE_ADVANCE = f"""
    {_INSERT} VALUES (:run, 0, 'advance', :definition, :lane, :priority, :root, :state, :due, :cause, :now, NULL)
    ON CONFLICT (run, position) DO UPDATE
    SET state = CASE WHEN tasks.state = 'held' THEN 'held' ELSE {_READY} END, due = NULL, cause = NULL, ready_at = :now
    WHERE tasks.cause = 'sleep' OR tasks.cause = 'timeout'"""


def at(tx: Transaction, run: int, position: int) -> Task | None:
    return tx.row(Task, _SELECT + " AND position = :position FOR UPDATE", run=run, position=position)


def of_run(tx: Transaction, run: int) -> list[Task]:
    return tx.rows(Task, _SELECT + " ORDER BY position FOR UPDATE", run=run)


def next_due(tx: Transaction) -> float | None:
    due: float | None = tx.value("SELECT MIN(due) FROM tasks WHERE state = 'delayed'")
    return due


def _set(tx: Transaction, task: int, assignments: str, /, **params: Any) -> None:
    tx.execute_deferred(f"UPDATE tasks SET {assignments} WHERE id = :id", id=task, **params)


def _mark(tx: Transaction, *groups: str | None) -> None:
    """Every change to a task of a limit group calls this, so that `admission` looks at the group before the commit."""
    for group in groups:
        if group is not None:
            tx.marks.add((group, 0))


def _queued_state(run: RunRow, kind: TaskKind, due: float | None, interruptions: int = 0) -> TaskState:
    if run.held and kind != TaskKind.RECONCILE:
        return TaskState.HELD
    if due is not None:
        return TaskState.DELAYED
    return TaskState.SUSPECT if interruptions >= SUSPECT else TaskState.READY


def queue_steps(
    tx: Transaction,
    run: RunRow,
    steps: Iterable[tuple[int, str]],
    called_by: int | None = None,
    due: float | None = None,
) -> None:
    """Each step is given as (position, definition). `called_by` is the generation whose code made the calls."""
    pin, state = lanes.pin_of(tx, run), _queued_state(run, TaskKind.STEP, due)
    shared = (run.priority, run.root, state, due, None if due is None else TaskCause.DELAY, tx.now, called_by)
    if rows := [(run.n, position, name, pin + name, *shared) for position, name in steps]:
        tx.execute_many(_INSERT + " VALUES (?, ?, 'step', ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        tx.events += [(_EVENTS[state], run.n, None)] * len(rows)


def queue_first(tx: Transaction, new: Sequence[RunRow], due: float | None) -> None:
    """Queues the first task of each new run: an advance of a workflow, or else the run's only step."""
    rows, cause = [], None if due is None else TaskCause.DELAY
    for run in new:
        position, kind = (0, TaskKind.ADVANCE) if run.kind == JobKind.WORKFLOW else (1, TaskKind.STEP)
        lane, state = lanes.of(tx, run, run.definition, kind), _queued_state(run, kind, due)
        rows.append((run.n, position, kind, run.definition, lane, run.priority, run.root, state, due, cause, tx.now))
        tx.emit(_EVENTS[state], run.n)
    tx.insert_many(_INSERT + " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL)", rows)


def queue_advance(tx: Transaction, run: RunRow, due: float | None = None, cause: TaskCause | None = None) -> None:
    """Makes sure that the run will be advanced. If that task is claimed, its holder sees the new version."""
    state = _queued_state(run, TaskKind.ADVANCE, due)
    if tx.execute(
        _QUEUE_ADVANCE,
        run=run.n,
        definition=run.definition,
        lane=lanes.pin_of(tx, run) + run.definition,
        # A racing run's advance may cancel steps, so it goes before them.
        priority=min(run.priority + run.racing, _MAX_PRIORITY),
        root=run.root,
        state=state,
        due=due,
        cause=cause,
        now=tx.now,
    ):
        tx.emit(_EVENTS[state], run.n)


def advance_by(tx: Transaction, run: RunRow, due: float) -> None:
    """Makes sure that the run is advanced no later than `due`, when one of its timers fires."""
    if (earlier := tx.one("SELECT id, due FROM tasks WHERE run = :run AND position = 0", run=run.n)) is None:
        queue_advance(tx, run, due, TaskCause.TIMEOUT)
    elif earlier[1] is not None and due < earlier[1]:
        _set(tx, earlier[0], "due = :due", due=due)
        tx.emit(events.TASKS_MOVED, run.n)


def claim(tx: Transaction, claim: Claim) -> None:
    """The caller has locked the row. Only the answer can tell whether a process has ended, so that cause stays."""
    tx.execute_deferred(
        """UPDATE tasks SET state = 'claimed', generation = :generation, ticket = :ticket, started_at = :started_at,
            attempt = :attempt, due = NULL, cause = CASE cause WHEN 'process' THEN cause END
        WHERE id = :id""",
        id=claim.task,
        generation=claim.generation,
        ticket=claim.ticket,
        started_at=claim.started_at,
        attempt=claim.attempt,
    )
    tx.emit(events.TASK_CLAIMED, claim.run)


def unclaim(tx: Transaction, run: RunRow, task: Task) -> None:
    """The next claim gets the attempt number that this one had."""
    requeue(tx, run, task, blocked=task.blocked, detail=task.detail)
    if task.started_at is not None:
        _set(tx, task.id, "attempt = attempt - 1")


def require_claim(tx: Transaction, claim: Claim) -> None:
    """Raises `VersionConflict` if the claim is no longer valid, or if its task has a block to clear."""
    tx.execute_guarded(
        """UPDATE tasks SET interruptions = 0
        WHERE id = :id AND generation = :generation AND ticket = :ticket AND blocked IS NULL""",
        id=claim.task,
        generation=claim.generation,
        ticket=claim.ticket,
    )


def start_attempt(tx: Transaction, claim: Claim) -> None:
    """Starts the attempt of an effect that was claimed without one."""
    _set(tx, claim.task, "attempt = :n, started_at = :now, vetted_by = generation", n=claim.attempt, now=tx.now)


def hand_over(tx: Transaction, ended: Claim, following: Claim, lane: str, queue: str | None) -> None:
    """Turns a claimed row into a claim on the run's next step. That writes fewer pages than a new row would.

    Raises `VersionConflict` if that step is paused, which saves a question at every step that is not.
    """
    if ended.limit_group is not None:
        leave_limit_group(tx, ended.task)
        _mark(tx, ended.limit_group)
    tx.execute_guarded(
        """UPDATE tasks SET position = :position, kind = 'step', definition = :definition, lane = :lane,
            ticket = :ticket, started_at = :now, attempt = 1, failures = 0, interruptions = 0, vetted_by = generation
        WHERE id = :id AND NOT EXISTS (SELECT 1 FROM pauses WHERE queue = '' AND definition = :definition)
            AND NOT EXISTS (SELECT 1 FROM pauses WHERE queue = :queue AND definition = '')""",
        queue=queue,
        id=following.task,
        position=following.position,
        definition=following.definition,
        lane=lane,
        ticket=following.ticket,
        now=tx.now,
    )


def requeue(
    tx: Transaction,
    run: RunRow,
    task: Task,
    *,
    due: float | None = None,
    cause: TaskCause | None = None,
    blocked: BlockReason | None = None,
    detail: str | None = None,
    parked: bool = False,
) -> None:
    """Ends any claim on the task and queues it again, with the kind and the counts that `task` has."""
    state = TaskState.PARKED if parked else _queued_state(run, task.kind, due, task.interruptions)
    _set(
        tx,
        task.id,
        """kind = :kind, lane = :lane, state = :state, due = :due, cause = :cause, blocked = :blocked,
            detail = :detail, failures = :failures, interruptions = :interruptions, cancelled = :cancelled,
            pause = :pause, generation = NULL, ticket = NULL, started_at = NULL, ready_at = :now""",
        now=tx.now,
        kind=task.kind,
        lane=lanes.of(tx, run, task.definition, task.kind),
        state=state,
        due=due,
        pause=None if due is None else due - tx.now,
        cause=cause,
        blocked=blocked,
        detail=detail,
        failures=task.failures,
        interruptions=task.interruptions,
        cancelled=int(task.cancelled),
    )
    _mark(tx, task.limit_group)
    tx.emit(_EVENTS[state], run.n)
    if blocked or task.blocked:
        run_events.note_block(tx, run)
    if blocked:
        tx.emit(events.RUN_BLOCKED, run.n, blocked)
        if (blocked != task.blocked or task.cause == TaskCause.PROCESS) and cause != TaskCause.PROCESS:
            tx.emit(events.BLOCK_BEGAN, run.n, (run, task.position, blocked, detail))
        if run.root != run.n:
            tx.emit(events.CHILD_BLOCKED, run.root)


def block(tx: Transaction, run: RunRow, task: Task, reason: BlockReason, detail: str) -> None:
    requeue(tx, run, task, blocked=reason, detail=detail, parked=True)


def block_crash_loop(tx: Transaction, run: RunRow, task: Task) -> None:
    why = f"{runs.short_name(task.definition)} was interrupted {task.interruptions} times without getting further"
    block(tx, run, task, BlockReason.CRASH_LOOP, why)


def clear_block(tx: Transaction, run: RunRow, task: int) -> None:
    _set(tx, task, "blocked = NULL, detail = NULL")
    run_events.note_block(tx, run)


def park_unmatched(tx: Transaction, run: RunRow, task: Task) -> None:
    """Keeps a step from starting until a replay shows that the code still calls it."""
    requeue(tx, run, task, cause=TaskCause.UNMATCHED, parked=True)


def unpark_matched(tx: Transaction, run: RunRow, position: int, generation: int) -> None:
    task = at(tx, run.n, position)
    if task is not None and task.cause == TaskCause.UNMATCHED:
        requeue(tx, run, task)
        _set(tx, task.id, "vetted_by = :generation", generation=generation)


def park_for_prerequisites(tx: Transaction, run: int) -> None:
    """The run has not started, so it has one task. If that is delayed, it keeps its due time."""
    tx.execute("UPDATE tasks SET state = 'parked', cause = 'prerequisite' WHERE run = :run", run=run)
    tx.emit(events.TASK_PARKED, run)


def unpark_after_prerequisites(tx: Transaction, run: RunRow) -> None:
    for id, due in tx.all("SELECT id, due FROM tasks WHERE run = :run AND cause = 'prerequisite'", run=run.n):
        state = _queued_state(run, TaskKind.STEP, due)
        cause = None if due is None else TaskCause.DELAY
        _set(tx, id, "state = :state, cause = :cause, ready_at = :now", state=state, cause=cause, now=tx.now)
        tx.emit(_EVENTS[state], run.n)
    _mark(tx, *tx.column("SELECT limit_group FROM tasks WHERE run = :run", run=run.n))


def set_limit_groups(tx: Transaction, run: int, groups: Mapping[int, str]) -> None:
    """`groups` has the group of each of these tasks, by its position."""
    rows = [(group, run, position) for position, group in groups.items()]
    tx.execute_many("UPDATE tasks SET limit_group = ? WHERE run = ? AND position = ?", rows)
    _mark(tx, *groups.values())


def leave_limit_group(tx: Transaction, task: int) -> None:
    _set(tx, task, "limit_group = NULL")


def _change_unlocked(tx: Transaction, ids: list[int], assignments: str, condition: str) -> list[Row]:
    """Leaves out the tasks that another transaction has locked. Returns the run and the new state of the others."""
    sql = f"""UPDATE tasks SET {assignments}, ready_at = :now WHERE id {{}}
        (SELECT id FROM tasks WHERE id {{}} AND {condition} FOR UPDATE SKIP LOCKED) RETURNING run, state"""
    if len(ids) <= _FEW:  # a list needs a join, and PostgreSQL may plan that as a scan of all tasks
        return [row for id in ids for row in tx.all(sql.format("=", "= :id"), id=id, now=tx.now)]
    return tx.all(sql.format("IN", "IN (SELECT value FROM NUMBERS(:ids) AS l)"), ids=json.dumps(ids), now=tx.now)


def park_over_limit(tx: Transaction, ids: list[int]) -> None:
    for run, _ in _change_unlocked(tx, ids, "state = 'parked', cause = 'limit'", "state IN ('ready', 'suspect')"):
        tx.emit(events.TASK_OVER_LIMIT, run)


def admit(tx: Transaction, ids: list[int]) -> int:
    """Makes tasks ready that were over their limit, and returns their number."""
    changed = _change_unlocked(tx, ids, f"state = {_READY}, cause = {_CAUSE_BY_LANE}", "cause = 'limit'")
    tx.events += [(_EVENTS[state], run, None) for run, state in changed]
    return len(changed)


def park_for_ancestor(tx: Transaction, run: RunRow, ancestor: str) -> None:
    sql = "UPDATE tasks SET state = 'parked', cause = 'ancestor', detail = :id WHERE run = :run AND position = 0"
    tx.execute(sql, run=run.n, id=ancestor)
    tx.emit(events.TASK_PARKED, run.n)


def unpark_descendants(tx: Transaction, ancestor: RunRow) -> None:
    waiting = """SELECT run FROM tasks WHERE state = 'parked' AND root <> run AND cause = 'ancestor' AND root = :root
        AND detail = :id"""
    for n in tx.column(waiting, root=ancestor.root, id=ancestor.id):
        if task := at(tx, n, 0):
            requeue(tx, runs.get(tx, n), task)


def park_paused(tx: Transaction, lane: str) -> None:
    """Parks a batch of the runs that would start. Their groups are not marked, so the runs behind them stay parked."""
    tx.execute(
        """UPDATE tasks SET state = 'parked', cause = 'paused' WHERE id IN (
            SELECT id FROM tasks WHERE state = 'ready' AND lane = :lane
            AND (limit_group IS NOT NULL OR (SELECT calls - copied_calls FROM runs WHERE n = run) = 0)
            ORDER BY priority DESC, root, id LIMIT 2000 FOR UPDATE SKIP LOCKED)""",
        lane=lane,
    )
    tx.emit(events.TASKS_MOVED, 0)


def unpark_paused(tx: Transaction, definition: str) -> None:
    sql = f"""UPDATE tasks SET state = {_READY}, cause = {_CAUSE_BY_LANE}, ready_at = :now
        WHERE cause = 'paused' AND definition = :definition RETURNING limit_group"""
    _mark(tx, *tx.column(sql, definition=definition, now=tx.now))
    tx.emit(events.TASKS_MOVED, 0)


def requeue_reopened(tx: Transaction, run: RunRow, steps: Sequence[tuple[int, str]]) -> None:
    """Queues steps that had ended. Their attempts are numbered on from the earlier ones."""
    queue_steps(tx, run, steps)
    reopened = "run = :run AND position IN (SELECT value FROM NUMBERS(:positions) AS p)"
    positions = json.dumps([position for position, _ in steps])
    tx.execute(
        f"""UPDATE tasks SET attempt = (
            SELECT COALESCE(MAX(number), 0) FROM attempts a WHERE a.run = tasks.run AND a.position = tasks.position
        ) WHERE {reopened}""",
        run=run.n,
        positions=positions,
    )
    if run.kind == JobKind.WORKFLOW:  # its code has probably been edited, and may no longer call them
        sql = f"UPDATE tasks SET state = 'parked', cause = 'unmatched' WHERE {reopened}"
        tx.execute(sql, run=run.n, positions=positions)


def leave_to_newer_code(tx: Transaction, run: RunRow, task: Task, newer: NewerShape) -> None:
    requeue(tx, run, task, cause=TaskCause.NEWER_CODE, blocked=task.blocked, detail=storable(newer.why[:500]))
    _set(tx, task.id, "lane = lane || :shape", shape=lanes.shape_suffix(newer.than))
    runs.require_newer_shape(tx, run.n, newer.than)
    tx.emit(events.TASK_NEEDS_NEWER_CODE, run.n, newer.why)


def offer_to_any_code(tx: Transaction, run: RunRow) -> None:
    tx.execute("UPDATE tasks SET cause = NULL WHERE run = :run AND cause = 'newer_code'", run=run.n)
    repin(tx, run)


def repin(tx: Transaction, run: RunRow) -> None:
    """Moves the run's tasks to the lanes that its owner and its host call for."""
    groups = tx.column(
        f"""UPDATE tasks
        SET lane = :pin || CASE WHEN kind = 'reconcile' THEN '{lanes.RECONCILE}' ELSE '' END || definition
        WHERE run = :run RETURNING limit_group""",
        pin=lanes.pin_of(tx, run),
        run=run.n,
    )
    _mark(tx, *groups)
    tx.emit(events.TASKS_MOVED, run.n)


def hold(tx: Transaction, run: int) -> None:
    groups = tx.column(
        f"""UPDATE tasks SET state = 'held', cause = CASE WHEN state = 'parked' THEN {_CAUSE_BY_LANE} ELSE cause END
        WHERE run = :run AND kind <> 'reconcile'
        AND (state IN ('ready', 'suspect', 'delayed') OR cause IN ('limit', 'paused')) RETURNING limit_group""",
        run=run,
    )
    _mark(tx, *groups)
    tx.emit(events.TASK_HELD, run)


def release(tx: Transaction, run: int) -> None:
    groups = tx.column(
        f"""UPDATE tasks SET state = CASE WHEN due IS NULL THEN {_READY} ELSE 'delayed' END, ready_at = :now
        WHERE run = :run AND state = 'held' RETURNING limit_group""",
        now=tx.now,
        run=run,
    )
    _mark(tx, *groups)
    tx.emit(events.TASKS_MOVED, run)


def request_cancel(tx: Transaction, task: Task) -> None:
    _set(tx, task.id, "cancelled = 1")
    tx.emit(events.TASK_CANCELLED, task.run)


def note_interrupted(tx: Transaction, run: int) -> None:
    """Lets the run's status say that it was interrupted, although none of its tasks was running."""
    sql = "UPDATE tasks SET cause = 'interrupted' WHERE run = :run AND cause IS NULL AND state <> 'claimed'"
    tx.execute(sql, run=run)


def note_progress(tx: Transaction, task: int) -> None:
    """The step has saved new state, so its earlier interruptions were not a crash loop."""
    tx.execute("UPDATE tasks SET interruptions = 0 WHERE id = :id AND interruptions > 0", id=task)


def _make_ready(tx: Transaction, selection: str, /, **params: Any) -> None:
    sql = f"UPDATE tasks SET state = {_READY}, due = NULL, ready_at = :now WHERE {selection} RETURNING limit_group"
    if groups := tx.column(sql, now=tx.now, **params):
        _mark(tx, *groups)
        tx.emit(events.TASKS_MOVED, 0)


def promote_due(tx: Transaction) -> None:
    """Makes a batch of the tasks that are due ready."""
    due = "SELECT id FROM tasks WHERE state = 'delayed' AND due <= :now ORDER BY due LIMIT 5000"
    _make_ready(tx, f"id IN ({due} FOR UPDATE SKIP LOCKED)")


def promote_reconciliation(tx: Transaction, run: int, position: int) -> None:
    selection = "run = :run AND position = :position AND kind = 'reconcile' AND state = 'delayed'"
    _make_ready(tx, selection, run=run, position=position)


def promote_uncertain(tx: Transaction, lanes_json: str) -> None:
    """A worker calls this as it boots: the destination may be back, and new code may have a reconciler."""
    uncertain = """SELECT id FROM tasks WHERE blocked = 'uncertain_operation' AND state IN ('delayed', 'parked')
        AND lane IN (SELECT value FROM TEXTS(:lanes) AS l)"""
    _make_ready(tx, f"id IN ({uncertain} FOR UPDATE SKIP LOCKED)", lanes=lanes_json)


def shorten_overlong_pauses(tx: Transaction) -> None:
    """After the wall clock has gone back, a retry or a reconciliation waits no longer than it was meant to."""
    overlong = "SELECT id FROM tasks WHERE state = 'delayed' AND due > :now + pause + 1 FOR UPDATE SKIP LOCKED"
    if tx.execute(f"UPDATE tasks SET due = :now + pause WHERE id IN ({overlong})", now=tx.now):
        tx.emit(events.TASKS_MOVED, 0)


def remove(tx: Transaction, task: int, limit_group: str | None) -> None:
    tx.execute_deferred("DELETE FROM tasks WHERE id = :id", id=task)
    _mark(tx, limit_group)


def remove_with_advance(tx: Transaction, claim: Claim) -> None:
    tx.execute_deferred(
        "DELETE FROM tasks WHERE run = :run AND (position = 0 OR id = :id)", run=claim.run, id=claim.task
    )
    _mark(tx, claim.limit_group)
