"""Reads the details of a run: its steps with their attempts, its operations with their evidence, and its log."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from orchestrator.ledger import generations, large_values, reports, runs
from orchestrator.ledger.generations import GenerationRow
from orchestrator.ledger.states import (
    AttemptOutcome,
    OperationState,
    ReportedState,
    StepState,
    TaskCause,
    TaskKind,
    TaskState,
)
from orchestrator.ledger.tasks import Task
from orchestrator.queries.records import (
    AttemptInfo,
    EvidenceInfo,
    OperationInfo,
    RunInfo,
    SignalInfo,
    StepInfo,
    WorkerInfo,
    moment,
)
from orchestrator.queries.run_status import NO_BOUND, StatusReader, error_info
from orchestrator.storage.database import Ledger, Transaction

LAST_POSITION = 2**31 - 1
_IN_RANGE = "run = :run AND position BETWEEN :first AND :last"


class _Step(NamedTuple):
    position: int
    kind: str
    definition: str
    label: str | None
    state: StepState
    arguments: str
    outcome: str | None
    created_at: float
    ended_at: float | None
    child_id: str | None
    child: int | None
    kept_from: str | None


def run_info(statuses: StatusReader, n: int, first: int = 1, last: int = LAST_POSITION) -> RunInfo:
    """Includes only the steps from position `first` to `last`, with their operations and those of their children."""
    tx, span = statuses.tx, {"run": n, "first": first, "last": last}
    status = statuses.of(n)
    signals = tx.all("SELECT name, state, value, key, sent_at, detail FROM signals WHERE run = :n ORDER BY number", n=n)
    children = tx.column("SELECT n FROM runs WHERE parent = :run AND parent_position BETWEEN :first AND :last", **span)
    found = _operations(statuses, "o.run = :run AND o.position BETWEEN :first AND :last", span)
    if descendants := [run.n for child in children for run in runs.subtree(tx, child)]:
        below = "o.run IN (SELECT value FROM NUMBERS(:runs) AS d)"
        found += _operations(statuses, below, {"runs": json.dumps(descendants)})
    return RunInfo(
        **vars(status),
        arguments=statuses.value(tx.value("SELECT arguments FROM runs WHERE n = :n", n=n)),
        steps=_steps(statuses, span),
        operations=found,
        signals=[
            SignalInfo(name, state, statuses.value(value), key, moment(at), detail)
            for name, state, value, key, at, detail in signals
        ],
    )


def _steps(statuses: StatusReader, span: dict[str, int]) -> list[StepInfo]:
    tx = statuses.tx
    attempts: dict[int, list[AttemptInfo]] = {}
    for position, number, generation, outcome, started, ended, error in tx.all(
        f"""SELECT position, number, generation, outcome, started_at, ended_at, error FROM attempts
        WHERE {_IN_RANGE} ORDER BY position, number""",
        **span,
    ):
        attempt = AttemptInfo(number, generation, outcome, moment(started), moment(ended), error_info(error))
        attempts.setdefault(position, []).append(attempt)
    task_states = {}
    for task in tx.rows(Task, f"SELECT {', '.join(Task._fields)} FROM tasks WHERE {_IN_RANGE}", **span):
        orphaned = task.state == TaskState.CLAIMED and task.generation not in statuses.living
        if task.started_at is not None and task.generation is not None:
            outcome = AttemptOutcome.INTERRUPTED.value if orphaned else None
            attempt = AttemptInfo(task.attempt, task.generation, outcome, moment(task.started_at), None, None)
            attempts.setdefault(task.position, []).append(attempt)
        task_states[task.position] = _task_state(task, orphaned)

    def reported_state(step: _Step) -> str:
        if step.state != StepState.OPEN:
            return (StepState.CANCELLED if step.state == StepState.DROPPED else step.state).value
        if step.child is not None:
            return statuses.of(step.child).state
        return task_states.get(step.position, ReportedState.QUEUED).value

    sql = """SELECT s.position, s.kind, s.definition, s.label, s.state, s.arguments, s.outcome, s.created_at,
            s.ended_at, c.id, c.n, s.kept_from
        FROM steps s LEFT JOIN runs c ON s.kind = 'child' AND c.parent = s.run AND c.parent_position = s.position
        WHERE s.run = :run AND s.position BETWEEN :first AND :last AND s.kind IN ('step', 'effect', 'child')
        ORDER BY s.position"""
    return [
        StepInfo(
            name=runs.short_name(step.definition),
            label=step.label,
            state=reported_state(step),
            attempts=attempts.get(step.position, []),
            position=step.position,
            kind=step.kind,
            arguments=statuses.value(step.arguments),
            result=statuses.value(step.outcome) if step.state == StepState.SUCCEEDED else None,
            error=error_info(large_values.whole(tx, step.outcome or "")) if step.state == StepState.FAILED else None,
            child=step.child_id,
            created_at=moment(step.created_at),
            ended_at=None if step.ended_at is None else moment(step.ended_at),
            kept_from=step.kept_from,
        )
        for step in tx.rows(_Step, sql, **span)
    ]


def _task_state(task: Task, orphaned: bool) -> ReportedState:
    if task.blocked:
        return ReportedState.BLOCKED
    if orphaned or task.cause == TaskCause.INTERRUPTED:
        return ReportedState.INTERRUPTED
    is_in_line = task.cause in (TaskCause.PREREQUISITE, TaskCause.LIMIT)
    if task.kind == TaskKind.RECONCILE or task.state == TaskState.DELAYED or is_in_line:
        return ReportedState.WAITING
    return ReportedState.RUNNING if task.state == TaskState.CLAIMED else ReportedState.QUEUED


def operations(statuses: StatusReader, state: str | None, limit: int | None) -> list[OperationInfo]:
    """Returns operations, newest first."""
    condition = "1 = 1" if state is None else "o.state = :state"
    if state in (OperationState.PREPARED, OperationState.UNCERTAIN):
        condition += " AND (o.state = 'prepared' OR o.state = 'uncertain')"  # so that the partial index is used
    return _operations(statuses, condition, {"state": state and str(state)}, "DESC", limit)


def operations_by_id(statuses: StatusReader, ids: list[str]) -> list[OperationInfo]:
    """Returns these operations, oldest first."""
    return _operations(statuses, "o.id IN (SELECT value FROM TEXTS(:ids) AS i)", {"ids": json.dumps(ids)})


def _operations(
    statuses: StatusReader, condition: str, params: dict[str, Any], direction: str = "ASC", limit: int | None = None
) -> list[OperationInfo]:
    found = {}
    for id, run, definition, label, key, state, position, idempotent, arguments, result, at, attempt in statuses.tx.all(
        f"""SELECT o.id, r.id, s.definition, s.label, o.key, o.state, o.position, o.idempotent, s.arguments,
            CASE WHEN s.state = 'succeeded' THEN s.outcome END, o.created_at, o.attempt
        FROM operations o JOIN runs r ON r.n = o.run JOIN steps s ON s.run = o.run AND s.position = o.position
        WHERE {condition} ORDER BY o.run {direction}, o.position {direction} LIMIT :limit""",
        limit=NO_BOUND if limit is None else limit,
        **params,
    ):
        found[id] = OperationInfo(
            id=id,
            run=run,
            name=runs.short_name(definition),
            label=label,
            key=key,
            state=state,
            evidence=[],
            position=position,
            idempotent=bool(idempotent),
            arguments=statuses.value(arguments),
            result=statuses.value(result),
            created_at=moment(at),
            attempt=attempt,
        )
    sql = """SELECT operation, at, source, verdict, detail, attempt, contradicts, user_name FROM evidence
        WHERE operation IN (SELECT value FROM TEXTS(:ids) AS i) ORDER BY id"""
    evidence = statuses.tx.all(sql, ids=json.dumps(list(found))) if found else []
    for id, at, source, verdict, detail, attempt, contradicts, user in evidence:
        found[id].evidence.append(EvidenceInfo(moment(at), source, verdict, detail, attempt, bool(contradicts), user))
    return list(found.values())


def workers(statuses: StatusReader, limit: int | None, rows: list[GenerationRow] | None = None) -> list[WorkerInfo]:
    """Returns the last `limit` generations and all that may still act, oldest first. `rows` replaces the table."""
    tx = statuses.tx
    if rows is None:
        latest = tx.rows(GenerationRow, generations.SELECT + " ORDER BY id DESC LIMIT :limit", limit=limit or NO_BOUND)
        rows = sorted({*latest, *generations.unended(tx)})
    return [
        WorkerInfo(
            generation=row.id,
            host=row.host,
            pid=row.pid,
            state=generations.seen_as(statuses.ledger, row, tx).value,
            foreground=row.foreground,
            started_at=moment(row.started_at),
            heartbeat_at=moment(row.heartbeat_at),
        )
        for index, row in enumerate(rows)
        if limit is None or index >= len(rows) - limit or row.ended_at is None
    ]


def stored_result(tx: Transaction, n: int) -> str | None:
    """Returns None unless the run has succeeded."""
    text = tx.value("SELECT result FROM runs WHERE n = :n", n=n)
    return None if text is None else large_values.whole(tx, text)


def calls_done(ledger: Ledger, id: str) -> tuple[int, int]:
    """Returns how many of the run's calls have left the queue, and how many calls it has made so far."""
    with ledger.read() as tx:
        run = runs.find(tx, id)
        return run.calls - tx.value("SELECT COUNT(*) FROM tasks WHERE run = :n AND position > 0", n=run.n), run.calls


def reporting_step(tx: Transaction, n: int) -> str | None:
    """Returns the name of the step that reported the run's progress."""
    sql = "SELECT s.definition FROM runs r JOIN steps s ON s.run = r.n AND s.position = r.progress_of WHERE r.n = :n"
    definition = tx.value(sql, n=n)
    return None if definition is None else runs.short_name(definition)


def has_worker(ledger: Ledger, id: str) -> bool:
    """Returns whether a live process could continue the run."""
    with ledger.read() as tx:
        run = runs.find(tx, id)
        return run.owner is not None or generations.can_serve(tx, ledger, run.definition, run.local)


class LogReader:
    """Reads the log of a run and its descendants. It yields each line only once."""

    def __init__(self, ledger: Ledger, id: str) -> None:
        self._ledger = ledger
        self._after = 0
        self._run = ledger.query(runs.find, id).n

    def new_lines(self) -> Iterator[reports.LogLine]:
        while lines := self._ledger.query(reports.log_lines, self._run, self._after):
            self._after = lines[-1].id
            yield from lines
