"""Driving one run's coroutine: events go in, in their recorded order, and decisions come out.

A first execution and a replay are the same code. A call that history has is matched; any other is new.
"""

from __future__ import annotations

import contextlib
import contextvars
import json
from collections import deque
from collections.abc import Callable
from typing import Any

from orchestrator.errors import Cancelled, InvalidInput, StepFailed
from orchestrator.ledger.history import Conflict, Decision, Ending, NewCall, Outcome, Unseen
from orchestrator.ledger.runs import short_name
from orchestrator.values import Codec
from orchestrator.workflows import calls, endings
from orchestrator.workflows.branches import Branch, Failures, Gathering
from orchestrator.workflows.calls import Call, Gather, Scope
from orchestrator.workflows.definitions import Definition
from orchestrator.workflows.matching import ACTS, Matcher


class Driver:
    """For one thread at a time. After `decide`, commit the decision or close the driver."""

    def __init__(self, workflow: Definition, history: Unseen, is_served: Callable[[str], bool]) -> None:
        self.run = history.run
        self.version = 0
        self.calls = 0
        self._workflow = workflow
        self._is_served = is_served
        self._scope = Scope(history.run.id)
        self._context = contextvars.Context()
        self._context.run(calls.scope.set, self._scope)
        self._matcher = Matcher()
        self._root = Branch(self._main(history.arguments or "{}"))
        self._runnable: deque[tuple[Branch, Any, BaseException | None]] = deque([(self._root, None, None)])
        self._gatherings: dict[str, Gathering] = {}
        self._new: dict[str, Branch] = {}  # by identity: made by the code, not recorded yet
        self._waiting: dict[int, Branch] = {}  # by position: made and recorded, no outcome yet
        self._kept: dict[int, Outcome] = {}  # outcomes whose calls have not been made yet
        self._open: set[int] = set()  # every recorded call that has no outcome, made or not
        self._waits: set[int] = set()  # those of them that are sleeps or signals
        self._parked: list[int] = []
        self._failed: list[int] = []
        self._answers: list[tuple[int, Failures]] = []
        self._cancelled = False
        self._doomed: list[Branch] = []  # they get `Cancelled` once the calls in `_in_flight` have outcomes
        self._in_flight: set[int] = set()
        self._unreadable: Conflict | None = None
        self._ending: Ending | None = None
        self.learn(history)

    async def _main(self, arguments: str) -> str:
        signature = self._workflow.signature
        args, kwargs = signature.load(arguments)
        result = await self._workflow.fn(*args, **kwargs)
        if self._scope.unawaited:
            name = short_name(next(iter(self._scope.unawaited)).definition)
            raise InvalidInput(f"{name}(...) was called but never awaited, so it did not run", "Put `await` before it.")
        return signature.result.dump(result)

    def learn(self, history: Unseen) -> None:
        self._context.run(self._learn, history)

    def _learn(self, history: Unseen) -> None:
        for recorded in history.calls:
            self._note_open(recorded.position, recorded.kind)
            if (branch := self._new.pop(recorded.identity, None)) is not None:
                self._wait(branch, recorded.position)
            else:
                self._matcher.add(recorded)
        self.calls = history.run.calls
        self._run()
        cancel = history.run.cancel_order if (history.run.cancel_order or 0) > self.version else None
        for outcome in history.outcomes:
            if cancel is not None and cancel < outcome.order:
                cancel = None
                self._cancel()
            self._feed(outcome)
        if cancel is not None:
            self._cancel()
        self.run, self.version, self._parked = history.run, history.run.version, history.parked

    def is_only_open_call(self, position: int) -> bool:
        return len(self._open) == 1 and position in self._waiting and not self._new and not self.run.held

    def awaits(self, position: int) -> bool:
        return position in self._waiting

    def suppose(self, position: int, result: str) -> None:
        """Feeds a success that is not recorded yet, as the next event."""
        self.version += 1
        self._context.run(self._feed, Outcome(self.version, position, "succeeded", result))

    def signal_codec(self, position: int) -> Codec:
        call = self._waiting[position].call
        assert call is not None
        return call.codec

    def decide(self) -> Decision:
        decision = Decision(self.version, self.calls, self.run.epoch)
        if self._unreadable is not None:
            decision.conflicts = [self._unreadable]
        elif self._ending is not None:
            decision.ending, decision.has_open_calls = self._ending, bool(self._open)
            decision.conflicts = self.uncalled_acts()
        else:
            decision.calls = [self._number(identity, branch) for identity, branch in self._new.items()]
            self._new.clear()
            decision.conflicts = self._matcher.conflicts(decision.calls, self._gatherings)
            if self._parked:
                decision.found = [position for position in self._parked if position in self._waiting]
                self._parked = []
            if self._waits:
                decision.has_waits = True
                waiting = ((at, self._waiting[at].call) for at in sorted(self._waits) if at in self._waiting)
                decision.listening = {at: c.options["signal"] for at, c in waiting if c and c.kind == "signal"}
        return decision

    def uncalled_acts(self) -> list[Conflict]:
        """Open effects and children that the code has not called so far."""
        return self._matcher.uncalled_acts(self._open, self._gatherings)

    def close(self) -> None:
        """Unwinds the coroutine. Calls that it makes meanwhile are dropped."""
        self._scope.closing = True
        branches = [self._root]
        for gathering in self._gatherings.values():
            gathering.discard_unstarted(self._scope)
            branches += gathering.running
        for branch in reversed(branches):
            if branch.coroutine is not None:
                with contextlib.suppress(BaseException):
                    self._context.run(branch.coroutine.close)

    def _number(self, identity: str, branch: Branch) -> NewCall:
        call = branch.call
        assert call is not None
        self.calls += 1
        self._note_open(self.calls, call.kind)
        self._wait(branch, self.calls)
        return NewCall(
            self.calls,
            call.kind,
            call.definition,
            call.label,
            identity,
            branch.path,
            call.arguments,
            call.fingerprint,
            call.options,
        )

    def _note_open(self, position: int, kind: str) -> None:
        self._open.add(position)
        if kind == "sleep" or kind == "signal":
            self._waits.add(position)

    def _wait(self, branch: Branch, position: int) -> None:
        self._waiting[position] = branch
        if branch.failures is not None:
            self._answers.append((position, branch.failures))

    def _feed(self, outcome: Outcome) -> None:
        position = outcome.position
        self._open.discard(position)
        self._waits.discard(position)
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
        if outcome.text is None:
            self._runnable.append((branch, None, Cancelled()))
        elif outcome.state == "succeeded":
            try:
                self._runnable.append((branch, call.codec.load(outcome.text), None))
            except Exception as error:
                # Raised in the workflow, this could be caught and send it down a path that it never took.
                why = error.message if isinstance(error, InvalidInput) else repr(error)
                self._unreadable = self._unreadable or Conflict(outcome.position, unreadable=why)
        else:
            fields = json.loads(outcome.text)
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
        self._doomed = sorted([*self._waiting.values(), *self._new.values()], key=lambda branch: branch.path)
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
        while self._runnable:
            branch, value, error = self._runnable.popleft()
            if branch.coroutine is None:
                self._finish(branch, value, error)
                continue
            try:
                request = branch.coroutine.send(value) if error is None else branch.coroutine.throw(error)
            except StopIteration as stop:
                self._finish(branch, stop.value, None)
            except BaseException as raised:
                self._finish(branch, None, raised)
            else:
                self._start(branch, request)

    def _start(self, branch: Branch, request: Any) -> None:
        if isinstance(request, Call):
            self._start_call(branch, request)
        elif isinstance(request, Gather):
            gathering = Gathering(request, branch)
            self._gatherings[gathering.path] = gathering
            self._fill(gathering)
        else:
            self._runnable.append((branch, None, TypeError(endings.NOT_ASYNCIO)))

    def _start_call(self, branch: Branch, call: Call[Any]) -> None:
        if self._scope.unawaited.pop(call, True):
            self._refuse(branch, call, "was awaited twice", "Keep its result, or call it again.")
            return
        identity = self._matcher.identify(call, branch)
        recorded = self._matcher.take(identity, call, branch)
        branch.call = call
        if recorded is not None:
            identity = recorded.identity
            self._wait(branch, recorded.position)
            if recorded.position in self._kept:
                self._deliver(self._kept.pop(recorded.position))
        elif self.calls + len(self._new) >= calls.MAX_CALLS:
            self._runnable.append((branch, None, calls.too_many_calls()))
        elif call.definition[0] != "/" and not self._is_served(call.definition):
            hint = "Define it before the worker starts; if it is another app's, add it with app.include(...)."
            self._refuse(branch, call, f"is not served by the workers of {self.run.app}", hint)
        else:
            self._new[identity] = branch
        if call.kind in ACTS:
            branch.after = identity

    def _refuse(self, branch: Branch, call: Call[Any], why: str, hint: str) -> None:
        self._runnable.append((branch, None, InvalidInput(f"{short_name(call.definition)}(...) {why}", hint)))

    def _fill(self, gathering: Gathering) -> None:
        while gathering.may_start_another():
            branch, argument = gathering.start_another()
            self._matcher.branch_started(branch.path)
            if branch.coroutine is None:
                self._start(branch, argument)
            else:
                self._runnable.append((branch, None, None))
        if not gathering.running:
            del self._gatherings[gathering.path]
            self._runnable.append((gathering.parent, *gathering.finish(self._scope)))

    def _finish(self, branch: Branch, value: Any, error: BaseException | None) -> None:
        if branch.gathering is not None:
            branch.gathering.collect(branch, value, error)
            self._fill(branch.gathering)
        elif error is None and not self._cancelled:
            self._ending = Ending("succeeded", value)
        elif error is None or (self._cancelled and isinstance(error, Cancelled)):
            self._ending = Ending("cancelled", None)
        else:
            ending = endings.failed(error, self._failed, self._answers)
            self._ending = Ending("cancelled", ending.outcome) if self._cancelled else ending
