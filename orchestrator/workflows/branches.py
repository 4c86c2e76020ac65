"""The tree of a workflow's branches. Each argument of a `gather` is a branch, and awaits one thing at a time."""

from __future__ import annotations

import hashlib
import inspect
from collections.abc import Coroutine, Iterable, Iterator
from typing import Any

from orchestrator.errors import Cancelled
from orchestrator.ledger.history import Recorded
from orchestrator.workflows.calls import Call, Gather, Scope


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()


class FailureChain:
    """The failed calls that a branch has seen, latest first. Its next calls may be a reaction to them."""

    __slots__ = ("earlier", "positions")

    def __init__(self, positions: Iterable[int], earlier: FailureChain | None) -> None:
        self.positions = tuple(positions)
        self.earlier = earlier


class Branch:
    """The `path` "/0.2/1.0" means argument 2 of gather 0 and, inside that, argument 0 of gather 1."""

    # Most branches never change these, so they are class attributes, which makes a branch cheaper to create.
    awaited: ActiveGather | None = None  # the gather that it awaits, if any
    gather_count = 0
    has_called = False
    has_history = False  # it has matched a recorded call of its own
    began_in_aftermath = False  # its first call was recorded after a failure that has since been resumed
    ended = False
    equal_call: Recorded | None = None  # a recorded call that equals its new call, but belongs to another branch
    is_ambiguous = False  # `equal_call` may be the same call after all
    _recorded_path: str | None = None

    def __init__(self, coroutine: Coroutine[Any, Any, Any] | None, gather: ActiveGather | None = None, index: int = 0):
        self.coroutine = coroutine  # None for an argument that is a bare call
        self.gather = gather
        self.index = index
        self.parent: Branch | None = None if gather is None else gather.parent
        self.path: str = "" if gather is None else f"{gather.path}.{index}"
        self.last: int = self.parent.last if self.parent else 0  # the position of its latest call
        self.last_effect: str = self.parent.last_effect if self.parent else ""  # the identity of its latest effect
        self.failures: FailureChain | None = self.parent.failures if self.parent else None

    @property
    def recorded_path(self) -> str:
        """The path under which its calls were recorded. It differs from `path` if an edit has moved the branch."""
        return self._recorded_path or ("" if self.gather is None else f"{self.gather.recorded_path}.{self.index}")

    def paths(self) -> tuple[str, ...]:
        return (self.path,) if (recorded := self.recorded_path) == self.path else (recorded, self.path)

    def take_over(self, path: str) -> None:
        self._recorded_path = path
        if self.gather is not None and not self.gather.is_recorded:
            self.gather.recorded_path = path.rpartition(".")[0]
        self.mark_matched()

    def mark_matched(self) -> None:
        self.has_history = True
        for branch in self.self_and_ancestors():
            if branch.gather is None or branch.gather.is_recorded:
                return
            branch.gather.is_recorded = True

    def self_and_ancestors(self) -> Iterator[Branch]:
        branch: Branch | None = self
        while branch is not None:
            yield branch
            branch = branch.parent

    def is_in_recorded_gather(self, below: Branch | None) -> bool:
        """Whether it is inside a gather that is in the history. With `below`, only that ancestor's gather counts."""
        gathers = (each.gather for each in self.self_and_ancestors() if each.gather is not None)
        return any(each.is_recorded for each in gathers if below in (None, each.parent))


class ActiveGather:
    """A `gather` that is being awaited."""

    def __init__(self, request: Gather[Any], parent: Branch) -> None:
        self.request = request
        self.parent = parent
        self.path: str = f"{parent.path}/{parent.gather_count}"
        self.recorded_path: str = f"{parent.recorded_path}/{parent.gather_count}"
        self.is_recorded = False  # one of its branches has matched a call of its own
        parent.gather_count += 1
        parent.awaited = self
        self.started = 0
        self.running: dict[int, Branch] = {}
        self.passed_over: set[int] = set()  # the running branches that do not count toward the limit
        self.cancelled = False
        self._results: list[Any] = [None] * len(request.arguments)
        self._errors: list[BaseException] = []
        self._last = parent.last
        self._last_effects: list[str] = []
        self._failed: list[int] = []

    def may_start_another(self, ignore_limit: bool) -> bool:
        if self.cancelled or (self._errors and not self.request.keep_going):
            return False
        has_room = ignore_limit or len(self.running) - len(self.passed_over) < self.request.limit
        return has_room and self.started < len(self._results)

    def start_another(self) -> tuple[Branch, Any]:
        argument = self.request.arguments[self.started]
        branch = Branch(argument if inspect.iscoroutine(argument) else None, self, self.started)
        self.running[self.started] = branch
        self.started += 1
        return branch, argument

    def collect(self, branch: Branch, value: Any, error: BaseException | None) -> None:
        del self.running[branch.index]
        self.passed_over.discard(branch.index)
        self._last = max(self._last, branch.last)
        if branch.last_effect != self.parent.last_effect:
            self._last_effects.append(branch.last_effect)
        failures = branch.failures
        while failures is not None and failures is not self.parent.failures:
            self._failed += failures.positions
            failures = failures.earlier
        if error is None or (self.request.return_exceptions and isinstance(error, Exception)):
            self._results[branch.index] = value if error is None else error
        else:
            self._errors.append(error)

    def finish(self, scope: Scope) -> tuple[Any, BaseException | None]:
        """Returns the value or error for the parent's `await`. The parent inherits the effects and failures."""
        self.discard_unstarted(scope)
        self.parent.awaited, self.parent.last = None, self._last
        if self._last_effects:
            self.parent.last_effect = digest(" ".join(sorted(self._last_effects)))
        if self._failed:
            self.parent.failures = FailureChain(self._failed, self.parent.failures)
        if self.cancelled:
            return None, Cancelled()
        if not self._errors:
            return tuple(self._results), None
        first, *others = self._errors
        vars(first).setdefault("_other_errors", []).extend(others)
        return None, first

    def discard_unstarted(self, scope: Scope) -> None:
        unstarted = list(self.request.arguments[self.started :])
        while unstarted:
            argument = unstarted.pop()
            if isinstance(argument, Gather):
                unstarted += argument.arguments
            elif isinstance(argument, Call):
                scope.unawaited.pop(argument, None)
            else:
                argument.close()
