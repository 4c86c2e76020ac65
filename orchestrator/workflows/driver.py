"""Feeds a run's events to its workflow in their recorded order, and collects what the workflow decides to do next.

A first execution and a replay use the same code. A call that is in the history gets its recorded outcome, and any
other call is new.
"""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Mapping
from typing import Any

from orchestrator.errors import Cancelled, InvalidInput
from orchestrator.ledger.history import Conflict, Decision, Ending, History, NewCall, Outcome, Recorded, Unseen
from orchestrator.ledger.large_values import joined
from orchestrator.ledger.runs import RunRow, short_name
from orchestrator.ledger.shapes import NewerShape, ShapeStatus
from orchestrator.ledger.states import CallKind, RunState, StepState
from orchestrator.values import Codec
from orchestrator.workflows import calls, failures, stored_values
from orchestrator.workflows.branches import Branch, FailureChain
from orchestrator.workflows.calls import SIDE_EFFECTS, WAITS, Call, Scope
from orchestrator.workflows.definitions import Definition
from orchestrator.workflows.matcher import Matcher, Move, MoveCheck, key_of
from orchestrator.workflows.missing_calls import MissingCalls
from orchestrator.workflows.open_waits import OpenWaits
from orchestrator.workflows.runner import BranchRunner
from orchestrator.workflows.stored_values import Arguments, NeedsNewerCode
from orchestrator.workflows.unmatched_calls import DROPPED

_SUCCEEDED = StepState.SUCCEEDED  # used at every step, and Python 3.11 is slow to look up an enum's member


class Driver:
    """Only one thread may use a driver at a time. After `decide`, commit the decision or close the driver."""

    def __init__(
        self,
        workflow: Definition,
        run: RunRow,
        history: History,
        is_served: Callable[[str], bool],
        checked_moves: Mapping[Move, MoveCheck],
    ) -> None:
        self.run = run
        self.version = 0
        self.calls = 0
        self.outcomes_given = 0  # if this does not grow while `thread` is set, the workflow's code is stuck
        self._workflow = workflow
        self._history = history
        self._is_served = is_served
        self._scope = Scope(run.id, lambda call: self._matcher.may_have(call, self._runner.current))
        self._context = contextvars.Context()
        self._context.run(calls.scope.set, self._scope)
        self._matcher = Matcher(root := Branch(None), checked_moves)
        self._missing = MissingCalls(self._matcher)
        self._runner = BranchRunner(root, self._scope, self._missing, self._on_call, self._on_end)
        self._new: dict[str, tuple[Branch, Call[Any], str]] = {}  # by path: calls not yet recorded, with their keys
        self._waiting: dict[int, tuple[Branch, Call[Any]]] = {}  # by position: recorded calls that a branch awaits
        self._early: dict[int, Outcome] = {}  # outcomes of calls that the code has not made yet
        self._open: set[int] = set()  # every recorded call that has no outcome, whether or not the code has made it
        self._waits = OpenWaits()
        self._parked: set[int] = set()  # steps that must not start until the code calls them
        self._found: list[int] = []  # parked steps that it has called since the last decision
        self._failures = failures.FailureLog()
        self._resumed_after: int | None = None
        self._replaying = True
        self._cancelled = False
        self._to_cancel: list[Branch] = []  # these get `Cancelled` once the calls in `_in_flight` have outcomes
        self._in_flight: set[int] = set()
        self._shape_statuses: dict[str, ShapeStatus] = {}
        self._newer: NewerShape | None = None
        self._unreadable: Conflict | None = None
        self._ending: Ending | None = None

    @property
    def thread(self) -> int | None:
        """The thread that is running the workflow's code right now, if any."""
        return self._runner.thread

    @property
    def needs_newer_code(self) -> bool:
        """Whether it has stopped at a value that only newer code can read. It then takes no more events."""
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

    def signal_codec(self, position: int) -> Codec:
        return self._waiting[position][1].codec

    def shape_status(self, definition: str) -> ShapeStatus:
        if definition[0] == "/":  # a signal
            definition = self._workflow.signals_key
        if definition not in self._shape_statuses:
            self._shape_statuses[definition] = self._history.shape_status(definition)
        return self._shape_statuses[definition]

    def catch_up(self, unseen: Unseen) -> None:
        """Feeds the events that it has not seen yet. The first time, that must be the whole history."""
        self._shape_statuses.clear()  # newer code may have appeared since
        try:
            self._context.run(self._catch_up, unseen)
        except NeedsNewerCode as error:
            self._newer = error.newer
        self.run, self.version, self.calls = unseen.run, unseen.run.version, unseen.run.calls
        self._replaying = False

    def speculate(self, position: int, result: str) -> None:
        """Feeds a success that is not recorded yet, as the next event."""
        self.version += 1
        self._shape_statuses.clear()
        try:
            self._context.run(self._feed, Outcome(self.version, position, _SUCCEEDED, result))
        except NeedsNewerCode as error:
            self._newer = error.newer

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
            made = decision.calls = [self._record(branch, call, key) for branch, call, key in self._new.values()]
            if self._matcher.has_history:
                pairs = [(self._new[call.branch][0], call) for call in made]
                decision.conflicts = self._missing.conflicts(pairs, self._runner.gathers)
            self._new.clear()
            decision.found, self._found = self._found, []
            if self._waits.positions:
                decision.has_waits, decision.has_sleeps = True, bool(self._waits.sleeps)
                decision.listening, decision.unheard = self._waits.listening, self._waits.unheard
        return decision

    def uncalled_side_effects(self) -> list[Conflict]:
        """The open effects and children that the code has not called so far."""
        return self._missing.uncalled_side_effects(self._open, self._runner.gathers)

    def has_unconfirmed_moves(self) -> bool:
        """Whether a recorded call may have gone to the wrong branch. If so, this driver must decide nothing."""
        return self._newer is None and self._matcher.has_unconfirmed_moves()

    def check_moves(self) -> dict[Move, MoveCheck]:
        """Starts the branches that limits hold back, to see which calls they make. Close the driver afterwards."""
        try:
            conclusive = self._context.run(self._runner.run_without_limits)
        except NeedsNewerCode:
            conclusive = False
        return self._matcher.check_moves(conclusive)

    def close(self) -> str | None:
        """Closes the workflow's coroutine. If its code catches that and goes on, returns the file and line."""
        return self._context.run(self._runner.close)

    async def _main(self, arguments: Arguments | Exception) -> str:
        if isinstance(arguments, Exception):
            raise arguments
        result = await self._workflow.fn(*arguments[0], **arguments[1])
        if self._scope.unawaited:
            name = short_name(next(iter(self._scope.unawaited)).definition)
            raise InvalidInput(f"{name}(...) was called but never awaited, so it did not run", "Put `await` before it.")
        return self._workflow.signature.result.dump(result)

    def _catch_up(self, unseen: Unseen) -> None:
        if unseen.arguments is not None:
            self._resumed_after = unseen.resumed_after
            arguments = stored_values.load_arguments(self._workflow, unseen.arguments, self.shape_status)
            self._runner.root.coroutine = self._main(arguments)
            self._runner.ready.append((self._runner.root, None, None))
        for row in unseen.calls:
            self._add_recorded(row)
        self.calls = unseen.run.calls
        if unseen.parked is not None:
            self._found = [position for position in unseen.parked if position in self._waiting]
            self._parked = set(unseen.parked) - set(self._found)
        self._runner.run()
        cancel = unseen.run.cancel_order if (unseen.run.cancel_order or 0) > self.version else None
        for outcome in unseen.outcomes:
            if cancel is not None and cancel < outcome.order:
                cancel = None
                self._cancel()
            self._feed(outcome)
        if cancel is not None:
            self._cancel()
        for position in unseen.blocked:
            branch, call = self._waiting.get(position, (None, None))
            if branch and call and call.job and call.job.independent:
                self._runner.pass_over(branch)

    def _add_recorded(self, row: Recorded) -> None:
        self._matcher.count(row)
        if row.matching != DROPPED:
            self._add_open(row.position, row.kind)
            if row.branch in self._new and self._new[row.branch][2] == row.key:  # another worker recorded it first
                branch, call, _ = self._new.pop(row.branch)
                self._wait(branch, call, row.position, row.identity)
                return
        self._matcher.add(row)
        self._missing.add(row)

    def _record(self, branch: Branch, call: Call[Any], key: str) -> NewCall:
        """Gives a new call its position and identity, and from now on treats it as recorded."""
        self.calls += 1
        identity, follows = self._matcher.new_identity(key), branch.last
        self._add_open(self.calls, call.kind)
        self._wait(branch, call, self.calls, identity)
        return NewCall(
            self.calls,
            call.kind,
            call.definition,
            call.label,
            identity,
            branch.path,
            follows,
            call.arguments,
            joined(call.arguments),
            call.fingerprint,
            call.options,
        )

    def _add_open(self, position: int, kind: CallKind) -> None:
        self._open.add(position)
        if kind in WAITS:
            self._waits.add(position, kind)

    def _wait(self, branch: Branch, call: Call[Any], position: int, identity: str) -> None:
        self._waiting[position] = (branch, call)
        branch.last = position
        if call.kind in SIDE_EFFECTS:
            branch.last_effect = identity
        elif position in self._waits.unheard:
            self._waits.listen(position, call.options["signal"])
        if position in self._parked:
            self._parked.remove(position)
            self._found.append(position)
        if branch.failures is not None:
            self._failures.later_calls.append((position, branch.failures))

    def _feed(self, outcome: Outcome) -> None:
        position = outcome.position
        self._open.discard(position)
        if position in self._waits.positions:
            self._waits.remove(position)
        if self._resumed_after is not None and outcome.order > self._resumed_after:
            self._matcher.resumed = True
        if position in self._in_flight:
            self._in_flight.remove(position)
            self._raise_cancelled_if_ready()
        elif position in self._waiting:
            self._deliver(outcome)
        else:
            self._early[position] = outcome
        self._runner.run()

    def _deliver(self, outcome: Outcome) -> None:
        branch, call = self._waiting.pop(outcome.position)
        text = outcome.text and self._history.whole(outcome.text)
        self.outcomes_given += 1
        if text is None:
            self._raise_in(branch, Cancelled())
        elif outcome.state == _SUCCEEDED:
            loaded = stored_values.load_result(call.definition, call.codec, text, self.shape_status)
            if isinstance(loaded, Exception):
                # Do not raise this in the workflow. Its code could catch it, and take a path that it never took before.
                why = stored_values.reason(loaded)
                self._unreadable = self._unreadable or Conflict(outcome.position, unreadable=why)
            else:
                self._runner.ready.append((branch, loaded[0], None))
        else:
            branch.failures = FailureChain([outcome.position], branch.failures)
            self._raise_in(branch, self._failures.exception_for(outcome.position, call.kind, text))

    def _raise_in(self, branch: Branch, error: BaseException) -> None:
        self._runner.ready.append((branch, None, error))

    def _cancel(self) -> None:
        if self._ending is not None:
            return
        self._cancelled = True
        self._in_flight = set(self._waiting)
        branches = [branch for branch, _ in self._waiting.values()] + [branch for branch, _, _ in self._new.values()]
        self._to_cancel = sorted(branches, key=lambda branch: branch.path)
        self._waiting.clear()
        self._new.clear()
        for gather in self._runner.gathers.values():
            gather.cancelled = True
        self._raise_cancelled_if_ready()
        self._runner.run()

    def _raise_cancelled_if_ready(self) -> None:
        if not self._in_flight:
            self._runner.ready.extend((branch, None, Cancelled()) for branch in self._to_cancel)
            self._to_cancel = []

    def _on_call(self, branch: Branch, call: Call[Any]) -> None:
        if self._scope.unawaited.pop(call, True):
            self._refuse(branch, call, "was awaited twice", "Keep its result, or call it again.")
            return
        key, row = key_of(call, branch), None
        if self._matcher.has_history:
            key = self._recorded_key(key, call, branch)
            self._matcher.looks_ahead = self._replaying or bool(self._early)
            row = self._matcher.take(key, call, branch)
        branch.has_called = True
        if call.kind in SIDE_EFFECTS:
            # `_wait` replaces this once the call is recorded, but a cancellation may come first.
            branch.last_effect = self._matcher.provisional_identity(key)
        if row is not None:
            self._missing.discard(row)
            self._wait(branch, call, row.position, row.identity)
            if row.position in self._early:
                self._deliver(self._early.pop(row.position))
        elif call.refusal is not None:
            self._raise_in(branch, call.refusal)
        elif self.calls + len(self._new) >= calls.MAX_CALLS:
            self._raise_in(branch, calls.too_many_calls())
        elif call.job is not None and not self._is_served(call.definition):
            hint = "Define it before the worker starts; if it is another app's, add it with app.include(...)."
            self._refuse(branch, call, f"is not served by the workers of {self.run.app}", hint)
        else:
            self._new[branch.path] = (branch, call, key)

    def _recorded_key(self, key: str, call: Call[Any], branch: Branch) -> str:
        """The key under which the call was recorded. That is not `key` if its arguments' types have changed since."""
        unmatched = self._matcher.unmatched
        if not unmatched or unmatched.has(key) or call.job is None or call.label is not None:
            return key
        row = unmatched.successor(branch, call.definition) or self._missing.first_in(branch, call.definition)
        if row is None or row.labelled:
            return key
        stored = self._history.arguments(row.position)
        earlier = stored_values.recorded_fingerprint(call.job, stored, call.fingerprint, self.shape_status)
        return row.key if earlier is not None and key_of(call, branch, earlier) == row.key else key

    def _refuse(self, branch: Branch, call: Call[Any], why: str, hint: str) -> None:
        self._raise_in(branch, InvalidInput(f"{short_name(call.definition)}(...) {why}", hint))

    def _on_end(self, value: Any, error: BaseException | None) -> None:
        if error is None and not self._cancelled:
            self._ending = Ending(RunState.SUCCEEDED, value)
        elif error is None or (self._cancelled and isinstance(error, Cancelled)):
            self._ending = Ending(RunState.CANCELLED, None)
        else:
            ending = self._failures.ending(error)
            self._ending = Ending(RunState.CANCELLED, ending.outcome) if self._cancelled else ending
