"""Feeds a run's events to its workflow in their recorded order, and collects what the workflow decides to do next.

A first execution and a replay use the same code. A call that is in the history gets its recorded outcome, and any
other call is new.
"""

from __future__ import annotations

import heapq
from asyncio import CancelledError
from collections.abc import Callable, Collection, Mapping
from typing import Any

from orchestrator.errors import InvalidInput
from orchestrator.ledger.history import (
    TIMER,
    Beginning,
    Conflict,
    Decision,
    Ending,
    History,
    NewCall,
    Outcome,
    Recorded,
    Unseen,
)
from orchestrator.ledger.large_values import joined
from orchestrator.ledger.runs import RunRow, short_name
from orchestrator.ledger.shapes import NewerShape, ShapeStatus
from orchestrator.ledger.states import CallKind, RunState, StepState
from orchestrator.values import Codec
from orchestrator.workflows import calls, endings, failures, stored_values
from orchestrator.workflows.branches import Branch
from orchestrator.workflows.calls import CONTINUE, SIDE_EFFECTS, WAITS, Call, Scope
from orchestrator.workflows.definitions import Definition
from orchestrator.workflows.failure_chains import FailureChain
from orchestrator.workflows.kept_matcher import KeptMatcher
from orchestrator.workflows.loop import Timer
from orchestrator.workflows.matcher import Matcher, Move, MoveCheck, key_of
from orchestrator.workflows.missing_calls import MissingCalls
from orchestrator.workflows.open_calls import OpenCalls
from orchestrator.workflows.run_cancellation import RunCancellation
from orchestrator.workflows.runner import BranchRunner
from orchestrator.workflows.stored_values import Arguments, NeedsNewerCode
from orchestrator.workflows.timers import Timers
from orchestrator.workflows.unloading import unload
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
        has_loop: bool = True,
    ) -> None:
        self.run = run
        self.version = 0
        self.calls = 0
        self.outcomes_given = 0  # if this does not grow while `thread` is set, the workflow's code is stuck
        self.quiet_until = 0.0  # none of the run's waits can end before this, if nothing else happens to the run
        self.needs_no_loop = False  # its synchronous code has refused to run under an event loop
        self._workflow = workflow
        self._history = history
        self._is_served = is_served
        self._scope = Scope(run.id, workflow, lambda call: self._matcher.may_have(call, self._runner.current))
        self._runner = BranchRunner(self, self._scope, has_loop)
        self._loop = self._runner.loop
        self._matcher: Matcher = Matcher(self._runner.root, self._runner.tasks, checked_moves)
        self._missing = MissingCalls(self._matcher)
        self._kept = None if run.rerun_of is None else KeptMatcher(history)
        self._timers = Timers()
        self._new: dict[str, tuple[Branch, Call[Any], str]] = {}  # by path: calls not yet recorded, with their keys
        self._waiting: dict[int, tuple[Branch, Call[Any]]] = {}  # by position: recorded calls that a branch awaits
        self._early: dict[int, Outcome] = {}  # outcomes of calls that the code has not made yet
        self._due: list[Outcome] = []  # a heap of those whose calls it has made since
        self._open = OpenCalls()
        self._failures = failures.FailureLog()
        self._resumed_after: int | None = None
        self._replaying = True
        self._cancellation: RunCancellation | None = None
        self._shape_statuses: dict[str, ShapeStatus] = {}
        self._newer: NewerShape | None = None
        self._unreadable: Conflict | None = None
        self._uncancelled: list[int] = []  # calls that were cancelled, although the code has not cancelled them
        # Before a run failed, each call that a timeout cancelled got an outcome. If one gets none now, then `resume`
        # has opened it again, and the timeout must start again too.
        self._old_timeout: int | None = None  # one from before the `resume`, while its firing is being replayed
        self._cut_short: dict[Branch, int] = {}  # the branches that wait for such an outcome, with the timeout
        self._ending: Ending | None = None

    @property
    def thread(self) -> int | None:
        """The thread that is running the workflow's code right now, if any."""
        return self._loop.thread

    @property
    def needs_newer_code(self) -> bool:
        """Whether it has stopped at a value that only newer code can read. It then takes no more events."""
        return self._newer is not None

    @property
    def has_waits(self) -> bool:
        return bool(self._open.waits)

    @property
    def is_listening(self) -> bool:
        return bool(self._open.listening)

    def is_only_running_call(self, position: int) -> bool:
        """Whether every other open call is a sleep or a wait for a signal, so that no step can end meanwhile."""
        return position in self._waiting and self._open.has_one_running() and not (self._new or self.run.held)

    def awaits(self, position: int) -> bool:
        return position in self._waiting and position not in self._open.to_cancel and self._newer is None

    def withdrawal(self, position: int) -> Exception | None:
        """Why a recorded call that the code awaits must not start, if the code makes it only to replay its outcome."""
        return self._waiting[position][1].details.get("withdrawn") if position in self._waiting else None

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
        self.quiet_until = 0.0
        try:
            self._catch_up(unseen)
        except NeedsNewerCode as error:
            self._newer = error.newer
        self.run, self.version, self.calls = unseen.run, unseen.run.version, unseen.run.calls
        self._replaying = False

    def speculate(self, position: int, result: str, at: float) -> Outcome:
        """Feeds a success that is not recorded yet, as the next event. It must be recorded as it is returned."""
        self.version += 1
        self._shape_statuses.clear()
        outcome = Outcome(self.version, position, _SUCCEEDED, result, at)
        try:
            self._feed(outcome)
        except NeedsNewerCode as error:
            self._newer = error.newer
        return outcome

    def decide(self) -> Decision:
        decision = Decision(self.version, self.calls, self.run.epoch, is_racing=self._loop.is_used)
        if self._newer is not None:
            decision.newer = self._newer
        elif self._unreadable is not None:
            decision.conflicts = [self._unreadable]
        elif self._cut_short or self._uncancelled:
            outdated = sorted(set(self._cut_short.values())) or self._uncancelled
            decision.conflicts = [Conflict(position, is_outdated=True) for position in outdated]
        else:
            if self._ending is None and not (self._new or self._waiting or self._timers or self._in_flight()):
                self._end()  # no outcome can ever come
            if self._ending is None and self._kept is not None:
                self._decide_calls_of_rerun(decision, self._kept)
            elif self._ending is None:
                self._decide_calls(decision)
            else:
                decision.ending, decision.has_open_calls = self._ending, bool(self._open.positions)
                decision.conflicts = self.uncalled_side_effects()
            self._open.add_to(decision)
        return decision

    def _decide_calls(self, decision: Decision) -> None:
        made = decision.calls = [self._record(branch, call, key) for branch, call, key in self._new.values()]
        if self._matcher.has_history:
            pairs = [(self._new[call.branch][0], call) for call in made]
            decision.conflicts = self._missing.conflicts(pairs, self._runner.gathers)
        self._new.clear()
        if self._timers.new:
            made += map(self._record_timer, list(self._timers.new))

    def _decide_calls_of_rerun(self, decision: Decision, kept: KeptMatcher) -> None:
        """A call that may be a kept one with other arguments waits while other branches may yet make the kept ones."""
        doubtful = dict.fromkeys(kept.pair(self._new.values(), self.calls))
        may_clear = bool(doubtful) and (
            any(call.kind not in WAITS for path, (_, call, _) in self._new.items() if path not in doubtful)
            or any(call.kind not in WAITS for _, call in self._waiting.values())
        )
        held_back = {path: self._new.pop(path) for path in doubtful} if may_clear else {}
        self._decide_calls(decision)
        if doubtful and not may_clear and not decision.conflicts:
            made = [call for call in decision.calls if call.branch in doubtful and call.definition != TIMER]
            decision.conflicts = kept.conflicts(made)
        self._new.update(held_back)
        kept.calls = self.calls

    def uncalled_side_effects(self) -> list[Conflict]:
        """The open effects and children that the code has not called so far."""
        return self._missing.uncalled_side_effects(self._open.positions, self._runner.gathers)

    def must_replay(self) -> bool:
        """Whether this driver must decide nothing, as when a recorded call may have gone to the wrong branch."""
        return self._newer is None and (self.needs_no_loop or self._matcher.has_unconfirmed_moves())

    def check_moves(self) -> dict[Move, MoveCheck]:
        """Starts the branches that limits hold back, to see which calls they make. Close the driver afterwards."""
        try:
            conclusive = self._runner.run_without_limits()
            self._run()
        except NeedsNewerCode:
            conclusive = False
        return self._matcher.check_moves(conclusive)

    def close(self) -> str | None:
        """Unloads the workflow's coroutines. If its code catches that and goes on, returns the file and line."""
        self._timers.clear()
        return unload(self._runner, {*self._awaiting(), *(self._cancellation.untold if self._cancellation else ())})

    def _in_flight(self) -> Collection[int]:
        return self._cancellation.in_flight if self._cancellation else ()

    def _awaiting(self) -> list[Branch]:
        return [branch for branch, _ in self._waiting.values()] + [branch for branch, _, _ in self._new.values()]

    async def _main(self, arguments: Arguments | Exception) -> str:
        if isinstance(arguments, Exception):
            raise arguments
        result = await self._workflow.fn(*arguments[0], **arguments[1])
        return self._workflow.signature.result.dump(result)

    def _begin(self, beginning: Beginning) -> None:
        self._resumed_after, self._loop.now = beginning.resumed_after, beginning.at
        arguments = stored_values.load_arguments(self._workflow, beginning.arguments, self.shape_status)
        self._runner.begin(self._main(arguments))

    def _catch_up(self, unseen: Unseen) -> None:
        if unseen.beginning is not None:
            self._begin(unseen.beginning)
        for row in unseen.calls:
            self._add_recorded(row)
        self.calls = unseen.run.calls
        if unseen.parked is not None:
            self._open.set_parked(unseen.parked, self._waiting)
        self._run()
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
        if row.definition == TIMER:
            self._timers.add_recorded(row)
            if row.matching != DROPPED:
                self._open.add_timer(row.position)
            return
        self._matcher.count(row)
        if row.matching != DROPPED:
            self._open.add(row.position, row.kind)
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
        self._open.add(self.calls, call.kind)
        if call.kind in WAITS:
            self.quiet_until = 0.0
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
            call.details,
        )

    def _record_timer(self, identity: str) -> NewCall:
        self.calls += 1
        self._open.add_timer(self.calls)
        self.quiet_until = min(self.quiet_until, self._timers.new[identity][0].due)
        return self._timers.record(identity, self.calls)

    def _wait(self, branch: Branch, call: Call[Any], position: int, identity: str) -> None:
        self._waiting[position] = (branch, call)
        branch.last = branch.position = position
        if call.kind in SIDE_EFFECTS:
            branch.last_effect = identity
        self._open.reach(position, call)
        if branch.failures is not None:
            self._failures.note_call(position, branch.failures)
        if branch.is_stopping:
            self._open.cancel(position)

    def _feed(self, outcome: Outcome) -> None:
        position = outcome.position
        self._open.remove(position)
        if self._resumed_after is not None and outcome.order > self._resumed_after:
            self._matcher.resumed = True
        if self._cancellation and position in self._cancellation.in_flight:
            self._cancellation.in_flight.remove(position)
            self._cancellation.tell_if_ready(self._run)
        elif position in self._waiting or position in self._timers.waiting:
            self._deliver(outcome)
        else:
            self._early[position] = outcome
        self._run()

    def _take_early(self, position: int) -> None:
        """The code has made a call whose outcome came earlier, as it may after an edit or a `resume`."""
        outcome = self._early.pop(position)
        if self._loop.is_used:  # its calls may race each other, so they must end in their recorded order
            heapq.heappush(self._due, outcome)
        else:
            self._deliver(outcome)

    def _run(self) -> None:
        runner = self._runner
        runner.run()
        while self._due and not runner.is_stopped:
            outcome = heapq.heappop(self._due)
            if outcome.position in self._waiting or outcome.position in self._timers.waiting:
                self._deliver(outcome)
                runner.run()
        if runner.result is not None and self._ending is None and not runner.tasks:
            self._end()

    def _deliver(self, outcome: Outcome) -> None:
        position = outcome.position
        self.outcomes_given += 1
        self._old_timeout = None
        if self._runner.yields:
            self._runner.note_outcome()
        if outcome.ended_at > self._loop.now:
            self._loop.now = outcome.ended_at
        if position not in self._waiting:
            self._fire(self._timers.waiting[position], outcome)
            return
        branch, call = self._waiting.pop(position)
        was_stopping, branch.is_stopping, branch.position = branch.is_stopping, False, None
        if was_stopping:
            self._cut_short.pop(branch, None)
            if call.kind != CallKind.SIGNAL or outcome.state != _SUCCEEDED:  # a signal is yet to be put back
                self._open.to_cancel.discard(position)
        if branch.taken_signals and not (was_stopping and call.kind == CallKind.SIGNAL):
            branch.follow_signals(call.kind, outcome)
        if was_stopping and (outcome.text is None or call.kind not in SIDE_EFFECTS):
            self._runner.resume_cancelled(branch)
        elif outcome.text is not None:
            self._give(branch, call, outcome, self._history.whole(outcome.text))
        elif self._cancellation:
            self._runner.resume(branch, error=CancelledError())
        else:
            self._uncancelled.append(position)

    def _give(self, branch: Branch, call: Call[Any], outcome: Outcome, text: str) -> None:
        if outcome.state != _SUCCEEDED:
            branch.failures = FailureChain(outcome.position, branch.failures)
            self._runner.resume(branch, error=self._failures.exception_for(outcome.position, call.kind, text))
            return
        loaded = stored_values.load_result(call.definition, call.codec, text, self.shape_status)
        if isinstance(loaded, Exception):
            # Do not raise this in the workflow. Its code could catch it, and take a path that it never took before.
            why = stored_values.reason(loaded)
            self._unreadable = self._unreadable or Conflict(outcome.position, unreadable=why)
        else:
            self._runner.resume(branch, loaded[0])

    def _fire(self, timer: Timer, outcome: Outcome) -> None:
        self._timers.remove(timer)
        if outcome.state == _SUCCEEDED:
            timer.failures = FailureChain(outcome.position, timeout_order=outcome.order)
            self._loop.now = max(self._loop.now, timer.due)
            self._loop.ready.append(timer)
            self._old_timeout = outcome.position if outcome.order <= (self._resumed_after or 0) else None

    def _cancel(self) -> None:
        if self._ending is None:
            self._cancellation = RunCancellation(self._runner, self._waiting, self._awaiting())
            self._waiting.clear()
            self._new.clear()
            self._timers.clear()
            self._cancellation.tell_if_ready(self._run)

    def on_cancel(self, branch: Branch) -> None:
        if self._cancellation and branch in self._cancellation.untold:
            self._cancellation.tell(branch)
        elif not branch.is_stopping and (branch.position is not None or branch.path in self._new):
            branch.is_stopping = True
            if branch.position is not None:
                self._open.cancel(branch.position)
            if self._old_timeout is not None:
                self._cut_short[branch] = self._old_timeout

    def on_timer(self, branch: Branch, timer: Timer, seconds: float) -> None:
        timer.on_cancel = self._drop_timer
        if (position := self._timers.start(branch, timer, seconds)) is not None and position in self._early:
            self._take_early(position)

    def _drop_timer(self, timer: Timer) -> None:
        if (position := self._timers.remove(timer)) is not None:
            self._open.remove(position)
            self._open.timers_to_drop.add(position)

    def on_change(self, branch: Branch) -> None:
        self._missing.reconsider(branch)

    def on_unused_signals(self, positions: list[int]) -> None:
        self._open.signals_to_return += positions

    def on_call(self, branch: Branch, call: Call[Any]) -> None:
        if self._scope.unawaited.pop(call, True):
            self._refuse(branch, call, "was awaited twice", "Keep its result, or call it again.")
            return
        if call.definition == CONTINUE:
            self._continue_as_new(branch, call)
            return
        key, row = key_of(call, branch), None
        if self._matcher.has_history:
            key = self._recorded_key(key, call, branch)
            self._matcher.may_have_skipped = (
                self._loop.has_cancelled and self._resumed_after is not None and not self._cancellation
            )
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
                self._take_early(row.position)
        elif call.refusal is not None:
            self._runner.resume(branch, error=call.refusal)
        elif self.calls - self.run.cleared_calls + len(self._new) >= calls.MAX_CALLS:
            self._runner.resume(branch, error=calls.too_many_calls())
        elif call.job is not None and not self._is_served(call.job.key):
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
        self._runner.resume(branch, error=InvalidInput(f"{short_name(call.definition)}(...) {why}", hint))

    def _continue_as_new(self, branch: Branch, call: Call[Any]) -> None:
        open_calls = [made for _, made in self._waiting.values()] + [made for _, made, _ in self._new.values()]
        if self._cancellation or self._runner.result is not None:
            self._runner.resume(branch, error=CancelledError())
        elif open_calls:
            why = f"was called while {short_name(open_calls[0].definition)}(...) is open"
            self._refuse(branch, call, why, "Await every other call first, or cancel its task and await that.")
        else:
            self._ending = Ending(RunState.OPEN, None, arguments=call.arguments)
            self._runner.is_stopped = True

    def _end(self) -> None:
        _, error = self._runner.result or (None, None)
        if error is not None and self._loop.is_visible and not self._loop.is_used:
            self.needs_no_loop = failures.needs_no_loop(error)
        self._ending = endings.ending_of(self._runner, self._failures, self._cancellation is not None)
