"""Driving one run's coroutine: events go in, in their recorded order, and decisions come out.

A first execution and a replay are the same code. A call that history has is matched; any other is new.
"""

from __future__ import annotations

import contextvars
import json
import threading
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from orchestrator.errors import Cancelled, InvalidInput, StepFailed
from orchestrator.ledger.history import Conflict, Decision, Ending, History, NewCall, Outcome, Recorded, Unseen
from orchestrator.ledger.runs import RunRow, short_name
from orchestrator.ledger.shapes import NewerShape, Verdict
from orchestrator.values import Codec
from orchestrator.workflows import calls, failures
from orchestrator.workflows.branches import Branch, Failures, Gathering
from orchestrator.workflows.calls import Call, Gather, Scope
from orchestrator.workflows.definitions import Definition
from orchestrator.workflows.matcher import ACTS, Loan, Matcher, Ruling, key_of
from orchestrator.workflows.missing_calls import MissingCalls
from orchestrator.workflows.open_waits import OpenWaits
from orchestrator.workflows.stored_values import (
    Arguments,
    NeedsNewerCode,
    load_arguments,
    load_result,
    reason,
    recorded_fingerprint,
)
from orchestrator.workflows.unwinding import unwind


class Driver:
    """For one thread at a time. After `decide`, commit the decision or close the driver."""

    def __init__(
        self,
        workflow: Definition,
        run: RunRow,
        history: History,
        is_served: Callable[[str], bool],
        rulings: Mapping[Loan, Ruling],
    ) -> None:
        self.run = run
        self.version = 0
        self.calls = 0
        self.outcomes_given = 0  # while `thread` is set, the workflow's code is stuck unless this grows
        self.thread: int | None = None
        self._workflow = workflow
        self._history = history
        self._is_served = is_served
        self._scope = Scope(run.id, lambda call: self._matcher.may_have(call, self._current))
        self._context = contextvars.Context()
        self._context.run(calls.scope.set, self._scope)
        self._root = self._current = Branch(None)
        self._matcher = Matcher(self._root, rulings)
        self._runnable: deque[tuple[Branch, Any, BaseException | None]] = deque()
        self._gatherings: dict[str, Gathering] = {}
        self._missing = MissingCalls(self._matcher, self._gatherings.values())
        self._new: dict[str, tuple[Branch, str]] = {}  # by path, with the call's key: made, not recorded yet
        self._waiting: dict[int, Branch] = {}  # by position: made and recorded, no outcome yet
        self._kept: dict[int, Outcome] = {}  # outcomes whose calls have not been made yet
        self._open: set[int] = set()  # every recorded call that has no outcome, made or not
        self._waits = OpenWaits()
        self._parked: set[int] = set()  # steps that do not start until the code is seen to call them
        self._found: list[int] = []  # those of them that it has called since the last decision
        self._acts: dict[str, int] = {}  # how often each effect or child was called, by key
        self._failed: list[int] = []
        self._answers: list[tuple[int, Failures]] = []
        self._resumed_after: int | None = None
        self._replaying = True
        self._ignores_limits = False
        self._has_raised = False  # some branch has, since the limits were lifted
        self._cancelled = False
        self._doomed: list[Branch] = []  # they get `Cancelled` once the calls in `_in_flight` have outcomes
        self._in_flight: set[int] = set()
        self._verdicts: dict[str, Verdict] = {}
        self._newer: NewerShape | None = None
        self._unreadable: Conflict | None = None
        self._ending: Ending | None = None

    async def _main(self, arguments: Arguments | Exception) -> str:
        if isinstance(arguments, Exception):
            raise arguments
        result = await self._workflow.fn(*arguments[0], **arguments[1])
        if self._scope.unawaited:
            name = short_name(next(iter(self._scope.unawaited)).definition)
            raise InvalidInput(f"{name}(...) was called but never awaited, so it did not run", "Put `await` before it.")
        return self._workflow.signature.result.dump(result)

    def catch_up(self, unseen: Unseen) -> None:
        """The first that a driver learns is the whole history."""
        self._verdicts.clear()  # newer code may have appeared since
        try:
            self._context.run(self._learn, unseen)
        except NeedsNewerCode as error:
            self._newer = error.newer
        self.run, self.version, self.calls = unseen.run, unseen.run.version, unseen.run.calls
        self._replaying = False

    def _learn(self, unseen: Unseen) -> None:
        if unseen.arguments is not None:
            self._resumed_after = unseen.resumed_after
            self._root.coroutine = self._main(load_arguments(self._workflow, unseen.arguments, self.verdict_on))
            self._runnable.append((self._root, None, None))
        for row in unseen.calls:
            self._learn_call(row)
        self.calls = unseen.run.calls
        if unseen.parked is not None:
            self._found = [position for position in unseen.parked if position in self._waiting]
            self._parked = set(unseen.parked) - set(self._found)
        self._run()
        cancel = unseen.run.cancel_order if (unseen.run.cancel_order or 0) > self.version else None
        for outcome in unseen.outcomes:
            if cancel is not None and cancel < outcome.order:
                cancel = None
                self._cancel()
            self._feed(outcome)
        if cancel is not None:
            self._cancel()

    def _learn_call(self, row: Recorded) -> None:
        self._matcher.count(row)
        if row.matching != "dropped":
            self._note_open(row.position, row.kind)
            branch, key = self._new.get(row.branch, (None, None))
            if branch is not None and key == row.key:  # another worker has recorded it meanwhile
                del self._new[row.branch]
                self._wait(branch, row.position, row.identity)
                return
        self._matcher.add(row)
        self._missing.add(row)

    def verdict_on(self, definition: str) -> Verdict:
        if definition[0] == "/":  # a signal
            definition = self._workflow.signals_key
        if definition not in self._verdicts:
            self._verdicts[definition] = self._history.verdict_on(definition)
        return self._verdicts[definition]

    def has_unconfirmed_moves(self) -> bool:
        """If so, a call may have gone to the wrong branch, and this driver must decide nothing."""
        return self._newer is None and self._matcher.has_unconfirmed_moves()

    def rule_on_loans(self) -> dict[Loan, Ruling]:
        """Starts the branches that limits hold back, to see which calls they make. That spoils this driver."""
        self._ignores_limits, self._has_raised = True, False
        try:
            for gathering in list(self._gatherings.values()):
                self._context.run(self._fill, gathering)
            self._context.run(self._run)
        except NeedsNewerCode:
            self._has_raised = True
        return self._matcher.rule(conclusive=not self._has_raised)

    @property
    def needs_newer_code(self) -> bool:
        """If so, it has stopped partway through the history, and can learn no more."""
        return self._newer is not None

    @property
    def has_waits(self) -> bool:
        return bool(self._waits.positions)

    def is_only_running_call(self, position: int) -> bool:
        """Whether every other open call is a sleep or a wait for a signal, so that no step can end meanwhile."""
        others = len(self._open) - 1 - len(self._waits.positions)
        return position in self._waiting and not (others or self._new or self._waits.unheard or self.run.held)

    def awaits(self, position: int) -> bool:
        return position in self._waiting and self._newer is None

    def speculate(self, position: int, result: str) -> None:
        """Feeds a success that is not recorded yet, as the next event."""
        self.version += 1
        self._verdicts.clear()
        try:
            self._context.run(self._feed, Outcome(self.version, position, "succeeded", result))
        except NeedsNewerCode as error:
            self._newer = error.newer

    def signal_codec(self, position: int) -> Codec:
        call = self._waiting[position].call
        assert call is not None
        return call.codec

    def decide(self) -> Decision:
        decision = Decision(self.version, self.calls, self.run.epoch)
        if self._newer is not None:
            decision.newer = self._newer
        elif self._unreadable is not None:
            decision.conflicts = [self._unreadable]
        elif self._ending is not None:
            decision.ending, decision.has_open_calls = self._ending, bool(self._open)
            decision.conflicts = self.uncalled_side_effects()
        else:
            made = [(branch, self._number(branch, key)) for branch, key in self._new.values()]
            self._new.clear()
            decision.calls = [call for _, call in made]
            decision.conflicts = self._conflicts(made)
            decision.found, self._found = self._found, []
            if self._waits.positions:
                decision.has_waits, decision.has_sleeps = True, bool(self._waits.sleeps)
                decision.listening, decision.unheard = self._waits.listening, self._waits.unheard
        return decision

    def _conflicts(self, made: list[tuple[Branch, NewCall]]) -> list[Conflict]:
        doubts = [Conflict(b.rival.position, call, equal=True) for b, call in made if b.rival and b.in_doubt]
        # A step that equals another branch's is not a recorded one with changed arguments, so it does no harm.
        unheard_of = [(branch, call) for branch, call in made if branch.rival is None or call.kind in ACTS]
        return doubts or self._missing.conflicts(unheard_of)

    def uncalled_side_effects(self) -> list[Conflict]:
        """Open effects and children that the code has not called so far."""
        return self._missing.uncalled_side_effects(self._open)

    def close(self) -> str | None:
        """Unwinds the coroutine. If its code catches that and goes on, this returns the place where it does."""
        branches = [self._root]
        for gathering in self._gatherings.values():
            gathering.discard_unstarted(self._scope)
            branches += gathering.running.values()
        coroutines = [branch.coroutine for branch in reversed(branches) if branch.coroutine is not None]
        places = [self._context.run(unwind, coroutine, self._scope) for coroutine in coroutines]
        self._scope.was_recorded = lambda _: False  # ends a cycle, so that the driver is freed at once
        return next(filter(None, places), None)

    def _number(self, branch: Branch, key: str) -> NewCall:
        call = branch.call
        assert call is not None
        self.calls += 1
        new = NewCall(
            self.calls,
            call.kind,
            call.definition,
            call.label,
            self._matcher.new_identity(key),
            branch.path,
            branch.last,
            call.arguments,
            call.fingerprint,
            call.options,
        )
        self._note_open(self.calls, call.kind)
        self._wait(branch, self.calls, new.identity)
        return new

    def _note_open(self, position: int, kind: str) -> None:
        self._open.add(position)
        if kind == "sleep" or kind == "signal":
            self._waits.add(position, kind)

    def _wait(self, branch: Branch, position: int, identity: str) -> None:
        call = branch.call
        assert call is not None
        self._waiting[position] = branch
        branch.last = position
        if call.kind in ACTS:
            branch.after = identity
        elif call.kind == "signal":
            self._waits.listen(position, call.options["signal"])
        if position in self._parked:
            self._parked.remove(position)
            self._found.append(position)
        if branch.failures is not None:
            self._answers.append((position, branch.failures))

    def _feed(self, outcome: Outcome) -> None:
        position = outcome.position
        self._open.discard(position)
        if position in self._waits.positions:
            self._waits.remove(position)
        if self._resumed_after is not None and outcome.order > self._resumed_after:
            self._matcher.resumed = True
        if position in self._in_flight:
            self._in_flight.remove(position)
            self._unwind_if_ready()
        elif position in self._waiting:
            self._deliver(outcome)
        else:
            self._kept[position] = outcome
        self._run()

    def _deliver(self, outcome: Outcome) -> None:
        branch = self._waiting.pop(outcome.position)
        call, branch.call = branch.call, None
        assert call is not None
        text = outcome.text and self._history.whole(outcome.text)
        self.outcomes_given += 1
        if text is None:
            self._runnable.append((branch, None, Cancelled()))
        elif outcome.state == "succeeded":
            loaded = load_result(call.definition, call.codec, text, self.verdict_on)
            if isinstance(loaded, Exception):
                # Raised in the workflow, this could be caught and send it down a path that it never took.
                self._unreadable = self._unreadable or Conflict(outcome.position, unreadable=reason(loaded))
            else:
                self._runnable.append((branch, loaded[0], None))
        else:
            fields = json.loads(text)
            failure = TimeoutError(fields["message"]) if call.kind == "signal" else StepFailed(**fields)
            vars(failure)["_position"] = outcome.position
            if call.kind != "signal":
                self._failed.append(outcome.position)
            branch.failures = Failures([outcome.position], branch.failures)
            self._runnable.append((branch, None, failure))

    def _cancel(self) -> None:
        if self._ending is not None:
            return
        self._cancelled = True
        self._in_flight = set(self._waiting)
        unrecorded = [branch for branch, _ in self._new.values()]
        self._doomed = sorted([*self._waiting.values(), *unrecorded], key=lambda branch: branch.path)
        self._waiting.clear()
        self._new.clear()
        for gathering in self._gatherings.values():
            gathering.cancelled = True
        self._unwind_if_ready()
        self._run()

    def _unwind_if_ready(self) -> None:
        if not self._in_flight:
            self._runnable.extend((branch, None, Cancelled()) for branch in self._doomed)
            self._doomed = []

    def _run(self) -> None:
        """Runs every branch that can run, until each awaits something."""
        self.thread = threading.get_ident()
        while self._runnable:
            branch, value, error = self._runnable.popleft()
            if branch.coroutine is None:
                self._finish(branch, value, error)
                continue
            self._current = branch
            try:
                request = branch.coroutine.send(value) if error is None else branch.coroutine.throw(error)
            except StopIteration as stop:
                self._finish(branch, stop.value, None)
            except BaseException as raised:
                self._finish(branch, None, raised)
            else:
                self._start(branch, request)
        self.thread = None

    def _start(self, branch: Branch, request: Any) -> None:
        if isinstance(request, Call):
            self._start_call(branch, request)
        elif isinstance(request, Gather):
            gathering = Gathering(request, branch)
            self._gatherings[gathering.path] = gathering
            self._fill(gathering)
        else:
            self._runnable.append((branch, None, TypeError(failures.NOT_ASYNCIO)))

    def _start_call(self, branch: Branch, call: Call[Any]) -> None:
        if self._scope.unawaited.pop(call, True):
            self._refuse(branch, call, "was awaited twice", "Keep its result, or call it again.")
            return
        key = self._key_of(call, branch)
        self._matcher.looks_ahead = self._replaying or bool(self._kept)
        row = self._matcher.take(key, call, branch)
        branch.call, branch.has_called = call, True
        if call.kind in ACTS:
            # It stands until the call is recorded, which a cancellation may prevent.
            number = self._acts[key] = self._acts.get(key, 0) + 1
            branch.after = f"{key}#{number}"
        if row is not None:
            self._missing.discard(row)
            self._wait(branch, row.position, row.identity)
            if row.position in self._kept:
                self._deliver(self._kept.pop(row.position))
        elif call.refusal is not None:
            self._runnable.append((branch, None, call.refusal))
        elif self.calls + len(self._new) >= calls.MAX_CALLS:
            self._runnable.append((branch, None, calls.too_many_calls()))
        elif call.definition[0] != "/" and not self._is_served(call.definition):
            hint = "Define it before the worker starts; if it is another app's, add it with app.include(...)."
            self._refuse(branch, call, f"is not served by the workers of {self.run.app}", hint)
        else:
            self._new[branch.path] = (branch, key)

    def _key_of(self, call: Call[Any], branch: Branch) -> str:
        """The key under which it was recorded, which is another if its arguments' types have changed since."""
        key, unmatched = key_of(call, branch), self._matcher.unmatched
        if not unmatched or unmatched.has(key) or call.job is None or call.label is not None:
            return key
        row = unmatched.successor(branch, call.definition) or self._missing.first_in(branch, call.definition)
        if row is None or row.labelled:
            return key
        earlier = recorded_fingerprint(
            call.job, self._history.arguments(row.position), call.fingerprint, self.verdict_on
        )
        return row.key if earlier is not None and key_of(call, branch, earlier) == row.key else key

    def _refuse(self, branch: Branch, call: Call[Any], why: str, hint: str) -> None:
        self._runnable.append((branch, None, InvalidInput(f"{short_name(call.definition)}(...) {why}", hint)))

    def _fill(self, gathering: Gathering) -> None:
        while gathering.may_start_another(self._ignores_limits):
            branch, argument = gathering.start_another()
            self._missing.reconsider(branch)
            if branch.coroutine is None:
                self._start(branch, argument)
            else:
                self._runnable.append((branch, None, None))
        if not gathering.running:
            del self._gatherings[gathering.path]
            self._runnable.append((gathering.parent, *gathering.finish(self._scope)))

    def _finish(self, branch: Branch, value: Any, error: BaseException | None) -> None:
        branch.ended = True
        self._has_raised |= error is not None
        self._missing.reconsider(branch)
        if branch.gathering is not None:
            branch.gathering.collect(branch, value, error)
            self._fill(branch.gathering)
        elif error is None and not self._cancelled:
            self._ending = Ending("succeeded", value)
        elif error is None or (self._cancelled and isinstance(error, Cancelled)):
            self._ending = Ending("cancelled", None)
        else:
            ending = failures.failed(error, self._failed, self._answers)
            self._ending = Ending("cancelled", ending.outcome) if self._cancelled else ending
