"""The task that runs one attempt of a step or an effect, and records how it ended."""

from __future__ import annotations

import contextlib
import contextvars
import functools
from collections.abc import Callable, Mapping, Sequence
from types import CoroutineType
from typing import TYPE_CHECKING, Any

from orchestrator.errors import IncompatibleCheckpoint, StepStopped
from orchestrator.ledger import attempts, runs
from orchestrator.ledger.tasks import Claim
from orchestrator.storage.database import VersionConflict
from orchestrator.tasks import context, endings, tracing
from orchestrator.tasks.advance_task import AdvanceTask
from orchestrator.tasks.assignments import Assignment, LastWrite, Routine, Suspension
from orchestrator.tasks.attempt import Attempt, StopReason, ledger_in_use
from orchestrator.tasks.crash_points import CrashPoint
from orchestrator.tasks.dispatcher import Dispatcher
from orchestrator.tasks.endings import Record
from orchestrator.tasks.event_loop import EventLoop, NotStarted
from orchestrator.tasks.step_hooks import StepHook, surround, surround_async
from orchestrator.tasks.thread_pool import ThreadPool
from orchestrator.workflows.definitions import Definition
from orchestrator.workflows.stored_values import NeedsNewerCode, load_arguments

if TYPE_CHECKING:
    from orchestrator.tasks.spans import Spans

_SAVING_THREADS = 8  # for `save_async` and `restore_async`; their writes share commits


def _last_write(attempt: Attempt, record: Record, may_wait: bool = False) -> LastWrite:
    return LastWrite.of(endings.with_report(attempt, record), may_wait)


class StepTask:
    def __init__(
        self,
        dispatcher: Dispatcher,
        definitions: Mapping[str, Definition],
        advancer: AdvanceTask,
        loop: EventLoop,
        crash: CrashPoint | None,
        hooks: Mapping[str, Sequence[StepHook]],
    ) -> None:
        self._dispatcher = dispatcher
        self._definitions = definitions
        self._advancer = advancer
        self._loop = loop
        self._crash = crash
        self._hooks = hooks
        self._pool = ThreadPool(_SAVING_THREADS)

    def run(self, assignment: Assignment) -> Routine:
        """Returns the exception that ended the attempt, or `StepStopped` if the step's code was never started."""
        dispatcher, claim = self._dispatcher, assignment.claim
        if claim.started_at is None:
            if (matched := (yield from self._advancer.match(claim))) is None:
                return StepStopped("unmatched")
            assignment.claim = claim = matched
        if claim.trace is None and tracing.spans is not None:
            self._begin_trace(tracing.spans, claim)
        step = self._definitions[claim.definition]
        attempt = assignment.attempt = Attempt(
            dispatcher.patient.ledger, dispatcher.patient.write, claim, step, self._pool
        )
        if dispatcher.closed or claim.generation != dispatcher.claimer.generation:
            yield _last_write(attempt, lambda tx: attempts.withdraw(tx, claim))
            return StepStopped("withdrawn")
        if claim.attempt > 1 and (refusal := self._refuse_checkpoint(attempt)) is not None:
            yield _last_write(attempt, refusal)
            return StepStopped("incompatible checkpoint")
        try:
            arguments = load_arguments(step, claim.arguments, lambda key: dispatcher.shape_status(claim.run, key))
        except NeedsNewerCode as error:
            yield _last_write(attempt, functools.partial(attempts.leave_to_newer_code, claim=claim, newer=error.newer))
            return StepStopped("needs newer code")
        if tracing.spans is not None:
            attempt.span = tracing.spans.start_attempt(claim)
        if isinstance(arguments, Exception):
            endings.end_span(attempt, arguments)
            yield _last_write(attempt, endings.final_failure(claim, arguments))
            return arguments
        if step.timeout is not None:
            dispatcher.claimer.alarm(step.timeout)
        if self._crash:
            self._crash.reached("before_call", step.name)
        variables = contextvars.Context()
        variables.run(self._call, attempt, *arguments)
        if is_async := step.is_async and isinstance(attempt.value, CoroutineType):
            yield Suspension(lambda resume: variables.run(self._hand_to_loop, attempt, resume))
        return (yield from self._record(attempt, is_async))

    def _begin_trace(self, spans: Spans, claim: Claim) -> None:
        """A run that was submitted outside any span gets its trace now, so that a crash does not split it."""
        span = spans.start_run(claim, ".start")
        span.end()
        if (trace := span.stored) is not None:
            claim.trace = self._dispatcher.patient.write(lambda tx: runs.join_trace(tx, claim.run, trace))

    def _refuse_checkpoint(self, attempt: Attempt) -> Record | None:
        """This is checked before the step's code starts, so that it never stops an effect halfway."""
        try:
            self._dispatcher.patient.retrying(attempt.saved)
        except IncompatibleCheckpoint as error:
            return endings.blocking(attempt.claim, error)
        return None

    def _call(self, attempt: Attempt, args: Any, kwargs: Any) -> None:
        claim, step = attempt.claim, attempt.step
        context.step.set(attempt)
        context.run_id.set(claim.run_id)
        ledger_in_use.set(attempt.ledger)
        if attempt.span is not None:
            attempt.span.make_current()
        try:
            if claim.key is not None:
                args = (context.Operation(claim.key), *args)
            if step.key in self._hooks:
                call = functools.partial(self._call_function, attempt, args, kwargs)
                attempt.value = (surround_async if step.is_async else surround)(self._hooks[step.key], attempt, call)
            else:
                attempt.value = self._call_function(attempt, args, kwargs)
        except BaseException as error:
            attempt.error = error

    def _call_function(self, attempt: Attempt, args: Any, kwargs: Any) -> Any:
        step = attempt.step
        value = step.fn(*args, **kwargs)
        # A plain `def` that returned a coroutine has already begun, so it keeps its thread and is never taken back.
        if isinstance(value, CoroutineType) and not step.is_async:
            return self._loop.run(value, attempt.on_start, step.timeout)
        return value

    def _hand_to_loop(self, attempt: Attempt, resume: Callable[[], None]) -> None:
        def on_end(value: Any, error: BaseException | None) -> None:
            if endings.is_cancellation(error) and self._loop.is_cancelled_with_host():
                attempt.stop_reason = attempt.stop_reason or StopReason.DRAINING
            attempt.value, attempt.error, attempt.returned = value, error, True
            resume()

        def give_up() -> object:
            return attempt.stop_reason or self._dispatcher.closed

        self._loop.start(attempt.value, on_end, attempt.on_start, give_up, attempt.step.timeout)

    def _record(self, attempt: Attempt, is_async: bool) -> Routine:
        """Records an attempt whose code has ended. The outcome of a plain effect or of a failure never waits."""
        if self._crash:
            self._crash.reached("after_call", attempt.step.name)
        if attempt.error is None:
            attempt.error = yield from self._succeed(attempt, is_async or attempt.claim.key is None)
        else:
            ending = endings.after_error(attempt, attempt.error, self._dispatcher.patient.read)
            endings.end_span(attempt, ending.error)
            yield _last_write(attempt, ending.record, is_async)
        if self._crash:
            self._crash.reached("after_commit", attempt.step.name)
        error, attempt.error, attempt.value = attempt.error, None, None
        if attempt.given_up or (error is not None and endings.was_stopped(attempt, error)):
            return StepStopped(attempt.stop_reason or StopReason.FENCED)
        return StepStopped("withdrawn") if isinstance(error, NotStarted) else error

    def _succeed(self, attempt: Attempt, may_wait: bool) -> Routine:
        claim = attempt.claim
        record, error, result = endings.after_return(attempt, attempt.value)
        if attempt.span is not None:
            endings.end_span(attempt, error)
        with attempt.ending:
            attempt.returned = True
        # Commit before advancing if this is an effect with no receipt, or if the step has crashed before. Otherwise a
        # crash in the workflow's own code would lose the effect's outcome, or be counted against the step.
        may_advance_first = (claim.key is None or attempt.step.has_receipt) and not claim.interruptions
        if result is not None and may_advance_first and attempt.stop_reason is None:
            report = attempt.unsent()
            send = None if report is None else functools.partial(attempt.send, report=report)
            if claim.whole_run is None and (yield from self._advancer.advance_with(claim, result, send, may_wait)):
                return None
            if report is None and attempts.may_succeed_together(claim):
                with contextlib.suppress(VersionConflict):
                    yield LastWrite(attempts.Success(claim, result), may_wait)
                    return None
        yield _last_write(attempt, record, may_wait and error is None)
        return error
