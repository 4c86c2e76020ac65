"""Finds the line of the user's code that a message about a workflow should name."""

from __future__ import annotations

import os
import sys
import sysconfig
import traceback
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import Any

from orchestrator.workflows.branches import Branch


def awaiting_frames(awaitable: Any) -> Iterator[FrameType]:
    """Yields the frames of a suspended coroutine and of those that it awaits, outermost first."""
    while frame := getattr(awaitable, "cr_frame", None) or getattr(awaitable, "gi_frame", None):
        yield frame
        awaitable = getattr(awaitable, "cr_await", None) or getattr(awaitable, "gi_yieldfrom", None)


def of_waiting_code(branch: Branch, inner: Iterable[FrameType] = ()) -> str:
    """A task may run only a library's code. The line is then the one at which the task's maker waits."""
    frames, each = list(inner), branch
    while True:
        frames += reversed(list(awaiting_frames(each.coroutine)))
        if each.parent is None:
            break
        each = each.parent
    engine = os.path.join(os.path.dirname(os.path.dirname(__file__)), "")
    standard, installed = sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")
    paths = [(frame.f_code.co_filename, frame.f_lineno) for frame in frames]
    paths = [(path, line) for path, line in paths if not path.startswith(engine)]
    # An app that is itself installed looks like a library, and its line is then the outermost one.
    path, line = next(
        (place for place in paths if not place[0].startswith((standard, installed))),
        next((place for place in reversed(paths) if not place[0].startswith(standard)), ("its code", 0)),
    )
    return f"{path}, line {line}" if line else path


def of_running_code(branch: Branch) -> str:
    stack = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    outermost = next(awaiting_frames(branch.coroutine), None)
    frames = []
    for frame in stack:
        frames.append(frame)
        if frame is outermost:
            return of_waiting_code(branch, frames)
    return of_waiting_code(branch)
