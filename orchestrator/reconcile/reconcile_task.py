"""Asking reconcilers, as a worker's task or at a person's request."""

from __future__ import annotations

import functools
import inspect
import logging
import threading
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from orchestrator.ledger import Ledger, attempts, operations
from orchestrator.ledger.history import History
from orchestrator.ledger.operations import OperationRow
from orchestrator.ledger.states import Observation
from orchestrator.reconcile import findings
from orchestrator.reconcile.answers import Absent, Failed, Found, NeverStarted, Unknown
from orchestrator.reconcile.findings import Finding, Question
from orchestrator.tasks import context, tracing
from orchestrator.tasks.assignments import Assignment, LastWrite, Routine
from orchestrator.tasks.attempt import ledger_in_use
from orchestrator.tasks.dispatcher import Dispatcher
from orchestrator.tasks.event_loop import EventLoop, OnStart
from orchestrator.tasks.retries import retry_in
from orchestrator.workflows.definitions import Definition
from orchestrator.workflows.failures import stored_error
from orchestrator.workflows.stored_values import Arguments, NeedsNewerCode, load_arguments, reason

if TYPE_CHECKING:
    from orchestrator.tasks.spans import Spans

logger = logging.getLogger("orchestrator")

TIMEOUT = 60.0  # for the reconciler of an effect that has no `timeout` of its own


class ReconcileTask:
    def __init__(self, ledger: Ledger, definitions: Mapping[str, Definition], loop: EventLoop) -> None:
        self.shapes: Mapping[str, int] = {}  # this code's shapes, once they are registered
        self._ledger = ledger
        self._definitions = definitions
        self._loop = loop

    def run_task(self, dispatcher: Dispatcher, assignment: Assignment) -> Routine:
        claim = assignment.claim
        question = dispatcher.patient.read(lambda tx: findings.question(tx, claim.run, claim.position))
        if question is None:
            return None
        try:
            finding = self.ask(question)
        except NeedsNewerCode as error:
            yield LastWrite.of(functools.partial(attempts.leave_to_newer_code, claim=claim, newer=error.newer))
            return None
        yield LastWrite.of(lambda tx: findings.apply(tx, question, finding))
        logger.log(
            logging.DEBUG if finding.has_live_process else logging.INFO,  # that question is repeated every second
            "reconciled %s of %s: %s",
            *(question.operation.id, claim.run_id, finding.verdict.replace("_", " ")),
            extra={"run": claim.run_id},
        )
        return None

    def ask_now(self, wanted: list[OperationRow], wait: bool) -> None:
        """Asks about each operation whose effect this code has. With `wait`, asks again once a settle time is over."""
        pauses = {operation: self._ask_one(operation) for operation in wanted}
        waiting = [operation for operation, pause in pauses.items() if pause is not None]
        if wait and waiting:
            time.sleep(max(pause or 0 for pause in pauses.values()) + 0.01)
            self.ask_now(waiting, wait)

    def _ask_one(self, operation: OperationRow) -> float | None:
        question = self._ledger.query(findings.question, operation.run, operation.position)
        if question is None or question.definition not in self._definitions:
            return None
        try:
            finding = self.ask(question)
        except NeedsNewerCode as error:
            logger.warning("%s is left to newer code: %s", operation.id, error)
            return None
        return self._ledger.write(functools.partial(findings.apply, asked=question, finding=finding))

    def ask(self, question: Question) -> Finding:
        effect = self._definitions[question.definition]
        if tracing.spans is None:
            finding = self._ask(effect, question)
        else:
            finding = self._ask_in_span(tracing.spans, effect, question)
        return finding._replace(presume_dead_after=effect.presume_dead_after)

    def _ask_in_span(self, spans: Spans, effect: Definition, question: Question) -> Finding:
        span = spans.start_reconciliation(effect.key, question.run_id, question.operation.id, question.trace)
        try:
            finding = self._ask(effect, question, span.make_current)
            span.end(finding.verdict)
            return finding
        finally:
            span.end()

    def _ask(self, effect: Definition, question: Question, prepare: Callable[[], None] = lambda: None) -> Finding:
        """`prepare` is called on the reconciler's thread."""
        is_running = operations.has_live_process(self._ledger.home, question.operation)
        if question.repeatable and not is_running:
            return Finding(Observation.REPEAT)
        if effect.reconciler is None:
            return Finding(Observation.NO_RECONCILER, has_live_process=is_running)
        # If a field were left out, the reconciler could look in the wrong place and say that nothing happened.
        shape_status = History(self._ledger.query, question.operation.run, self.shapes).shape_status
        arguments = load_arguments(effect, question.arguments, shape_status, reconciler=True)
        finding = self._within_timeout(effect, question, arguments, prepare)
        return finding._replace(has_live_process=is_running, independent=effect.independent)

    def _within_timeout(
        self, effect: Definition, question: Question, arguments: Arguments | Exception, prepare: Callable[[], None]
    ) -> Finding:
        """The reconciler runs on a thread of its own, so that it can be left behind if it hangs."""
        answers: list[Finding] = []
        cancels: list[Callable[[], None]] = []

        def answer() -> None:
            prepare()
            answers.append(self._call(effect, question, arguments, cancels.append))

        thread = threading.Thread(target=answer, name="orchestrator-reconciler", daemon=True)
        thread.start()
        timeout = effect.timeout or TIMEOUT
        thread.join(timeout)
        if answers:
            return answers[0]
        for cancel in cancels:
            cancel()
        return Finding(Observation.UNKNOWN, f"the reconciler gave no answer in {timeout:g} s")

    def _call(
        self, effect: Definition, question: Question, arguments: Arguments | Exception, on_start: OnStart
    ) -> Finding:
        assert effect.reconciler is not None
        context.run_id.set(question.run_id)
        context.asked_call.set((question.operation.run, question.operation.position))
        ledger_in_use.set(self._ledger)
        try:
            if isinstance(arguments, Exception):
                raise arguments
            answer = effect.reconciler(context.Operation(question.operation.key), *arguments[0], **arguments[1])
            if inspect.iscoroutine(answer):
                answer = self._loop.run(answer, on_start, patience=effect.timeout or TIMEOUT)
        except BaseException as error:
            return Finding(Observation.UNKNOWN, f"the reconciler raised {type(error).__name__}: {error}")
        if isinstance(answer, Failed):
            wait = retry_in(effect, question.failures, answer.error)
            return Finding(Observation.FAILED, str(answer.error), stored_error(answer.error), retry_in=wait)
        return _finding(effect, answer)


def _finding(effect: Definition, answer: Any) -> Finding:
    if isinstance(answer, Found):
        try:
            return Finding(Observation.FOUND, result=effect.signature.result.dump(answer.value))
        except Exception as error:
            return Finding(Observation.FOUND, reason(error))
    if isinstance(answer, Absent):
        return Finding(Observation.ABSENT, never_started=isinstance(answer, NeverStarted))
    if isinstance(answer, Unknown):
        return Finding(Observation.UNKNOWN, str(answer.why) or None)
    return Finding(
        Observation.UNKNOWN, f"the reconciler returned {answer!r:.100}, not Found(value), Absent() or Unknown(why)"
    )
