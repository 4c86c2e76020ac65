"""What a reconciler's finding, or a person's verdict, does to an operation that has no outcome."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from orchestrator import backoff
from orchestrator.errors import Refused
from orchestrator.ledger import clock, large_values, operations, outcomes, runs, steps, tasks
from orchestrator.ledger.operations import Evidence, OperationRow
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.states import (
    AttemptOutcome,
    BlockReason,
    EvidenceSource,
    Observation,
    OperationState,
    RunState,
    TaskCause,
    TaskKind,
)
from orchestrator.ledger.tasks import Task
from orchestrator.reconcile import presumption
from orchestrator.storage.database import Transaction, storable

_DENIED = (OperationState.NOT_APPLIED, OperationState.FAILED)
_UNDECIDED = (Observation.ABSENT, Observation.UNKNOWN, Observation.NO_RECONCILER)
_PROCESS_PAUSE = 1.0  # between questions, while a process that the effect started is running
_HEARTBEAT_PAUSE = 1.0  # between questions, while a settle time is followed by another host's heartbeats


class Question(NamedTuple):
    operation: OperationRow
    run_id: str
    definition: str
    arguments: str
    asked_at: float
    settled_for: float  # how much of the settle time was over by then
    repeatable: bool  # whether it is idempotent and may be tried again without an answer
    failures: int = 0
    trace: str | None = None


class Finding(NamedTuple):
    verdict: Observation
    detail: str | None = None
    result: str | None = None  # or the error, if the verdict is FAILED
    has_live_process: bool = False  # whether something that the effect started was running before the question
    retry_in: float | None = None  # if the verdict is FAILED
    never_started: bool = False  # if the verdict is ABSENT
    independent: bool = False  # see `Definition`
    presume_dead_after: float | None = None


def question(tx: Transaction, run: int, position: int) -> Question | None:
    """Returns what to ask about this call, if its operation waits for a reconciliation."""
    operation = operations.at(tx, run, position)
    row = tx.one(
        """SELECT r.id, t.definition, s.arguments, t.cancelled, r.held, t.failures, r.trace
        FROM tasks t JOIN runs r ON r.n = t.run
        JOIN steps s ON s.run = t.run AND s.position = t.position
        WHERE t.run = :run AND t.position = :position AND t.kind = 'reconcile'""",
        run=run,
        position=position,
    )
    if operation is None or row is None:
        return None
    run_id, definition, arguments, cancelled, held, failures, trace = row
    has_tries = operation.error is None or operation.retry_in is not None
    repeatable = operation.idempotent and has_tries and not cancelled and not held
    arguments, settled_for = large_values.whole(tx, arguments), operations.settle_time(tx, operation).elapsed
    return Question(operation, run_id, definition, arguments, tx.now, settled_for, repeatable, failures, trace)


def apply(tx: Transaction, asked: Question, finding: Finding) -> float | None:
    """Returns the seconds until the settle time is over, if that is all that the operation now waits for."""
    run = runs.lock(tx, asked.operation.run)
    task = tasks.at(tx, run.n, asked.operation.position)
    operation = operations.at(tx, run.n, asked.operation.position)
    if operation is None:  # it was decided meanwhile, and its run has continued as new
        return None
    attempt, verdict, pause = asked.operation.attempt, finding.verdict, None
    evidence = Evidence(EvidenceSource.RECONCILER, verdict, finding.detail, attempt, asked.asked_at)
    is_current, look_in = task is not None and task.kind == TaskKind.RECONCILE and operation.attempt == attempt, None
    if is_current and finding.presume_dead_after is not None and verdict in _UNDECIDED:
        operation, look_in = presumption.consider(tx, operation, finding.presume_dead_after)
    if task is None or not is_current:
        # A finding about an earlier attempt may have seen a later one's work, so it proves nothing.
        if verdict in (Observation.FOUND, Observation.ABSENT, Observation.UNKNOWN):
            denied = operation.attempt == attempt and operation.state in _DENIED
            operations.add_evidence(tx, operation, evidence, contradicts=denied and verdict == Observation.FOUND)
    elif verdict == Observation.FOUND:
        outcomes.confirm_effect(tx, run, task, operation, finding.result, evidence)
    elif verdict == Observation.FAILED and finding.result is not None:
        operations.fail(tx, operation, evidence)
        outcomes.retry_or_fail(tx, run, task, finding.result, finding.retry_in)
    elif finding.has_live_process and finding.independent:
        operations.start_settle_time(tx, operation)
        tasks.requeue(tx, run, task, due=tx.now + _PROCESS_PAUSE, cause=TaskCause.SETTLE)
    elif finding.has_live_process:
        operations.start_settle_time(tx, operation)
        why = "what it started is still running"
        _stay_uncertain(tx, run, task, operation, evidence, why, _PROCESS_PAUSE, TaskCause.PROCESS)
    elif verdict == Observation.REPEAT:
        _repeat(tx, run, task, operation)
    elif verdict == Observation.ABSENT:
        pause = _apply_absent(tx, run, task, operation, evidence, asked, finding.never_started, look_in)
    elif verdict == Observation.NO_RECONCILER:
        if operation.state != OperationState.UNCERTAIN:
            operations.add_evidence(tx, operation, _unknown("the effect has no reconciler"))
            operations.declare_uncertain(tx, operation)
        blocked, why = BlockReason.UNCERTAIN_OPERATION, _doubt(task, "it has no reconciler")
        if look_in is None:
            tasks.block(tx, run, task, blocked, why)
        else:  # a person's `--not-applied` is accepted once its worker is presumed dead
            tasks.requeue(tx, run, task, due=tx.now + look_in, cause=TaskCause.RECHECK, blocked=blocked, detail=why)
    else:
        why = storable((finding.detail or "its reconciler cannot tell")[:500])
        _stay_uncertain(tx, run, task, operation, evidence, why)
    if finding.independent and task is not None and not task.blocked:
        _report_block(tx, run, task.position)
    return pause


def _report_block(tx: Transaction, run: RunRow, position: int) -> None:
    """If the call is blocked now, has its workflow advanced, which then starts the next call in its place."""
    if run.state == RunState.OPEN and (task := tasks.at(tx, run.n, position)) and task.blocked:
        runs.next_order(tx, run.n)
        tasks.queue_advance(tx, run)


def _repeat(tx: Transaction, run: RunRow, task: Task, operation: OperationRow) -> None:
    if task.cancelled or run.held:  # that happened after the question was read, so an answer is needed after all
        tasks.requeue(tx, run, task, blocked=task.blocked)
    else:
        operations.allow_repeat(tx, operation)
        outcomes.retry_effect(tx, run, task, operation)


def _apply_absent(
    tx: Transaction,
    run: RunRow,
    task: Task,
    operation: OperationRow,
    evidence: Evidence,
    asked: Question,
    never_started: bool,
    look_in: float | None,
) -> float | None:
    if operation.powerless_at is None:
        why = f"it is absent, but generation {operation.generation} may yet act"
        _stay_uncertain(tx, run, task, operation, evidence._replace(detail=why), why, pause=look_in)
        return None
    is_settled = never_started or asked.settled_for >= operation.settle
    if asked.operation.powerless_at == operation.powerless_at and is_settled:
        operations.rule_out(tx, operation, evidence)
        outcomes.retry_effect(tx, run, task, operation)
        return None
    settle_time = operations.settle_time(tx, operation)
    pause = max(operation.settle - settle_time.elapsed, 0.0)
    if not settle_time.is_measurable:
        operations.start_settle_time(tx, operation, settle_time.elapsed)
    elif pause and operation.powerless_clock != clock.name():
        pause = max(pause, _HEARTBEAT_PAUSE)
    why = "it is absent, but a request may still be on its way"
    operations.add_evidence(tx, operation, evidence._replace(detail=why))
    blocked = BlockReason.UNCERTAIN_OPERATION if operation.state == OperationState.UNCERTAIN else None
    tasks.requeue(tx, run, task, due=tx.now + pause, cause=TaskCause.SETTLE, blocked=blocked, detail=_doubt(task, why))
    return pause


def _unknown(why: str) -> Evidence:
    return Evidence(EvidenceSource.ENGINE, Observation.UNKNOWN, why)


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
    cause: TaskCause = TaskCause.RECHECK,
) -> None:
    was_uncertain = operation.state == OperationState.UNCERTAIN
    if evidence.verdict in (Observation.ABSENT, Observation.UNKNOWN) and (pause is None or not was_uncertain):
        operations.add_evidence(tx, operation, evidence)
    elif not was_uncertain:
        operations.add_evidence(tx, operation, _unknown(why))
    operations.declare_uncertain(tx, operation, count_ask=True)
    due = tx.now + (pause or backoff.delay(operation.asks, first=1.0, longest=300.0))
    blocked = BlockReason.UNCERTAIN_OPERATION
    tasks.requeue(tx, run, task, due=due, cause=cause, blocked=blocked, detail=_doubt(task, why))


def resolve(
    tx: Transaction,
    home: Path,
    prefix: str,
    applied: bool,
    result: str | None,
    why: str | None,
    attempt: int | None,
    user: str | None = None,
) -> str:
    """Records a person's verdict on `attempt`, or with None on the latest. Returns the operation's id."""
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
    lacks_result = task is not None and task.blocked == BlockReason.MISSING_RESULT
    if task is None or not (operation.is_open or (lacks_result and applied)):
        raise Refused(
            f"{operation.id} is already {operation.state}",
            f"`orchestrator show {run.id}` has the evidence.",
            code="already_settled",
        )
    verdict = Observation.APPLIED if applied else Observation.NOT_APPLIED
    evidence = Evidence(EvidenceSource.PERSON, verdict, why, user=user)
    if result is None and not operation.needs_result:
        result = "null"
    if lacks_result and result is None:
        raise Refused(f"{operation.id} is confirmed already, and lacks only its result", "Add --result JSON.")
    if applied:
        steps.end_attempt(tx, task, AttemptOutcome.STOPPED)
        outcomes.confirm_effect(tx, run, task, operation, result, evidence)
    elif operations.has_live_process(home, operation):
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
        operations.rule_out(tx, operation, evidence)
        outcomes.retry_effect(tx, run, task, operation)
    return operation.id
