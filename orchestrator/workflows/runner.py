"""Runs the branches of a workflow's coroutine in a fixed order, and closes them when the run is unloaded."""

from __future__ import annotations

import contextlib
import inspect
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any

from orchestrator.workflows.branches import ActiveGather, Branch
from orchestrator.workflows.calls import Call, Gather, Scope
from orchestrator.workflows.failures import NOT_ASYNCIO
from orchestrator.workflows.missing_calls import MissingCalls

# A `finally` block makes a few calls. Code that makes more than this has caught GeneratorExit in a loop.
_MAX_DROPPED_CALLS = 100


class BranchRunner:
    """Calls `on_call` when a branch awaits a call, and `on_end` when the root branch returns or raises."""

    def __init__(
        self,
        root: Branch,
        scope: Scope,
        missing: MissingCalls,
        on_call: Callable[[Branch, Call[Any]], object],
        on_end: Callable[[Any, BaseException | None], object],
    ) -> None:
        self.root = self.current = root
        self.ready: deque[tuple[Branch, Any, BaseException | None]] = deque()  # with the value or error to give each
        self.gathers: dict[str, ActiveGather] = {}  # by path
        self.thread: int | None = None
        self._scope = scope
        self._missing = missing
        self._on_call = on_call
        self._on_end = on_end
        self._ignores_limits = False
        self._has_raised = False

    def run(self) -> None:
        """Runs every branch that is ready, until each one awaits something or ends."""
        self.thread = threading.get_ident()
        while self.ready:
            branch, value, error = self.ready.popleft()
            if branch.coroutine is None:
                self._finish(branch, value, error)
                continue
            self.current = branch
            try:
                request = branch.coroutine.send(value) if error is None else branch.coroutine.throw(error)
            except StopIteration as stop:
                self._finish(branch, stop.value, None)
            except BaseException as raised:
                self._finish(branch, None, raised)
            else:
                self._start(branch, request)
        self.thread = None

    def run_without_limits(self) -> bool:
        """Also starts the branches that a gather's `limit` holds back. Returns whether no branch raised."""
        self._ignores_limits, self._has_raised = True, False
        for gather in list(self.gathers.values()):
            self._fill(gather)
        self.run()
        return not self._has_raised

    def pass_over(self, branch: Branch) -> None:
        """Lets the next argument of the branch's gather start, although the branch has not ended."""
        if branch.gather is not None:
            branch.gather.passed_over.add(branch.index)
            self._fill(branch.gather)
            self.run()

    def _start(self, branch: Branch, request: Any) -> None:
        if isinstance(request, Call):
            self._on_call(branch, request)
        elif isinstance(request, Gather):
            gather = ActiveGather(request, branch)
            self.gathers[gather.path] = gather
            self._fill(gather)
        else:
            self.ready.append((branch, None, TypeError(NOT_ASYNCIO)))

    def _fill(self, gather: ActiveGather) -> None:
        while gather.may_start_another(self._ignores_limits):
            branch, argument = gather.start_another()
            self._missing.reconsider(branch)
            if branch.coroutine is None:
                self._start(branch, argument)
            else:
                self.ready.append((branch, None, None))
        if not gather.running:
            del self.gathers[gather.path]
            self.ready.append((gather.parent, *gather.finish(self._scope)))

    def _finish(self, branch: Branch, value: Any, error: BaseException | None) -> None:
        branch.ended = True
        self._has_raised |= error is not None
        self._missing.reconsider(branch)
        if branch.gather is None:
            self._on_end(value, error)
        else:
            branch.gather.collect(branch, value, error)
            self._fill(branch.gather)

    def close(self) -> str | None:
        """Closes every coroutine. If one catches GeneratorExit and goes on, returns its file and line."""
        branches = [self.root]
        for gather in self.gathers.values():
            gather.discard_unstarted(self._scope)
            branches += gather.running.values()
        places = [self._close(branch.coroutine) for branch in reversed(branches) if branch.coroutine is not None]
        # These refer to the driver. Without them it is freed at once, and need not wait for the garbage collector.
        del self._on_call, self._on_end, self._scope.may_be_recorded
        return next(filter(None, places), None)

    def _close(self, coroutine: Coroutine[Any, Any, Any]) -> str | None:
        chain, link = [], coroutine
        while inspect.iscoroutine(link):
            chain.append(link)
            link = link.cr_await  # type: ignore[assignment]
        self._scope.calls_to_drop = _MAX_DROPPED_CALLS
        with contextlib.suppress(BaseException):
            coroutine.close()
        place = None
        for link in chain:
            if link.cr_frame is not None:
                import ctypes

                # Leak it. The garbage collector would close it again outside its workflow, and it would loop for ever.
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(link))
                place = f"{link.cr_frame.f_code.co_filename}, line {link.cr_frame.f_lineno}"
        return place
