"""What a reconciler's finding, or a person's verdict, does to an operation that has no outcome."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from orchestrator.errors import Refused
from orchestrator.ledger import clock, large_values, operations, outcomes, runs, tasks
from orchestrator.ledger.claims import Claimer
from orchestrator.ledger.operations import Evidence, OperationRow
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.tasks import Task
from orchestrator.storage.database import Transaction, storable

_LONGEST_PAUSE = 300.0
_HEARTBEAT_PAUSE = 1.0  # between questions, while a settle time is followed by another host's heartbeats


class Question(NamedTuple):
    operation: OperationRow
    run_id: str
    definition: str
    arguments: str
    asked_at: float
    settled_for: float  # how much of the settle time was over by then
    repeatable: bool  # idempotent, and free to go again without an answer
    failures: int = 0


class Finding(NamedTuple):
    verdict: str  # found, failed, absent, unknown, no_reconciler, or repeat
    detail: str | None = None
    result: str | None = None
    outlived: bool = False  # something that the effect started was still running when the asking began
    retry_in: float | None = None  # for "failed", whose `result` is the error


def question(tx: Transaction, run: int, position: int) -> Question | None:
    """What to ask about this call, if its operation waits for a reconciliation."""
    operation = operations.at(tx, run, position)
    row = tx.one(
        """SELECT r.id, t.definition, s.arguments, t.cancelled, r.held, t.failures
        FROM tasks t JOIN runs r ON r.n = t.run
        JOIN steps s ON s.run = t.run AND s.position = t.position
        WHERE t.run = :run AND t.position = :position AND t.kind = 'reconcile'""",
        run=run,
        position=position,
    )
    if operation is None or row is None:
        return None
    run_id, definition, arguments, cancelled, held, failures = row
    has_tries = operation.error is None or operation.retry_in is not None
    repeatable = bool(operation.idempotent and has_tries and not cancelled and not held)
    arguments, settled_for = large_values.whole(tx, arguments), operations.settling(tx, operation).seconds
    return Question(operation, run_id, definition, arguments, tx.now, settled_for, repeatable, failures)


def apply(tx: Transaction, asked: Question, finding: Finding) -> float | None:
    """Returns the seconds until the settle time is over, if that is all that the operation now waits for."""
    run = runs.lock(tx, asked.operation.run)
    task = tasks.at(tx, run.n, asked.operation.position)
    operation = operations.at(tx, run.n, asked.operation.position)
    assert operation is not None
    attempt = asked.operation.attempt
    evidence = Evidence("reconciler", finding.verdict, finding.detail, attempt, asked.asked_at)
    if task is None or task.kind != "reconcile" or operation.attempt != attempt:
        # A finding about an earlier attempt may have seen a later one's work, so it proves nothing.
        if finding.verdict in ("found", "absent", "unknown"):
            denied = operation.attempt == attempt and operation.state in ("not_applied", "failed")
            operations.keep(tx, operation, evidence, contradicts=denied and finding.verdict == "found")
        return None
    if finding.verdict == "found":
        operations.confirm(tx, run, task, operation, finding.result, evidence)
        return None
    if finding.verdict == "failed" and finding.result is not None:
        operations.set_state(tx, operation, "failed", evidence)
        outcomes.retry_or_fail(tx, run, task, finding.result, finding.retry_in)
    elif finding.outlived:
        operations.start_settling(tx, operation)
        _stay_uncertain(tx, run, task, operation, evidence, "what it started is still running", pause=1.0)
    elif finding.verdict == "repeat":
        _repeat(tx, run, task, operation)
    elif finding.verdict == "absent":
        return _apply_absent(tx, run, task, operation, evidence, asked)
    elif finding.verdict == "no_reconciler":
        if operation.state != "uncertain":
            unknown = Evidence("engine", "unknown", "the effect has no reconciler")
            operations.keep(tx, operation, unknown)
            operations.set_state(tx, operation, "uncertain")
        tasks.block(tx, run, task, "uncertain_operation", _doubt(task, "it has no reconciler"))
    else:
        why = storable((finding.detail or "its reconciler cannot tell")[:500])
        _stay_uncertain(tx, run, task, operation, evidence, why)
    return None


def _repeat(tx: Transaction, run: RunRow, task: Task, operation: OperationRow) -> None:
    if task.cancelled or run.held:  # since the question was read: now it needs an answer after all
        tasks.put_back(tx, run, task, blocked=task.blocked)
    else:
        operations.set_state(tx, operation, "prepared")
        operations.go_again(tx, run, task, operation)


def _apply_absent(
    tx: Transaction, run: RunRow, task: Task, operation: OperationRow, evidence: Evidence, asked: Question
) -> float | None:
    if operation.powerless_at is None:
        why = f"it is absent, but generation {operation.generation} may yet act"
        _stay_uncertain(tx, run, task, operation, evidence._replace(detail=why), why)
        return None
    if asked.operation.powerless_at == operation.powerless_at and asked.settled_for >= operation.settle:
        operations.rule_out(tx, run, task, operation, evidence)
        return None
    settling = operations.settling(tx, operation)
    pause = max(operation.settle - settling.seconds, 0.0)
    if not settling.is_measurable:
        operations.start_settling(tx, operation, settling.seconds)
    elif pause and operation.powerless_clock != clock.name():
        pause = max(pause, _HEARTBEAT_PAUSE)
    why = "it is absent, but a request may still be on its way"
    operations.keep(tx, operation, evidence._replace(detail=why))
    blocked = "uncertain_operation" if operation.state == "uncertain" else None
    tasks.put_back(tx, run, task, due=tx.now + pause, cause="settle", blocked=blocked, detail=_doubt(task, why))
    return pause


def _doubt(task: Task, why: str) -> str:
    return f"nobody knows whether {runs.short_name(task.definition)} happened: {why}"


def _stay_uncertain(
    tx: Transaction,
    run: RunRow,
    task: Task,
    operation: OperationRow,
    evidence: Evidence,
    why: str,
    pause: float | None = None,
) -> None:
    if evidence.verdict in ("absent", "unknown") and (pause is None or operation.state != "uncertain"):
        operations.keep(tx, operation, evidence)
    elif operation.state != "uncertain":
        operations.keep(tx, operation, Evidence("engine", "unknown", why))
    tx.execute("UPDATE operations SET state = 'uncertain', asks = asks + 1 WHERE id = :id", id=operation.id)
    due = tx.now + (pause or min(2.0 ** min(operation.asks, 10), _LONGEST_PAUSE))
    tasks.put_back(tx, run, task, due=due, cause="recheck", blocked="uncertain_operation", detail=_doubt(task, why))


def ask_again(tx: Transaction, claimer: Claimer) -> None:
    """At a boot: the destination may be back, and new code may have a reconciler."""
    tx.ready += tx.execute(
        f"""UPDATE tasks SET state = {tasks.READY}, due = NULL WHERE id IN (
            SELECT id FROM tasks WHERE blocked = 'uncertain_operation' AND state IN ('delayed', 'parked')
            AND lane IN (SELECT value FROM TEXTS(:lanes) AS l) FOR UPDATE SKIP LOCKED)""",
        lanes=claimer.lanes_json,
    )


def resolve(
    tx: Transaction, home: Path, prefix: str, applied: bool, result: str | None, why: str | None, attempt: int | None
) -> str:
    """A person's verdict on `attempt`, or with None on whichever is the latest. Returns the operation's id."""
    operation = operations.find(tx, prefix)
    run = runs.lock(tx, operation.run)
    task = tasks.at(tx, run.n, operation.position)
    operation = operations.find(tx, operation.id)
    if attempt not in (None, operation.attempt):
        raise Refused(
            f"the verdict is on attempt {attempt} of {operation.id}, but its latest attempt is {operation.attempt}",
            f"Look at the destination again. `orchestrator show {run.id}` has the evidence, and the command to type.",
            code="stale_attempt",
        )
    lacks_result = task is not None and task.blocked == "missing_result"
    if task is None or not (operation.is_open or (lacks_result and applied)):
        raise Refused(
            f"{operation.id} is already {operation.state}",
            f"`orchestrator show {run.id}` has the evidence.",
            code="already_settled",
        )
    evidence = Evidence("person", "applied" if applied else "not_applied", why)
    if result is None and not operation.needs_result:
        result = "null"
    if lacks_result and result is None:
        raise Refused(f"{operation.id} is confirmed already, and lacks only its result", "Add --result JSON.")
    if applied:
        tasks.close_attempt(tx, task, "stopped")
        operations.confirm(tx, run, task, operation, result, evidence)
        tx.news = True
    elif operations.is_outlived(home, operation):
        raise Refused(
            f"what {operation.id} started is still running", "Wait for it, or end it.", code="executor_may_act"
        )
    elif operation.powerless_at is None:
        raise Refused(
            f"generation {operation.generation} may yet act on {operation.id}",
            f"Wait for it, or end its process and run `orchestrator workers retire {operation.generation}`.",
            code="executor_may_act",
        )
    else:
        operations.rule_out(tx, run, task, operation, evidence)
    return operation.id


def take_back_result(tx: Transaction, run: RunRow, position: int, why: str) -> bool:
    """Reopens an effect whose result, which a person gave, does not fit its type. No workflow has seen it."""
    operation = operations.at(tx, run.n, position)
    source = operation and tx.value(
        "SELECT source FROM evidence WHERE operation = :id AND settled = 'confirmed' ORDER BY id DESC LIMIT 1",
        id=operation.id,
    )
    if source != "person":
        return False
    definition = tx.value(
        """UPDATE steps SET state = 'open', outcome = NULL, ended_order = NULL, ended_at = NULL
        WHERE run = :run AND position = :position RETURNING definition""",
        run=run.n,
        position=position,
    )
    tx.execute("UPDATE runs SET epoch = epoch + 1, version = version + 1 WHERE n = :n", n=run.n)
    tasks.add_steps(tx, run, [(position, definition)])
    task = tasks.at(tx, run.n, position)
    assert task is not None
    tasks.block(tx, run, task, "missing_result", why)
    return True
