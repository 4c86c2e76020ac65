"""Gives a fixed order to the tasks of `asyncio.as_completed`, which makes them in the order of their addresses.

The tasks of one such call are alike until they start, so their coroutines can be handed out again before that.
"""

from __future__ import annotations

import asyncio.tasks
import re
import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

from orchestrator.errors import InvalidInput
from orchestrator.workflows.branches import Branch
from orchestrator.workflows.calls import Call
from orchestrator.workflows.places import awaiting_frames

_ARGUMENTS = {"as_completed": "fs", "_AsCompletedIterator.__init__": "aws"}  # before Python 3.13, and from it on
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


def _as_completed_frame(frame: FrameType | None) -> FrameType | None:
    while frame is not None and frame.f_globals is vars(asyncio.tasks):
        if frame.f_code.co_qualname in _ARGUMENTS:
            return frame
        frame = frame.f_back
    return None


class StartOrder:
    def __init__(self) -> None:
        self.batches: dict[FrameType, tuple[Any, list[Branch]]] = {}  # for each call: its argument and its tasks

    def note(self, task: Branch, depth: int) -> None:
        """`depth` is the number of frames between the caller and the code that asked the loop for the task."""
        if (frame := _as_completed_frame(sys._getframe(depth + 1))) is not None:
            if frame not in self.batches:
                self.batches[frame] = (frame.f_locals[_ARGUMENTS[frame.f_code.co_qualname]], [])
            self.batches[frame][1].append(task)

    def apply(self) -> None:
        """Call this before the tasks start. Raises `InvalidInput` if nothing tells the order of their coroutines."""
        batches, self.batches = self.batches, {}
        for given, tasks in batches.values():
            coroutines = [task.coroutine for task in tasks]
            if isinstance(given, Iterator | set | frozenset):
                ranks: dict[int, Any] = _by_description(coroutines)
            else:
                ranks = {id(each): index for index, each in reversed(list(enumerate(given)))}
            coroutines.sort(key=lambda each: ranks.get(id(_given(each)), 0))
            for task, coroutine in zip(tasks, coroutines, strict=True):
                task.coroutine = coroutine


def _given(coroutine: Any) -> Any:
    """asyncio wraps what is not a coroutine, such as a call."""
    frame = next(awaiting_frames(coroutine))
    return frame.f_locals["awaitable"] if frame.f_code.co_name == "_wrap_awaitable" else coroutine


def _by_description(coroutines: list[Any]) -> dict[int, str]:
    """An iterator's order is lost by now. Coroutines of the same function and arguments can change places freely."""
    ranks, seen = {}, dict[str, str]()
    for each in map(_given, coroutines):
        if isinstance(each, Call):
            exact = f"{each.definition} {each.label} {each.fingerprint}"
        elif frame := next(awaiting_frames(each), None):
            exact = f"{frame.f_code.co_qualname} {dict(frame.f_locals)!r}"
        else:
            exact = repr(each)
        rank = ranks[id(each)] = _ADDRESS.sub("", exact)
        if seen.setdefault(rank, exact) != exact:
            hint = "Give it a list, so that every replay starts them in the same order."
            raise InvalidInput("as_completed was given coroutines in an iterator or a set", hint)
    return ranks
