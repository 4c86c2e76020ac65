"""Unloads a workflow from memory. Its clean-up code runs, but the calls that this makes are never recorded."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any

from orchestrator.workflows.branches import Branch
from orchestrator.workflows.calls import Call
from orchestrator.workflows.futures import Task
from orchestrator.workflows.loop import Handle, Timer, close_generator
from orchestrator.workflows.runner import BranchRunner

# A `finally` block makes a few calls. Code that makes more than this has caught the error in a loop.
_MAX_DROPPED_CALLS = 100
_ROUNDS = 10  # clean-up may await futures and make tasks, which must be cancelled in their turn


class _Dropper:
    """Takes the driver's place, and cancels every call at once."""

    def __init__(self, runner: BranchRunner, awaiting: set[Branch]) -> None:
        self._runner = runner
        self._awaiting = awaiting
        self._calls_left = _MAX_DROPPED_CALLS * (len(runner.live) + 1)

    def on_call(self, branch: Branch, call: Call[Any]) -> None:
        self._calls_left -= 1
        if self._calls_left > 0:
            self._runner.resume_cancelled(branch)

    def on_cancel(self, branch: Branch) -> None:
        if branch in self._awaiting:
            self._awaiting.remove(branch)
            self._runner.resume_cancelled(branch)

    def on_timer(self, branch: Branch, timer: Timer, seconds: float) -> None:
        pass

    def on_change(self, branch: Branch) -> None:
        pass

    def on_unused_signals(self, positions: list[int]) -> None:
        pass


def unload(runner: BranchRunner, awaiting: set[Branch]) -> str | None:
    """`awaiting` has the branches that await calls. If some code refuses to end, returns its file and line."""
    loop, place = runner.loop, None
    loop.is_unloading, runner.is_stopped, runner.host = True, False, _Dropper(runner, awaiting)
    # asyncio's task groups and locks clean up after a cancellation. They do not expect to be closed.
    for _ in range(_ROUNDS):
        if not (loop.is_used and runner.live):
            break
        for task in runner.live.values():
            task.cancel()
        runner.run()
    if runner.live or loop.generators or loop.abandoned_generators:
        with loop:
            place = _close_all(runner)
    # These refer to each other. Without them the run is freed at once, and need not wait for the garbage collector.
    del runner.host, runner.scope.may_be_recorded, loop.scheduler
    loop.ready.clear()
    loop.retries.clear()
    return place


def _close_all(runner: BranchRunner) -> str | None:
    loop, places = runner.loop, []
    for gather in runner.gathers.values():
        gather.discard_unstarted(runner.scope)
    for _ in range(_ROUNDS):
        for task in reversed(list(runner.live.values())):
            places.append(_close(runner, task))
            del runner.live[task.branch]
            task.end(None, asyncio.CancelledError())
    generators = [(generator, runner.root) for generator in loop.abandoned_generators]
    for generator, branch in reversed([*generators, *(loop.generators or {}).items()]):
        _as_task(runner, Task(loop, branch), functools.partial(close_generator, generator))
    for entry in list(loop.ready):  # anyio forgets a task only in the task's callback
        if isinstance(entry, Handle):
            loop.run_callback(entry)
    return next(filter(None, places), None)


def _as_task(runner: BranchRunner, task: Any, close: Callable[[], object]) -> None:
    runner.current, runner.scope.calls_to_drop = task.branch, _MAX_DROPPED_CALLS
    if runner.loop.is_visible:
        asyncio._enter_task(runner.loop, task)
    with contextlib.suppress(BaseException):
        task.branch.context.run(close)
    if runner.loop.is_visible:
        asyncio._leave_task(runner.loop, task)


def _close(runner: BranchRunner, task: Task) -> str | None:
    coroutine = link = task.get_coro()
    chain = []
    while inspect.iscoroutine(link):
        chain.append(link)
        link = link.cr_await
    for _ in range(_ROUNDS):
        _as_task(runner, task, coroutine.close)
        if all(link.cr_frame is None for link in chain):
            return None
    import ctypes

    place = None
    for link in chain:
        if link.cr_frame is not None:
            # Leak it. The garbage collector would close it again outside its workflow, and it would loop for ever.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(link))
            place = f"{link.cr_frame.f_code.co_filename}, line {link.cr_frame.f_lineno}"
    return place
