"""The tree of a workflow's branches. Each argument of a `gather` is one, and so is each task."""

from __future__ import annotations

import hashlib
from collections.abc import Coroutine, Iterable, Iterator
from contextvars import Context
from typing import Any

from orchestrator.ledger.history import Outcome, Recorded
from orchestrator.ledger.states import CallKind, StepState
from orchestrator.workflows.failure_chains import FailureChain, merged

TASKS = "t"  # in a path, stands in place of a gather's number


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=12).hexdigest()


class Branch:
    """The `path` "/0.2/t.1" means argument 2 of gather 0 and, of the tasks that this has made, the second."""

    # Most branches never change these, so they are class attributes, which makes a branch cheaper to create.
    awaited: Group | None = None  # the gather that it awaits, if any
    tasks: Group | None = None  # the tasks that it has made, if any
    gather_count = 0
    has_called = False
    has_history = False  # it has matched a recorded call of its own
    began_in_aftermath = False  # its first call was recorded after a failure that has since been resumed
    ended = False
    equal_call: Recorded | None = None  # a recorded call that equals its new call, but belongs to another branch
    is_ambiguous = False  # `equal_call` may be the same call after all
    is_in_call = False  # what it awaits, or last awaited, is a call or a gather, and nothing of asyncio's
    is_blocked = False  # it awaits a future, such as that of a lock
    is_stopping = False  # its call has been cancelled, and has no outcome yet
    position: int | None = None  # of the recorded call that it awaits
    _recorded_path: str | None = None

    def __init__(
        self, coroutine: Coroutine[Any, Any, Any] | None, context: Context, group: Group | None = None, index: int = 0
    ) -> None:
        self.coroutine = coroutine  # None for an argument that is a bare call
        self.context = context
        self.group = group
        self.index = index
        self.parent: Branch | None = None if group is None else group.parent
        self.path: str = "" if group is None else f"{group.path}.{index}"
        self.last: int = self.parent.last if self.parent else 0  # the position of its latest call
        self.last_effect: str = self.parent.last_effect if self.parent else ""  # the identity of its latest effect
        self.inherited_effect = self.last_effect
        self.failures: FailureChain | None = self.parent.failures if self.parent else None
        # For each argument of a `first` that it is in: the waits that have taken a signal since that last acted.
        self.taken_signals: tuple[list[int], ...] = self.parent.taken_signals if self.parent else ()

    @property
    def has_acted(self) -> bool:
        return self.last_effect != self.inherited_effect

    @property
    def is_task(self) -> bool:
        return self.parent is not None and self.group is self.parent.tasks

    def learn(self, failures: FailureChain | None, results_read: Iterable[Branch] = ()) -> None:
        """Its next calls follow these failures, and the effects of the tasks whose results it has read."""
        self.failures = merged(self.failures, failures)
        for task in results_read:
            if task.has_acted and task.last_effect != self.last_effect:
                is_next = task.inherited_effect == self.last_effect
                self.last_effect = task.last_effect if is_next else digest(f"{self.last_effect} {task.last_effect}")

    def follow_signals(self, kind: CallKind, outcome: Outcome) -> None:
        """Keeps `taken_signals` true when one of its calls has ended."""
        has_succeeded = outcome.state == StepState.SUCCEEDED
        for taken in self.taken_signals:
            if kind == CallKind.SIGNAL and has_succeeded:
                taken.append(outcome.position)
            elif kind == CallKind.CHILD or (kind == CallKind.EFFECT and has_succeeded):
                taken.clear()

    @property
    def recorded_path(self) -> str:
        """The path under which its calls were recorded. It differs from `path` if an edit has moved the branch."""
        return self._recorded_path or ("" if self.group is None else f"{self.group.recorded_path}.{self.index}")

    def paths(self) -> tuple[str, ...]:
        return (self.path,) if (recorded := self.recorded_path) == self.path else (recorded, self.path)

    def take_over(self, path: str) -> None:
        self._recorded_path = path
        if self.group is not None and not self.group.is_recorded:
            self.group.recorded_path = path.rpartition(".")[0]
        self.mark_matched()

    def mark_matched(self) -> None:
        self.has_history = True
        for branch in self.self_and_ancestors():
            if branch.group is None or branch.group.is_recorded:
                return
            branch.group.is_recorded = True

    def self_and_ancestors(self) -> Iterator[Branch]:
        branch: Branch | None = self
        while branch is not None:
            yield branch
            branch = branch.parent

    def self_and_awaiting(self) -> Iterator[Branch]:
        """Leaves out the ancestors from the nearest task's maker on, because those do not wait for this branch."""
        for branch in self.self_and_ancestors():
            yield branch
            if branch.is_task:
                return

    def is_in_recorded_group(self, below: Branch | None) -> bool:
        """Whether it is inside a group that is in the history. With `below`, only that ancestor's group counts."""
        groups = (each.group for each in self.self_and_ancestors() if each.group is not None)
        return any(each.is_recorded for each in groups if below in (None, each.parent))


class Group:
    """The branches of one `gather`, or the tasks that one branch has made."""

    size: int | None = None  # how many branches it will have, if that is known

    def __init__(self, parent: Branch, name: int | str) -> None:
        self.parent = parent
        self.path: str = f"{parent.path}/{name}"
        self.recorded_path: str = f"{parent.recorded_path}/{name}"
        self.is_recorded = False  # one of its branches has matched a call of its own
        self.started = 0
        self.running: dict[int, Branch] = {}

    def add(self, coroutine: Coroutine[Any, Any, Any] | None, context: Context) -> Branch:
        branch = self.running[self.started] = Branch(coroutine, context, self, self.started)
        self.started += 1
        return branch
