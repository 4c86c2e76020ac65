"""The tree of a workflow's concurrency: each argument of a `gather` is a branch that awaits one thing at a time."""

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


class Failures:
    """The failed calls that a branch has seen, latest first. What it calls next may be an answer to them."""

    __slots__ = ("earlier", "positions")

    def __init__(self, positions: Iterable[int], earlier: Failures | None) -> None:
        self.positions = tuple(positions)
        self.earlier = earlier


class Branch:
    """Its `path` is like "/0.2/1.0": the third argument of the first gather, and in that the first of the second."""

    # Most branches keep these as they are, so they are not set for each.
    call: Call[Any] | None = None  # what it awaits, if that is a call
    awaited: Gathering | None = None  # what it awaits, if that is a gather
    gathers = 0
    has_called = False
    has_history = False  # it has matched a recorded call of its own
    began_in_aftermath = False  # its first call was recorded after a failure that has since been resumed
    ended = False
    rival: Recorded | None = None  # a recorded call that equals its new call, but is another branch's
    in_doubt = False  # whether the rival might be that very call after all
    _home: str | None = None

    def __init__(self, coroutine: Coroutine[Any, Any, Any] | None, gathering: Gathering | None = None, index: int = 0):
        self.coroutine = coroutine  # None for an argument that is a bare call
        self.gathering = gathering
        self.index = index
        self.parent: Branch | None = None if gathering is None else gathering.parent
        self.path: str = "" if gathering is None else f"{gathering.path}.{index}"
        self.last: int = self.parent.last if self.parent else 0  # the position of its latest call
        self.after: str = self.parent.after if self.parent else ""  # the identity of its latest effect
        self.failures: Failures | None = self.parent.failures if self.parent else None

    @property
    def home(self) -> str:
        """The path under which its calls were recorded. That is its own, unless an edit has moved it."""
        return self._home or ("" if self.gathering is None else f"{self.gathering.home}.{self.index}")

    def paths(self) -> tuple[str, ...]:
        return (self.path,) if (home := self.home) == self.path else (home, self.path)

    def take_over(self, path: str) -> None:
        self._home = path
        if self.gathering is not None and not self.gathering.is_recorded:
            self.gathering.home = path.rpartition(".")[0]
        self.found_its_history()

    def found_its_history(self) -> None:
        self.has_history = True
        for branch in self.lineage():
            if branch.gathering is None or branch.gathering.is_recorded:
                return
            branch.gathering.is_recorded = True

    def lineage(self) -> Iterator[Branch]:
        """Itself, and then each branch above it."""
        branch: Branch | None = self
        while branch is not None:
            yield branch
            branch = branch.parent

    def is_in_recorded_gather(self, below: Branch | None) -> bool:
        """Whether the history knows a gather that it is in; with `below`, the one that this ancestor awaits."""
        gatherings = (each.gathering for each in self.lineage() if each.gathering is not None)
        return any(each.is_recorded for each in gatherings if below in (None, each.parent))


class Gathering:
    """A `gather` that is being awaited."""

    def __init__(self, request: Gather[Any], parent: Branch) -> None:
        self.request = request
        self.parent = parent
        self.path: str = f"{parent.path}/{parent.gathers}"
        self.home: str = f"{parent.home}/{parent.gathers}"
        self.is_recorded = False  # one of its branches has matched a call of its own
        parent.gathers += 1
        parent.awaited = self
        self.started = 0
        self.running: dict[int, Branch] = {}
        self.cancelled = False
        self._results: list[Any] = [None] * len(request.arguments)
        self._errors: list[BaseException] = []
        self._last = parent.last
        self._afters: list[str] = []
        self._failed: list[int] = []

    def may_start_another(self, ignore_limit: bool) -> bool:
        if self.cancelled or (self._errors and not self.request.keep_going):
            return False
        return self.started < len(self._results) and (ignore_limit or len(self.running) < self.request.limit)

    def start_another(self) -> tuple[Branch, Any]:
        argument = self.request.arguments[self.started]
        branch = Branch(argument if inspect.iscoroutine(argument) else None, self, self.started)
        self.running[self.started] = branch
        self.started += 1
        return branch, argument

    def collect(self, branch: Branch, value: Any, error: BaseException | None) -> None:
        del self.running[branch.index]
        self._last = max(self._last, branch.last)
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
        self.parent.awaited, self.parent.last = None, self._last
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
