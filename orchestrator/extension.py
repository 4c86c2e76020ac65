"""The private API of the engine for the built-in jobs and the agents. They use nothing else beyond the users' API."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from orchestrator.app import App, Job, Run
from orchestrator.app.application import StepOptions
from orchestrator.app.twins import async_twin
from orchestrator.checkpoints import Checkpoint
from orchestrator.errors import Fail, InvalidInput, RunNotFound
from orchestrator.ledger import (
    Ledger,
    Transaction,
    generations,
    large_values,
    operations,
    prerequisites,
    reports,
    run_events,
    runs,
)
from orchestrator.ledger.ids import random_id
from orchestrator.ledger.operations import lock_path as operation_lock
from orchestrator.ledger.states import InterruptPolicy, JobKind, OperationState, ReportedState, StepState
from orchestrator.maintenance.hooks import Hooks
from orchestrator.queries import run_digest
from orchestrator.queries.attention import items as attention
from orchestrator.queries.attention.snapshot import Snapshot as AttentionSnapshot
from orchestrator.queries.next_actions import APPROVAL, Approve
from orchestrator.queries.records import RunStatus, moment
from orchestrator.queries.run_status import StatusReader
from orchestrator.reconcile.answers import Failed, NeverStarted
from orchestrator.tasks import context
from orchestrator.tasks.attempt import Attempt, StopReason, ledger_in_use
from orchestrator.tasks.crash_points import VARIABLE as CRASH_VARIABLE
from orchestrator.values import signature_of
from orchestrator.workflows import calls
from orchestrator.workflows.definitions import checked_name

# The names that are only passed on. Every public function below is part of this API too.
__all__ = [
    "APPROVAL",
    "CRASH_VARIABLE",
    "Approve",
    "AttentionSnapshot",
    "Failed",
    "Hooks",
    "Ledger",
    "NeverStarted",
    "OperationState",
    "ReportedState",
    "StatusReader",
    "StepOptions",
    "StepState",
    "StopReason",
    "Transaction",
    "async_twin",
    "attention",
    "checked_name",
    "moment",
    "operation_lock",
    "random_id",
    "signature_of",
]

T = TypeVar("T")
J = TypeVar("J", bound=Job[..., Any])


def _outside_a_step() -> InvalidInput:
    return InvalidInput("this built-in step needs a ledger", "Start it with .run or .submit, not .fn.")


def _attempt() -> Attempt:
    attempt = context.step.get()
    if not isinstance(attempt, Attempt):
        raise _outside_a_step()
    return attempt


def in_workflow() -> bool:
    return calls.scope.get() is not None


def in_step() -> bool:
    """Returns whether this code is part of a step, an effect or a reconciler."""
    return ledger_in_use.get() is not None


def has_job(app: App, name: str) -> bool:
    return f"{app.name}/{name}" in app._binding.own


def came_too_late(job: Job[..., Any]) -> bool:
    """In a workflow, returns whether `job` was declared after this process gave its jobs to a worker."""
    scope = calls.scope.get()
    return scope is not None and scope.workflow.has_worker and not job._definition.has_worker


def call_signature(job: Job[..., Any]) -> inspect.Signature:
    """Returns the parameters that a caller gives, and the result, with their annotations resolved."""
    signature = job._definition.signature
    parameters = [each.replace(annotation=signature._annotation(name)) for name, each in signature.parameters.items()]
    return inspect.Signature(parameters, return_annotation=signature._annotation("return"))


def stored_call(job: Job[..., Any], args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> tuple[str, str]:
    """Returns the job's key, and these arguments as the ledger stores them. Bad arguments raise `InvalidInput`."""
    return job._definition.key, large_values.joined(job._definition.signature.dump(args, kwargs))


def restored_call(app: App, key: str, arguments: str) -> tuple[Job[..., Any], tuple[Any, ...], dict[str, Any]] | None:
    """Undoes `stored_call`. Returns None unless `app` has that job."""
    definition = app._binding.definition(key)
    if definition is None:
        return None
    return Job(app._binding, definition), *definition.signature.load(arguments, forbid_extra=True)


def growing(call: calls.Call[T], argument: str) -> calls.Call[T]:
    """Marks a list that later calls of the run pass again with more items, so that each item is stored once."""
    call.details = {**call.details, "growing": argument}
    return call


def ledger_of(app: App) -> Ledger:
    return app._binding.ledger()


def run_status(tx: Transaction, ledger: Ledger, id: str) -> RunStatus | None:
    """Like `Run.status`, but inside a transaction. Returns None if the run was pruned."""
    try:
        return StatusReader(tx, ledger, whole=False).of(runs.find(tx, id).n)
    except RunNotFound:
        return None


def step_ledger() -> Ledger:
    """Returns the ledger of the running step or reconciler."""
    ledger = ledger_in_use.get()
    if ledger is None:
        raise _outside_a_step()
    return ledger


def step_generation() -> int:
    return _attempt().claim.generation


def worker_would_take(job: Job[..., Any]) -> bool | None:
    """Returns whether the running step's worker serves `job`, or None if it works in the foreground."""
    return step_ledger().query(generations.serves, step_generation(), job._definition.key)


def has_claim() -> bool:
    return _attempt().has_claim()


async def has_claim_async() -> bool:
    return await _attempt().has_claim_async()


def vouch_not_applied(is_certain: bool) -> None:
    """While this is set, any error of the running effect counts as `NotApplied` does, but keeps its own type."""
    _attempt().is_not_applied = is_certain


def commit(work: Callable[[Transaction], T]) -> T:
    """Runs `work` in a transaction. Raises `StepStopped` instead if the running attempt has lost its claim."""
    return _attempt().commit(work)


def checkpoint(
    tx: Transaction, *, owner: str, format: int, rules: Mapping[str, Any], state: Mapping[str, Any]
) -> Checkpoint:
    """Writes a checkpoint inside `commit`, so that it covers the rows of the same transaction."""
    return _attempt().checkpoint(tx, owner, format, rules, state)


def alongside(job: J, work: Callable[[Transaction, str], object]) -> J:
    """Returns a copy of `job` that calls `work(tx, run_id)` in the transaction that stores a new run."""
    return job._with(alongside=work)


def known_by(job: J, identity: str) -> J:
    """Returns a copy of `job` whose `run` takes up an earlier run with this `identity`, even with other arguments."""
    return job._with(identity=identity)


def taking_up(job: J, run: Run[Any]) -> J:
    """Returns a copy of `job` whose `run` takes up this run, even if no caller has left it behind."""
    return job._with(earlier=run._n)


def plain_arguments(tx: Transaction, id: str) -> dict[str, Any]:
    """Returns a run's arguments as plain JSON data, or none if the run was pruned."""
    try:
        return run_digest.arguments(tx, runs.find(tx, id).n)
    except RunNotFound:
        return {}


def run_arguments(ledger: Ledger, id: str, job: Job[..., Any], of_any_copy: bool = False) -> dict[str, Any] | None:
    """Returns a run's arguments by name. Unless `of_any_copy`, it must be a run of `job` or of a variant of it."""
    with ledger.read() as tx:
        run = runs.find(tx, id)
        if not of_any_copy and not run.definition.startswith(job._definition.app):
            return None
        stored = large_values.whole(tx, tx.value("SELECT arguments FROM runs WHERE n = :n", n=run.n))
    return dict(job._definition.signature.load(stored)[1])


def unfinished_runs(tx: Transaction, job: Job[..., Any]) -> list[tuple[str, dict[str, Any]]]:
    """Returns the id and the arguments of each unfinished run of `job`, oldest first."""
    sql = "SELECT id, arguments FROM runs WHERE state = 'open' AND definition = :definition ORDER BY n"
    rows = tx.all(sql, definition=job._definition.key)
    return [(id, job._definition.signature.load(large_values.whole(tx, stored))[1]) for id, stored in rows]


def is_cancelled(ledger: Ledger, id: str) -> bool:
    """Returns whether the run was asked to cancel. Its state does not show that while it is blocked."""
    return ledger.query(runs.find, id).cancel_order is not None


def retry_after_fail(job: Job[..., Any], retries: Callable[[Fail], int]) -> None:
    """Lets `job` be tried again after it raises `Fail`. `retries(error)` says how many retries the call has in all."""
    job._definition.retries_after_fail = retries


def variant(job: J, label: str, **options: Any) -> J:
    """Adds to `job`'s app a job with the same name, code and reconciler, but with these options changed.

    The ledger tells the two apart by their keys, which are `APP/NAME` and `APP.LABEL/NAME`.
    """
    definition = dataclasses.replace(job._definition, app=f"{job._definition.app}.{label}", **options)
    job._binding.own[definition.key] = definition
    return type(job)(job._binding, definition)


class JobCopies:
    """Copies of a built-in app's jobs that only `app`'s workers serve. Their keys are `BUILT_IN:LABEL/NAME`."""

    def __init__(self, app: App, built_in: App, label: str) -> None:
        self._app, self._built_in, self._label = app, built_in, label
        self._own = App(built_in.name)._binding
        self._copies: dict[str, Any] = {}
        app._binding.included.append(self._own)

    def add(self, job: J, **options: Any) -> J:
        definition = dataclasses.replace(job._definition, app=f"{self._built_in.name}:{self._label}", **options)
        self._own.own[definition.key] = definition
        copy = self._copies[job.name] = type(job)(self._app._binding, definition)
        return copy

    def add_steps(self, wrap: Callable[[Callable[..., Any]], Callable[..., Any]]) -> None:
        """Copies every step and effect, with `wrap` around its function."""
        for job in self._built_in._jobs.values():
            if job._definition.kind != JobKind.WORKFLOW:
                self.add(job, fn=wrap(job._definition.fn))

    def of(self, job: J) -> J:
        copy: J = self._copies[job.name]
        return copy


def kept_with(app: App) -> dict[object, Any]:
    """Returns a place for what a built-in package keeps for as long as `app` lives."""
    return app._kept


def job_named(app: App, name: str) -> Job[..., Any] | None:
    return app._jobs.get(name)


def jobs_in(app: App) -> list[Job[..., Any]]:
    """Returns the user's jobs that `app` has declared or included."""
    return [job for job in app._jobs.values() if not job._definition.is_built_in]


def only_if_recorded(call: calls.Call[T], refusal: Exception) -> calls.Call[T]:
    """Makes the call fail with `refusal`, unless the run's history has it. A recorded effect is not started again."""
    call.refusal = refusal
    call.details = {**call.details, "withdrawn": refusal}
    return call


def queue_behind(tx: Transaction, run: str, ahead: str) -> bool:
    """In `alongside`, makes the new run wait until `ahead` ends or is abandoned. Returns False if it has already."""
    return prerequisites.queue_behind(tx, runs.find(tx, run), runs.find(tx, ahead).n)


def is_abandoned(tx: Transaction, ledger: Ledger, id: str) -> bool:
    """Returns whether the only process that could work on the run has stopped, even if no sweep has seen that."""
    run = runs.find(tx, id)
    return run.on_interrupt == InterruptPolicy.ABANDON and StatusReader(tx, ledger, whole=False).of(run.n).held


async def in_thread(call: Callable[[], T]) -> T:
    """Runs blocking work of an `async def` step on one of the few threads that a worker has for that."""
    return await _attempt().in_thread(call)


def publish_text(tx: Transaction, name: str, piece: str, reset: str | None = None) -> None:
    """Inside `commit`, publishes a piece of a text. An event named `reset` first takes the earlier pieces back."""
    run_events.publish_piece(tx, _attempt().claim.run, name, piece, reset)


def published_text(name: str) -> str:
    """Returns the text that the running step's run has published in pieces so far."""
    return "".join(text for _, text in step_ledger().query(run_events.pieces, _attempt().claim.run, name))


def fold_text(tx: Transaction, name: str, *, step: str, field: str) -> None:
    """Inside `commit`, replaces the stored pieces by a reference to a field of the step's latest result."""
    run_events.fold(tx, _attempt().claim.run, name, step, field)


def _call() -> tuple[int, int]:
    """Returns the run's number and the position of the call that the running effect or reconciler is for."""
    return context.asked_call.get(None) or (_attempt().claim.run, _attempt().claim.position)


def operation_summary() -> operations.Summary:
    """Tells an effect or its reconciler which attempts are known not to have succeeded, and whether it is cancelled."""
    return step_ledger().query(operations.summary, *_call())


def keep_output(attempt: int, stream: str, start: int, lines: list[str]) -> None:
    """Adds lines, numbered from `start`, to an attempt's log. It needs no claim, since each number is stored once."""
    run, position = _call()

    def add(tx: Transaction) -> None:
        runs.lock(tx, run)
        reports.complete(tx, run, position, attempt, stream, start, lines)

    step_ledger().write(add)
