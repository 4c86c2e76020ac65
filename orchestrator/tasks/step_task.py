"""The task that runs one attempt of a step or an effect, and records how it ended."""

from __future__ import annotations

import contextvars
import functools
import logging
from collections.abc import Callable, Mapping
from types import CoroutineType
from typing import Any

from orchestrator.errors import Fail, Hold, IncompatibleCheckpoint, NotApplied, StepStopped
from orchestrator.ledger import Transaction, attempts
from orchestrator.ledger.states import BlockReason, Observation
from orchestrator.ledger.tasks import Claim
from orchestrator.tasks import context
from orchestrator.tasks.advance_task import AdvanceTask
from orchestrator.tasks.attempt import Attempt, StopReason, ledger_in_use
from orchestrator.tasks.crash_points import CrashPoint
from orchestrator.tasks.dispatcher import Dispatcher, WorkerSlot
from orchestrator.tasks.event_loop import EventLoop, NotStarted
from orchestrator.tasks.retries import past_of, retry_in
from orchestrator.workflows.definitions import Definition
from orchestrator.workflows.failures import stored_error
from orchestrator.workflows.stored_values import NeedsNewerCode, load_arguments, reason

logger = logging.getLogger("orchestrator")

Record = Callable[[Transaction], bool]


class StepTask:
    def __init__(
        self,
        dispatcher: Dispatcher,
        definitions: Mapping[str, Definition],
        advancer: AdvanceTask,
        loop: EventLoop,
        crash: CrashPoint | None,
    ) -> None:
        self._dispatcher = dispatcher
        self._definitions = definitions
        self._advancer = advancer
        self._loop = loop
        self._crash = crash

    def run(self, slot: WorkerSlot, claim: Claim) -> BaseException | None:
        """Returns the exception that ended the attempt, or `StepStopped` if the step's code was never started."""
        dispatcher = self._dispatcher
        if claim.started_at is None:
            matched = self._advancer.match(slot, claim)
            if matched is None:
                return StepStopped("unmatched")
            slot.claim = claim = matched
        step = self._definitions[claim.definition]
        attempt = slot.attempt = Attempt(dispatcher.ledger, dispatcher.write, claim, step)
        if dispatcher.closed or claim.generation != dispatcher.claimer.generation:
            self._end(slot, attempt, lambda tx: attempts.withdraw(tx, claim))
            return StepStopped("withdrawn")
        if claim.attempt > 1 and (refusal := self._refuse_checkpoint(attempt)) is not None:
            self._end(slot, attempt, refusal)
            return StepStopped("incompatible checkpoint")
        try:
            arguments = load_arguments(step, claim.arguments, lambda key: dispatcher.shape_status(claim.run, key))
        except NeedsNewerCode as error:
            self._end(slot, attempt, functools.partial(attempts.leave_to_newer_code, claim=claim, newer=error.newer))
            return StepStopped("needs newer code")
        if isinstance(arguments, Exception):
            self._end(slot, attempt, self._final_failure(claim, arguments))
            return arguments
        if step.timeout is not None:
            dispatcher.claimer.alarm(step.timeout)
        if self._crash:
            self._crash.reached("before_call", step.name)
        value, raised = contextvars.Context().run(self._call, attempt, *arguments)
        if self._crash:
            self._crash.reached("after_call", step.name)
        if raised is None:
            raised = self._succeed(slot, attempt, value)
        else:
            self._end(slot, attempt, self._ending_for(attempt, raised))
        if self._crash:
            self._crash.reached("after_commit", step.name)
        if attempt.given_up or (raised is not None and _was_stopped(attempt, raised)):
            return StepStopped(attempt.stop_reason or StopReason.FENCED)
        return StepStopped("withdrawn") if isinstance(raised, NotStarted) else raised

    def _refuse_checkpoint(self, attempt: Attempt) -> Record | None:
        """This is checked before the step's code starts, so that it never stops an effect halfway."""
        try:
            self._dispatcher.retrying(attempt.saved)
        except IncompatibleCheckpoint as error:
            return _blocking(attempt.claim, error)
        return None

    def _call(self, attempt: Attempt, args: Any, kwargs: Any) -> tuple[Any, BaseException | None]:
        claim, step = attempt.claim, attempt.step
        context.step.set(attempt)
        context.run_id.set(claim.run_id)
        ledger_in_use.set(attempt.ledger)

        def give_up() -> object:
            """A plain `def` that returned a coroutine has already begun, so it is never taken back."""
            return step.is_async and (attempt.stop_reason or self._dispatcher.closed)

        try:
            if claim.key is not None:
                args = (context.Operation(claim.key), *args)
            value = step.fn(*args, **kwargs)
            if isinstance(value, CoroutineType):
                value = self._loop.run(value, attempt.on_start, give_up, step.timeout)
        except BaseException as error:
            return None, error
        return value, None

    def _succeed(self, slot: WorkerSlot, attempt: Attempt, value: Any) -> Exception | None:
        claim = attempt.claim
        try:
            result = attempt.step.signature.result.dump(value)
        except Exception as error:
            why = reason(error)
            if claim.key is None:
                self._end(slot, attempt, self._final_failure(claim, error))
            else:
                self._end(slot, attempt, lambda tx: attempts.succeed(tx, claim, None, why))
            return error
        with attempt.ending:
            attempt.returned = True
        # Commit before advancing if this is an effect, or if the step has crashed before. Otherwise a crash in the
        # workflow's own code would lose the effect's outcome, or be counted against the step.
        if claim.key is None and not claim.interruptions and attempt.stop_reason is None:
            report = attempt.unsent()
            send = None if report is None else functools.partial(attempt.send, report=report)
            if self._advancer.advance_with(slot, claim, result, send):
                return None
        self._end(slot, attempt, lambda tx: attempts.succeed(tx, claim, result))
        return None

    @staticmethod
    def _final_failure(claim: Claim, error: Exception) -> Record:
        stored = stored_error(error.with_traceback(None))
        return lambda tx: attempts.fail(tx, claim, stored, None, Observation.FAILED)

    def _ending_for(self, attempt: Attempt, error: BaseException) -> Record:
        claim, step = attempt.claim, attempt.step
        if isinstance(error, NotStarted):
            return lambda tx: attempts.withdraw(tx, claim)
        if _was_stopped(attempt, error):
            return lambda tx: attempts.stop(tx, claim)
        if isinstance(error, Hold):
            return lambda tx: attempts.stop(tx, claim, hold=str(error) or f"{step.name} asked for a person")
        if isinstance(error, IncompatibleCheckpoint) and claim.key is None:
            return _blocking(claim, error)
        stored, wait = stored_error(error), retry_in(step, claim.failures, error, past_of(claim, self._dispatcher.read))
        logger.info(
            "%s of %s raised %s on attempt %d",
            *(step.name, claim.run_id, type(error).__name__, claim.attempt),
            extra={"run": claim.run_id},
        )
        return lambda tx: attempts.fail(tx, claim, stored, wait, _observation(error))

    def _end(self, slot: WorkerSlot, attempt: Attempt, ending: Record) -> None:
        with attempt.ending:
            attempt.returned = True
        report = attempt.unsent()

        def commit(tx: Transaction) -> None:
            attempt.send(tx, report)
            if not ending(tx):
                attempts.note_thread_ended(tx, attempt.claim)

        self._dispatcher.finish(slot, commit)


def _was_stopped(attempt: Attempt, error: BaseException) -> bool:
    return bool(attempt.stop_reason) and (isinstance(error, StepStopped) or type(error).__name__ == "CancelledError")


def _observation(error: BaseException) -> Observation:
    if isinstance(error, Fail):
        return Observation.FAILED
    return Observation.NOT_APPLIED if isinstance(error, NotApplied) else Observation.RAISED


def _blocking(claim: Claim, error: IncompatibleCheckpoint) -> Record:
    return lambda tx: attempts.withdraw(tx, claim, BlockReason.INCOMPATIBLE_CHECKPOINT, error.message)
