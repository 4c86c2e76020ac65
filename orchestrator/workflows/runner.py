"""Runs the branches and the callbacks of a workflow in a fixed order, and delivers their cancellations.

What it does follows only from the outcomes that it is given, and from their order. In particular, a cancelled call
holds its branch until the ledger has an outcome for it, so it never matters which calls were recorded by then.
"""

from __future__ import annotations

import asyncio
import contextvars
import functools
from asyncio import CancelledError, _enter_task, _leave_task
from collections import deque
from typing import Any, Protocol

from orchestrator.errors import InvalidInput
from orchestrator.workflows import calls, combinators, failures, places
from orchestrator.workflows.branches import TASKS, Branch, Group
from orchestrator.workflows.calls import Call, Request, Scope
from orchestrator.workflows.combinators import Race
from orchestrator.workflows.failure_chains import END_OF_RUN, FailureChain
from orchestrator.workflows.futures import Future, Task
from orchestrator.workflows.gathers import ActiveGather, ActiveRace
from orchestrator.workflows.loop import Handle, Timer, WorkflowLoop
from orchestrator.workflows.start_order import StartOrder

MAX_YIELDS = 100_000  # `sleep(0)`s between two outcomes; a branch that yields after that waits for the next outcome
_MAX_RETRIES = 1000  # anyio may cancel a wait that asyncio's task group begins again, for as long as an effect takes


class Host(Protocol):
    """Whoever gives calls their outcomes, through `BranchRunner.resume`."""

    def on_call(self, branch: Branch, call: Call[Any]) -> None: ...
    def on_cancel(self, branch: Branch) -> None: ...
    def on_timer(self, branch: Branch, timer: Timer, seconds: float) -> None: ...
    def on_change(self, branch: Branch) -> None:
        """The branch has started, ended or made a task."""

    def on_unused_signals(self, positions: list[int]) -> None: ...


class BranchRunner:
    def __init__(self, host: Host, scope: Scope, has_loop: bool) -> None:
        context = contextvars.Context()
        context.run(calls.scope.set, scope)
        self.host = host
        self.scope = scope
        self.loop = WorkflowLoop(self, scope.run_id, has_loop)  # type: ignore[abstract]
        self.root = self.current = Branch(None, context)
        self.live: dict[Branch, Task] = {}  # every branch that has a coroutine and has not ended, oldest first
        self.tasks: dict[str, Branch] = {}  # by path: those of them that `create_task` made
        self.gathers: dict[str, ActiveGather] = {}  # by path
        self.result: tuple[Any, BaseException | None] | None = None  # of the root; its tasks may not have ended yet
        self.is_stopped = False
        self._start_order = StartOrder()
        self._spinning: list[Branch] = []
        self.yields = 0  # since the last outcome
        self._clean_up_tasks: set[Branch] = set()  # made by a task that was being cancelled
        self._leftovers: deque[Branch] = deque()  # once the root has ended: the tasks that may have to be cancelled
        self._ignores_limits = False
        self._has_raised = False

    def begin(self, main: Any) -> None:
        self.root.coroutine = main
        self._schedule(self.root)

    def resume(self, branch: Branch, value: Any = None, error: BaseException | None = None) -> None:
        """Gives a branch the outcome of its call. `run` then lets it go on."""
        self.loop.ready.append((branch, value, error))

    def resume_cancelled(self, branch: Branch) -> None:
        task = self.live.get(branch)
        self.resume(branch, None, CancelledError() if task is None else task.take_cancellation())

    def note_outcome(self) -> None:
        """The branches that have yielded too often may go on."""
        self.yields = 0
        while self._spinning:
            self.resume(self._spinning.pop(0))

    def run(self) -> None:
        """Runs everything that is ready, until each branch awaits something or has ended."""
        with self.loop:
            self._run_ready()
            if self.loop.refusal is not None and self.result is None and not self.live[self.root].cancelling():
                self.cancel(self.root)
                self._run_ready()
            if self._leftovers:
                self._cancel_leftovers()

    def _run_ready(self) -> None:
        loop, ready, has_stepped, retries = self.loop, self.loop.ready, False, 0
        while not self.is_stopped:
            if loop.to_cancel:
                # anyio cancels in the order of addresses, so the requests of one step are put in order first.
                tasks, loop.to_cancel = sorted(set(loop.to_cancel), key=hash), []
                for task in tasks:
                    self._deliver_cancellation(task)
            elif loop.retries and has_stepped and retries < _MAX_RETRIES:
                ready += loop.retries
                loop.retries, has_stepped, retries = [], False, retries + 1
            elif not ready:
                return
            elif isinstance(entry := ready.popleft(), Handle):
                loop.run_callback(entry)
            elif entry[0].coroutine is None:
                self._finish(*entry)
            else:
                self._step(*entry)
                has_stepped = True

    def run_without_limits(self) -> bool:
        """Also starts the branches that a gather's `limit` holds back. Returns whether no branch raised."""
        self._ignores_limits, self._has_raised = True, False
        for gather in list(self.gathers.values()):
            self._fill(gather)
        self.run()
        return not self._has_raised

    def pass_over(self, branch: Branch) -> None:
        """Lets the next argument of the branch's gather start, although the branch has not ended."""
        if isinstance(gather := branch.group, ActiveGather):
            gather.passed_over.add(branch.index)
            self._fill(gather)
            self.run()

    def _schedule(self, branch: Branch) -> Task:
        task = self.live[branch] = Task(self.loop, branch)
        self.resume(branch)
        return task

    def spawn(self, awaitable: Any, context: contextvars.Context) -> Task:
        maker = self.current
        if context.get(calls.scope) is None:
            context.run(calls.scope.set, self.scope)
        if maker.tasks is None:
            maker.tasks = Group(maker, TASKS)
        coroutine = combinators.awaiting(awaitable) if isinstance(awaitable, Request) else awaitable
        branch = maker.tasks.add(coroutine, context)
        self.tasks[branch.path] = branch
        if maker in self._clean_up_tasks or (maker in self.live and self.live[maker].cancelling()):
            self._clean_up_tasks.add(branch)
        self._start_order.note(branch, depth=2)
        self.host.on_change(maker)
        task = self._schedule(branch)
        asyncio._register_task(task)  # type: ignore[arg-type]
        return task

    def start_timer(self, timer: Timer, seconds: float) -> None:
        self.host.on_timer(self.current, timer, seconds)

    def _step(self, branch: Branch, value: Any, error: BaseException | None) -> None:
        task, coroutine, loop = self.live[branch], branch.coroutine, self.loop
        assert coroutine is not None
        if task._must_cancel:
            error = self._land_cancellation(task, error)
        self.current, request, has_ended = branch, None, True
        if loop.is_visible:
            _enter_task(loop, task)  # type: ignore[arg-type]
        try:
            if error is None:
                request = branch.context.run(coroutine.send, value)
            else:
                request = branch.context.run(coroutine.throw, error)
            has_ended = False
        except StopIteration as stop:
            value, error = stop.value, None
        except BaseException as raised:
            value, error = None, raised
        if loop.is_visible:
            _leave_task(loop, task)  # type: ignore[arg-type]
        self.current = self.root
        if self._start_order.batches:
            self._order_new_tasks()
        if has_ended:
            self._finish(branch, value, error)
        else:
            self._suspend(task, request)
            if self.result is not None:
                self._leftovers.append(branch)

    def _land_cancellation(self, task: Task, error: BaseException | None) -> BaseException | None:
        """Returns the error to raise in a task that has been cancelled. A call's outcome goes first."""
        branch = task.branch
        if branch.is_in_call and not isinstance(error, CancelledError):
            task.forget_scoped_cancellation()
            return error
        if not getattr(branch.coroutine, "cr_suspended", None) and not getattr(branch.coroutine, "gi_suspended", None):
            combinators.discard(combinators.requests_given_to(branch.coroutine), self.scope)
        return task.take_cancellation()

    def _order_new_tasks(self) -> None:
        try:
            self._start_order.apply()
        except InvalidInput as error:
            self.loop.refusal = self.loop.refusal or error

    def _suspend(self, task: Task, request: Any) -> None:
        branch = task.branch
        if type(request) is Future and request.sleep is not None:
            request.set_result(request.sleep[1])
            request = request.sleep[0]
        branch.is_in_call = isinstance(request, Request)
        if branch.is_in_call and task._must_cancel:
            combinators.discard([request], self.scope)
            self.resume_cancelled(branch)
        elif branch.is_in_call:
            self._start(branch, request)
        elif request is None:
            self._yield(branch)
        elif asyncio.isfuture(request) and request.get_loop() is self.loop and request is not task:
            request._asyncio_future_blocking = False
            task._fut_waiter, branch.is_blocked, self.loop.is_used = request, True, True
            request.add_done_callback(functools.partial(self._wake, task), context=branch.context)
            if task._must_cancel:
                self.loop.to_cancel.append(task)
        else:
            self._refuse(branch, f"{request!r}, which belongs to another event loop")

    def _yield(self, branch: Branch) -> None:
        self.yields += 1
        # anyio starts its threads without asking the loop, but it yields first.
        if any(each.f_code.co_name == "run_sync_in_worker_thread" for each in places.awaiting_frames(branch.coroutine)):
            self._refuse(branch, "a thread")
        elif self.yields > MAX_YIELDS:
            self._spinning.append(branch)
        else:
            self.resume(branch)

    def _refuse(self, branch: Branch, what: str) -> None:
        self.resume(branch, None, self.loop.refusal_of(what, places.of_waiting_code(branch)))

    def _wake(self, task: Task, future: asyncio.Future[Any]) -> None:
        branch, handle = task.branch, self.loop.handle
        if task._fut_waiter is not future or task.done():
            return
        assert handle is not None
        branch.learn(handle.failures, handle.results_read or ())
        task._fut_waiter, branch.is_blocked = None, False
        if task.has_passed_cancellation_on and isinstance(future, Task) and future._must_cancel:
            # The other task ended with an effect's outcome, before the cancellation could land in it.
            task._must_cancel = branch.is_in_call = True
        task.has_passed_cancellation_on = False
        self.loop.ready.appendleft((branch, None, None))

    def _start(self, branch: Branch, request: Any) -> None:
        if isinstance(request, Call):
            self.host.on_call(branch, request)
            return
        gather = (ActiveRace if isinstance(request, Race) else ActiveGather)(request, branch)
        self.loop.is_used |= isinstance(request, Race)
        self.gathers[gather.path] = gather
        self._fill(gather)

    def _fill(self, gather: ActiveGather) -> None:
        while gather.may_start_another(self._ignores_limits):
            branch, argument = gather.start_another()
            self.host.on_change(branch)
            if branch.coroutine is None:
                self._start(branch, argument)
            else:
                self._schedule(branch)
        if not gather.running:
            del self.gathers[gather.path]
            self.resume(gather.parent, *gather.finish(self.scope))
            if unused := gather.unused_signals():
                self.host.on_unused_signals(unused)

    def _finish(self, branch: Branch, value: Any, error: BaseException | None) -> None:
        branch.ended = True
        self.host.on_change(branch)
        if error is not None:
            self._has_raised = True
            failures.note_timeouts(error, branch.failures)
        task, group = self.live.pop(branch, None), branch.group
        if self.result is not None and branch.tasks is not None:
            self._leftovers += branch.tasks.running.values()
        if isinstance(group, ActiveGather):
            if group.collect(branch, value, error):
                self._stop(group, branch.failures)
            self._fill(group)
        elif group is None:
            self.result = (value, error)
            self._leftovers += self.tasks.values()
            branch.learn(FailureChain(END_OF_RUN))
        elif task is not None:
            del group.running[branch.index], self.tasks[branch.path]
            self._clean_up_tasks.discard(branch)
            task.end(value, error)
            return
        if task is not None:
            task.end(None, None)

    def cancel(self, branch: Branch) -> None:
        if (task := self.live.get(branch)) is not None:
            task.cancel()
        elif not branch.ended:
            self._stop_call(branch)

    def _deliver_cancellation(self, task: Task) -> None:
        if not task._must_cancel or task.done():
            return
        if task._fut_waiter is not None:
            if task._fut_waiter.cancel(task.cancel_message):
                task._must_cancel, task.has_passed_cancellation_on = False, True
        elif task.branch.is_in_call:
            self._stop_call(task.branch)
        elif task.branch in self._spinning:
            self._spinning.remove(task.branch)
            self.resume(task.branch)

    def _stop_call(self, branch: Branch) -> None:
        if isinstance(gather := branch.awaited, ActiveGather):
            self._stop(gather, branch.failures)
        else:
            self.host.on_cancel(branch)

    def _stop(self, gather: ActiveGather, cause: FailureChain | None) -> None:
        gather.is_stopped = True
        for branch in list(gather.running.values()):
            branch.learn(cause)
            self.cancel(branch)

    def _cancel_leftovers(self) -> None:
        """Cancels the tasks that the workflow has left, but for those that are cleaning up already.

        They go one by one, so that a task can cancel those that it made before this does.
        """
        while self._leftovers:
            branch = self._leftovers.popleft()
            is_needed = branch in self._clean_up_tasks and branch.parent in self.live
            if branch.is_task and branch in self.live and not self.live[branch].cancelling() and not is_needed:
                self.cancel(branch)
                self._run_ready()
