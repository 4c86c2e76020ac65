"""A run's story in full: its steps and their attempts, its operations and their evidence, and who worked on it."""

from __future__ import annotations

import json
from typing import Any

from orchestrator.ledger import generations, large_values, runs
from orchestrator.ledger.generations import GenerationRow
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
from orchestrator.queries.run_status import StatusReader, error_info
from orchestrator.storage.database import Ledger, Transaction

_RANGE = "run = :run AND position >= :first AND position <= :last"
_EVERY = 2**31 - 1


def run_info(statuses: StatusReader, n: int, first: int = 1, last: int = _EVERY) -> RunInfo:
    """With the steps whose positions are in the range, and the operations of those and of the run's descendants."""
    tx = statuses.tx
    status = statuses.of(n)
    signals = tx.all("SELECT name, state, value, key, sent_at, detail FROM signals WHERE run = :n ORDER BY number", n=n)
    children = tx.all(
        "SELECT n FROM runs WHERE parent = :n AND parent_position BETWEEN :first AND :last", n=n, first=first, last=last
    )
    descendants = [run.n for (child,) in children for run in runs.subtree(tx, child)]
    own = "o.run = :run AND o.position >= :first AND o.position <= :last"
    found = _operations(statuses, own, "o.position", run=n, first=first, last=last)
    if descendants:
        below = "o.run IN (SELECT value FROM NUMBERS(:runs) AS d)"
        found += _operations(statuses, below, "o.run, o.position", runs=json.dumps(descendants))
    return RunInfo(
        **vars(status),
        arguments=statuses.value(tx.value("SELECT arguments FROM runs WHERE n = :n", n=n)),
        steps=_steps(statuses, n, first, last),
        operations=found,
        signals=[
            SignalInfo(name, state, statuses.value(value), key, moment(at), detail)
            for name, state, value, key, at, detail in signals
        ],
    )


def _steps(statuses: StatusReader, n: int, first: int, last: int) -> list[StepInfo]:
    tx, span = statuses.tx, {"run": n, "first": first, "last": last}
    attempts: dict[int, list[AttemptInfo]] = {}
    for position, number, generation, outcome, started, ended, error in tx.all(
        f"""SELECT position, number, generation, outcome, started_at, ended_at, error FROM attempts
        WHERE {_RANGE} ORDER BY position, number""",
        **span,
    ):
        attempt = AttemptInfo(number, generation, outcome, moment(started), moment(ended), error_info(error))
        attempts.setdefault(position, []).append(attempt)
    doing = {}
    for position, kind, state, cause, blocked, generation, started, number in tx.all(
        f"SELECT position, kind, state, cause, blocked, generation, started_at, attempt FROM tasks WHERE {_RANGE}",
        **span,
    ):
        gone = generation is not None and generation not in statuses.living
        if started is not None:
            attempt = AttemptInfo(number, generation, "interrupted" if gone else None, moment(started), None, None)
            attempts.setdefault(position, []).append(attempt)
        doing[position] = _doing(kind, state, blocked, gone or cause == "interrupted")
    steps = []
    for position, kind, definition, label, state, arguments, outcome, created, ended, child, child_n in tx.all(
        """SELECT s.position, s.kind, s.definition, s.label, s.state, s.arguments, s.outcome, s.created_at, s.ended_at,
            c.id, c.n
        FROM steps s LEFT JOIN runs c ON s.kind = 'child' AND c.parent = s.run AND c.parent_position = s.position
        WHERE s.run = :run AND s.position >= :first AND s.position <= :last AND s.kind IN ('step', 'effect', 'child')
        ORDER BY s.position""",
        **span,
    ):
        if state == "open":
            state = doing.get(position, "queued") if child is None else statuses.of(child_n).state
        steps.append(
            StepInfo(
                name=runs.short_name(definition),
                label=label,
                state="cancelled" if state == "dropped" else state,
                attempts=attempts.get(position, []),
                position=position,
                kind=kind,
                arguments=statuses.value(arguments),
                result=statuses.value(outcome) if state == "succeeded" and outcome else None,
                error=error_info(large_values.whole(tx, outcome)) if state == "failed" and outcome else None,
                child=child,
                created_at=moment(created),
                ended_at=None if ended is None else moment(ended),
            )
        )
    return steps


def _doing(kind: str, state: str, blocked: str | None, interrupted: bool) -> str:
    if blocked or interrupted:
        return "blocked" if blocked else "interrupted"
    if kind == "reconcile" or state == "delayed":
        return "waiting"
    return "running" if state == "claimed" else "queued"


def operations(statuses: StatusReader, state: str | None = None, limit: int | None = None) -> list[OperationInfo]:
    """Newest first."""
    condition = "1 = 1" if state is None else "o.state = :state"
    if state in ("prepared", "uncertain"):
        condition += " AND (o.state = 'prepared' OR o.state = 'uncertain')"  # as the index has it
    return _operations(statuses, condition, "o.run DESC, o.position DESC", limit, state=state)


def operations_by_id(statuses: StatusReader, ids: list[str]) -> list[OperationInfo]:
    return _operations(
        statuses, "o.id IN (SELECT value FROM TEXTS(:ids) AS i)", "o.run, o.position", ids=json.dumps(ids)
    )


def _operations(
    statuses: StatusReader, condition: str, order: str, limit: int | None = None, **params: Any
) -> list[OperationInfo]:
    rows = statuses.tx.all(
        f"""SELECT o.id, r.id, s.definition, s.label, o.key, o.state, o.position, o.idempotent, s.arguments,
            CASE WHEN s.state = 'succeeded' THEN s.outcome END, o.created_at, o.attempt
        FROM operations o JOIN runs r ON r.n = o.run JOIN steps s ON s.run = o.run AND s.position = o.position
        WHERE {condition} ORDER BY {order} LIMIT :limit""",
        limit=2**62 if limit is None else limit,
        **params,
    )
    if not rows:
        return []
    evidence: dict[str, list[EvidenceInfo]] = {row[0]: [] for row in rows}
    for operation, at, source, verdict, detail, attempt, contradicts in statuses.tx.all(
        """SELECT operation, at, source, verdict, detail, attempt, contradicts FROM evidence
        WHERE operation IN (SELECT value FROM TEXTS(:ids) AS i) ORDER BY id""",
        ids=json.dumps(list(evidence)),
    ):
        evidence[operation].append(EvidenceInfo(moment(at), source, verdict, detail, attempt, bool(contradicts)))
    return [
        OperationInfo(
            id=id,
            run=run,
            name=runs.short_name(definition),
            label=label,
            key=key,
            state=state,
            evidence=evidence[id],
            position=position,
            idempotent=bool(idempotent),
            arguments=statuses.value(arguments),
            result=statuses.value(result),
            created_at=moment(created),
            attempt=attempt,
        )
        for id, run, definition, label, key, state, position, idempotent, arguments, result, created, attempt in rows
    ]


def workers(statuses: StatusReader, limit: int | None = None) -> list[WorkerInfo]:
    """Oldest first: every generation that may still act, and the latest of the others."""
    tx = statuses.tx
    latest = tx.all(generations.SELECT + " ORDER BY id DESC LIMIT :limit", limit=2**62 if limit is None else limit)
    rows = sorted({*map(GenerationRow._make, latest), *generations.unended(tx)})
    return [worker_info(tx, statuses.ledger, row) for row in rows]


def worker_info(tx: Transaction, ledger: Ledger, row: GenerationRow) -> WorkerInfo:
    return WorkerInfo(
        generation=row.id,
        host=row.host,
        pid=row.pid,
        state=generations.seen_as(ledger, row, tx),
        foreground=bool(row.foreground),
        started_at=moment(row.started_at),
        heartbeat_at=moment(row.heartbeat_at),
    )


def stored_result(tx: Transaction, n: int) -> str | None:
    """None unless the run has succeeded."""
    text = tx.value("SELECT result FROM runs WHERE n = :n", n=n)
    return None if text is None else large_values.whole(tx, text)


def calls_done(tx: Transaction, n: int) -> tuple[int, int]:
    """How many of the run's calls so far are off the queue, and how many it has made."""
    row = tx.one(
        "SELECT calls, (SELECT COUNT(*) FROM tasks WHERE run = :n AND position > 0) FROM runs WHERE n = :n", n=n
    )
    return (0, 0) if row is None else (row[0] - row[1], row[0])
