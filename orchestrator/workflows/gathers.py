"""The state of a `gather` or a `first` while it is awaited."""

from __future__ import annotations

import inspect
from asyncio import CancelledError
from typing import Any

from orchestrator.workflows.branches import Branch, Group, digest
from orchestrator.workflows.calls import Scope
from orchestrator.workflows.combinators import Gather, discard
from orchestrator.workflows.failure_chains import merged


class ActiveGather(Group):
    def __init__(self, request: Gather[Any], parent: Branch) -> None:
        super().__init__(parent, parent.gather_count)
        self.request = request
        self.size = len(request.arguments)
        parent.gather_count += 1
        parent.awaited = self
        self.passed_over: set[int] = set()  # the running branches that do not count toward the limit
        self.is_stopped = False  # its branches have been cancelled
        self.is_run_cancelled = False
        self._results: list[Any] = [None] * len(request.arguments)
        self._errors: list[BaseException] = []
        self._last = parent.last
        self._last_effects: list[str] = []
        self._failures = parent.failures

    def may_start_another(self, ignore_limit: bool) -> bool:
        if self.is_stopped or self.is_run_cancelled or (self._errors and not self.request.keep_going):
            return False
        has_room = ignore_limit or len(self.running) - len(self.passed_over) < self.request.limit
        return has_room and self.started < len(self._results)

    def start_another(self) -> tuple[Branch, Any]:
        argument = self.request.arguments[self.started]
        return self.add(argument if inspect.iscoroutine(argument) else None, self.parent.context), argument

    def collect(self, branch: Branch, value: Any, error: BaseException | None) -> bool:
        """Returns whether the other branches must now be cancelled."""
        del self.running[branch.index]
        self.passed_over.discard(branch.index)
        self._last = max(self._last, branch.last)
        if branch.has_acted:
            self._last_effects.append(branch.last_effect)
        if branch.failures is not self.parent.failures:
            self._failures = merged(self._failures, branch.failures)
        return self._keep(branch.index, value, error)

    def _keep(self, index: int, value: Any, error: BaseException | None) -> bool:
        if error is None or (self.request.return_exceptions and isinstance(error, Exception)):
            self._results[index] = value if error is None else error
        else:
            self._errors.append(error)
        return False

    def finish(self, scope: Scope) -> tuple[Any, BaseException | None]:
        """Returns the value or error for the parent's `await`. The parent inherits the effects and failures."""
        self.discard_unstarted(scope)
        self.parent.awaited, self.parent.last = None, self._last
        if self._last_effects:
            self.parent.last_effect = digest(" ".join(sorted(self._last_effects)))
        self.parent.learn(self._failures)
        return (None, CancelledError()) if self.is_run_cancelled else self._outcome()

    def _outcome(self) -> tuple[Any, BaseException | None]:
        if self.is_stopped and self.started < len(self._results):
            self._errors.append(CancelledError())
        if not self._errors:
            return tuple(self._results), None
        # An effect's failure is an outcome, which a cancellation must not hide.
        first, *others = sorted(self._errors, key=lambda error: self.is_stopped and isinstance(error, CancelledError))
        vars(first).setdefault("_other_errors", []).extend(others)
        return None, first

    def unused_signals(self) -> list[int]:
        """Once it has finished: the waits whose signals must be put back."""
        return []

    def discard_unstarted(self, scope: Scope) -> None:
        discard(self.request.arguments[self.started :], scope)


class ActiveRace(ActiveGather):
    """A `first`. The branch that ends first wins, and the race is over once the others have been cancelled."""

    def __init__(self, request: Gather[Any], parent: Branch) -> None:
        super().__init__(request, parent)
        self._winner: tuple[int, Any, BaseException | None] | None = None
        self._taken_signals: list[list[int]] = []

    def start_another(self) -> tuple[Branch, Any]:
        branch, argument = super().start_another()
        taken: list[int] = []
        self._taken_signals.append(taken)
        branch.taken_signals += (taken,)
        return branch, argument

    def _keep(self, index: int, value: Any, error: BaseException | None) -> bool:
        if self._winner is not None or (self.is_stopped and isinstance(error, CancelledError)):
            return False
        self._winner = (index, value, error)
        return not self.is_stopped

    def _outcome(self) -> tuple[Any, BaseException | None]:
        index, value, error = self._winner or (0, None, CancelledError())
        return ((index, value), None) if error is None else (None, error)

    def unused_signals(self) -> list[int]:
        winner = self._winner[0] if self._winner else None
        return [position for index, taken in enumerate(self._taken_signals) if index != winner for position in taken]
