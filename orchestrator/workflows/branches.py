"""The tree of a workflow's concurrency: each argument of a `gather` is a branch that awaits one thing at a time."""

from __future__ import annotations

import hashlib
import inspect
from collections.abc import Coroutine, Iterable
from typing import Any

from orchestrator.errors import Cancelled
from orchestrator.workflows.calls import Call, Gather, Scope


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()


class Failures:
    """The failed calls that a branch has seen, latest first. What it calls next may be an answer to them."""

    __slots__ = ("earlier", "positions")

    def __init__(self, positions: Iterable[int], earlier: Failures | None) -> None:
        self.positions = tuple(positions)
        self.earlier = earlier


class Branch:
    __slots__ = ("after", "call", "coroutine", "failures", "gathering", "gathers", "index", "path")

    def __init__(self, coroutine: Coroutine[Any, Any, Any] | None, gathering: Gathering | None = None, index: int = 0):
        self.coroutine = coroutine  # None for an argument that is a bare call
        self.gathering = gathering
        self.index = index
        self.path: str = "" if gathering is None else f"{gathering.path}.{index}"
        self.after: str = "" if gathering is None else gathering.parent.after  # the identity of its last effect
        self.failures: Failures | None = None if gathering is None else gathering.parent.failures
        self.gathers = 0
        self.call: Call[Any] | None = None


class Gathering:
    """A `gather` that is being awaited."""

    def __init__(self, request: Gather[Any], parent: Branch) -> None:
        self.request = request
        self.parent = parent
        self.path: str = f"{parent.path}/{parent.gathers}"
        parent.gathers += 1
        self.started = 0
        self.running: set[Branch] = set()
        self.cancelled = False
        self._results: list[Any] = [None] * len(request.arguments)
        self._errors: list[BaseException] = []
        self._afters: list[str] = []
        self._failed: list[int] = []

    def may_start_another(self) -> bool:
        if self.cancelled or (self._errors and not self.request.keep_going):
            return False
        return self.started < len(self._results) and len(self.running) < self.request.limit

    def start_another(self) -> tuple[Branch, Any]:
        argument = self.request.arguments[self.started]
        branch = Branch(argument if inspect.iscoroutine(argument) else None, self, self.started)
        self.started += 1
        self.running.add(branch)
        return branch, argument

    def collect(self, branch: Branch, value: Any, error: BaseException | None) -> None:
        self.running.remove(branch)
        if branch.after != self.parent.after:
            self._afters.append(branch.after)
        failures = branch.failures
        while failures is not None and failures is not self.parent.failures:
            self._failed += failures.positions
            failures = failures.earlier
        if error is None or (self.request.return_exceptions and isinstance(error, Exception)):
            self._results[branch.index] = value if error is None else error
        else:
            self._errors.append(error)

    def finish(self, scope: Scope) -> tuple[Any, BaseException | None]:
        """What the parent's `await` gets. The parent now follows every effect and failure of the branches."""
        self.discard_unstarted(scope)
        if self._afters:
            self.parent.after = digest(" ".join(sorted(self._afters)))
        if self._failed:
            self.parent.failures = Failures(self._failed, self.parent.failures)
        if self.cancelled:
            return None, Cancelled()
        if not self._errors:
            return tuple(self._results), None
        first, *others = self._errors
        vars(first).setdefault("_alongside", []).extend(others)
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
