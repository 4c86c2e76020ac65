"""The rows of `tasks`, which are Huey's queue.

A task is `ready` to be claimed; `suspect`, which is ready but has been interrupted too often to run beside just
anything; `delayed` until it is due; `claimed`; `held` with its run; or `parked` until evidence, a person or a
replay frees it. Only ready tasks are in the index that claims search.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from orchestrator.ledger import shapes
from orchestrator.ledger.runs import RunRow, short_name
from orchestrator.ledger.shapes import NewerShape
from orchestrator.storage.database import Transaction, storable

SUSPECT = 2  # interruptions after which a task never runs beside another such task
LONELY = 4  # ... after which it runs alone in its worker
CRASH_LOOP = 5  # ... at which its run is blocked

READY = f"CASE WHEN tasks.interruptions >= {SUSPECT} THEN 'suspect' ELSE 'ready' END"


class Task(NamedTuple):
    id: int
    run: int
    position: int
    kind: str
    definition: str
    state: str
    cause: str | None
    blocked: str | None
    generation: int | None
    ticket: int | None
    started_at: float | None
    attempt: int
    failures: int
    interruptions: int
    cancelled: int


_SELECT = f"SELECT {', '.join(Task._fields)} FROM tasks WHERE run = :run"
_INSERT = "INSERT INTO tasks (run, position, kind, definition, lane, priority, root, state, due, cause, vetted_by)"


def pin(owner: int | None = None, host: str | None = None) -> str:
    """The first part of a lane: one generation, one host, or anyone."""
    return f"g{owner}|" if owner is not None else f"h{host}|" if host is not None else "|"


def _pin_of(tx: Transaction, run: RunRow) -> str:
    return pin(run.owner, run.host if run.local and tx.dialect == "postgresql" else None)


def lane(tx: Transaction, run: RunRow, definition: str, kind: str) -> str:
    """Reconciliations have lanes of their own, so that an effect's limits do not hold them up."""
    return _pin_of(tx, run) + ("?" if kind == "reconcile" else "") + definition


def outdated_suffix(shape: int) -> str:
    """A lane may end with the shape of a worker that could not read the task. Only later shapes then take it."""
    return f"\t{shape}"


def outdated_shape(lane: str) -> tuple[str, int | None]:
    plain, _, shape = lane.partition("\t")
    return plain, int(shape) if shape else None


def leave_to_newer_code(tx: Transaction, run: RunRow, task: Task, newer: NewerShape) -> None:
    put_back(tx, run, task, cause="newer_code", blocked=task.blocked, detail=storable(newer.why[:500]))
    tx.execute_deferred(
        "UPDATE tasks SET lane = lane || :shape WHERE id = :id", id=task.id, shape=outdated_suffix(newer.than)
    )
    shapes.note_left(tx, run.n, newer)
    tx.news = True  # this commit may claim another task, and then its count of ready ones wakes nobody


def offer_to_any_code(tx: Transaction, run: RunRow) -> None:
    tx.execute("UPDATE tasks SET cause = NULL WHERE run = :run AND cause = 'newer_code'", run=run.n)
    repin(tx, run)


def repin(tx: Transaction, run: RunRow) -> None:
    tx.news = True
    tx.execute(
        """UPDATE tasks SET lane = :pin || CASE WHEN kind = 'reconcile' THEN '?' ELSE '' END || definition
        WHERE run = :run""",
        pin=_pin_of(tx, run),
        run=run.n,
    )


def at(tx: Transaction, run: int, position: int) -> Task | None:
    row = tx.one(_SELECT + " AND position = :position FOR UPDATE", run=run, position=position)
    return None if row is None else Task._make(row)


def of_run(tx: Transaction, run: int) -> list[Task]:
    return [Task._make(row) for row in tx.all(_SELECT + " ORDER BY position FOR UPDATE", run=run)]


def _state(tx: Transaction, run: RunRow, kind: str, due: float | None, interruptions: int = 0) -> str:
    if run.held and kind != "reconcile":
        return "held"
    if due is not None or interruptions >= SUSPECT:
        tx.news = True
        return "suspect" if due is None else "delayed"
    tx.ready += 1
    return "ready"


def add_steps(
    tx: Transaction,
    run: RunRow,
    steps: Iterable[tuple[int, str]],
    vetted_by: int | None = None,
    due: float | None = None,
) -> None:
    """Queues the steps, each given as (position, definition)."""
    start, cause = _pin_of(tx, run), None if due is None else "delay"
    rows = [
        (run.n, at, "step", name, start + name, run.priority, run.root, state, due, cause, vetted_by)
        for at, name in steps
        for state in [_state(tx, run, "step", due)]
    ]
    if rows:
        tx.execute_many(_INSERT + " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)


def mark_advance(tx: Transaction, run: RunRow, due: float | None = None, cause: str | None = None) -> None:
    """Makes sure that the run will be advanced. A mark that is claimed stays so: its holder sees the new version."""
    ready = tx.ready
    changed = tx.execute(
        _INSERT
        + f"""
        VALUES (:run, 0, 'advance', :definition, :lane, :priority, :root, :state, :due, :cause, NULL)
        ON CONFLICT (run, position) DO UPDATE
        SET state = CASE WHEN tasks.state = 'held' THEN 'held' ELSE {READY} END, due = NULL, cause = NULL
        WHERE tasks.cause = 'sleep' OR tasks.cause = 'timeout'""",
        run=run.n,
        definition=run.definition,
        lane=lane(tx, run, run.definition, "advance"),
        priority=run.priority,
        root=run.root,
        state=_state(tx, run, "advance", due),
        due=due,
        cause=cause,
    )
    if not changed:
        tx.ready = ready


def put_back(
    tx: Transaction,
    run: RunRow,
    task: Task,
    *,
    due: float | None = None,
    cause: str | None = None,
    blocked: str | None = None,
    detail: str | None = None,
    parked: bool = False,
) -> None:
    """Ends any claim on the task and queues it again, with the kind and the counts that `task` has now."""
    if blocked:
        tx.changed += (run.n, run.root)
    tx.execute_deferred(
        """UPDATE tasks SET kind = :kind, lane = :lane, state = :state, due = :due, cause = :cause, blocked = :blocked,
            detail = :detail, failures = :failures, interruptions = :interruptions, cancelled = :cancelled,
            pause = :pause, generation = NULL, ticket = NULL, started_at = NULL
        WHERE id = :id""",
        id=task.id,
        kind=task.kind,
        lane=lane(tx, run, task.definition, task.kind),
        state="parked" if parked else _state(tx, run, task.kind, due, task.interruptions),
        due=due,
        pause=None if due is None else due - tx.now,
        cause=cause,
        blocked=blocked,
        detail=detail,
        failures=task.failures,
        interruptions=task.interruptions,
        cancelled=task.cancelled,
    )


def block(tx: Transaction, run: RunRow, task: Task, reason: str, detail: str) -> None:
    put_back(tx, run, task, blocked=reason, detail=detail, parked=True)


def block_crash_loop(tx: Transaction, run: RunRow, task: Task) -> None:
    name = short_name(task.definition)
    block(tx, run, task, "crash_loop", f"{name} was interrupted {task.interruptions} times without getting further")


def remove(tx: Transaction, task: int) -> None:
    tx.execute_deferred("DELETE FROM tasks WHERE id = :id", id=task)


def next_due(tx: Transaction) -> float | None:
    due: float | None = tx.value("SELECT MIN(due) FROM tasks WHERE state = 'delayed'")
    return due


def shorten_overlong_pauses(tx: Transaction) -> None:
    """After the wall clock has gone back, a retry or a reconciliation waits no longer than it was meant to."""
    tx.news |= bool(
        tx.execute(
            """UPDATE tasks SET due = :now + pause WHERE id IN (
                SELECT id FROM tasks WHERE state = 'delayed' AND due > :now + pause + 1 FOR UPDATE SKIP LOCKED)""",
            now=tx.now,
        )
    )


def promote_due(tx: Transaction) -> None:
    """Makes a batch of the tasks that are due ready."""
    promoted = tx.execute(
        f"""UPDATE tasks SET state = {READY}, due = NULL WHERE id IN (
            SELECT id FROM tasks WHERE state = 'delayed' AND due <= :now ORDER BY due LIMIT 5000 FOR UPDATE SKIP LOCKED
        )""",
        now=tx.now,
    )
    tx.ready += promoted
    tx.news |= promoted > 0


def close_attempt(tx: Transaction, task: Task, outcome: str, error: str | None = None) -> None:
    """Writes the row of the attempt that is under way, if one is."""
    if task.started_at is not None:
        tx.execute_deferred(
            """INSERT INTO attempts (run, position, number, generation, started_at, ended_at, outcome, error)
            VALUES (:run, :position, :number, :generation, :started, :now, :outcome, :error)""",
            run=task.run,
            position=task.position,
            number=task.attempt,
            generation=task.generation,
            started=task.started_at,
            now=tx.now,
            outcome=outcome,
            error=error,
        )
