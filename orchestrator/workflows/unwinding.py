"""Closing a workflow's coroutine while it is unfinished, as when its worker stops or needs the room."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Coroutine
from typing import Any

from orchestrator.workflows.calls import Scope

# A `finally` block makes a few calls. Code that makes more than this has caught GeneratorExit in a loop.
_MOST_DROPPED_CALLS = 100


def unwind(coroutine: Coroutine[Any, Any, Any], scope: Scope) -> str | None:
    """Calls that it makes meanwhile are dropped. If it will not end, this returns the place where it goes on."""
    chain, link = [], coroutine
    while inspect.iscoroutine(link):
        chain.append(link)
        link = link.cr_await  # type: ignore[assignment]
    scope.calls_to_drop = _MOST_DROPPED_CALLS
    with contextlib.suppress(BaseException):
        coroutine.close()
    place = None
    for link in chain:
        if link.cr_frame is not None:
            place = f"{link.cr_frame.f_code.co_filename}, line {link.cr_frame.f_lineno}"
            _keep_for_ever(link)
    return place


def _keep_for_ever(coroutine: object) -> None:
    """The garbage collector would close it again, outside its workflow, where nothing could stop its loop."""
    import ctypes

    ctypes.pythonapi.Py_IncRef(ctypes.py_object(coroutine))
