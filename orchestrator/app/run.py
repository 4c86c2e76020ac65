"""A handle on one run."""

from __future__ import annotations

import contextlib
import math
import time
from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeVar

from orchestrator.app.binding import Binding, refuse_in_workflow
from orchestrator.app.twins import async_twin
from orchestrator.errors import Duration, InvalidInput, LedgerUnavailable, RunBlocked, RunCancelled, RunFailed, seconds
from orchestrator.ledger import Ledger, Transaction, cancellation, reruns, resumption, run_events, shapes, waits
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.states import ENDED, ReportedState
from orchestrator.queries import run_details
from orchestrator.queries.event_reader import EventReader, load_value
from orchestrator.queries.records import RunEvent, RunInfo, RunStatus
from orchestrator.queries.run_status import NEWER_CODE, StatusReader
from orchestrator.tasks import tracing
from orchestrator.values import Codec, dump_untyped
from orchestrator.workers.sweep import sweep
from orchestrator.workflows.definitions import checked_name

if TYPE_CHECKING:
    from orchestrator.workers.worker import Worker

R = TypeVar("R", covariant=True)

_FIRST_PAUSE = 0.002
_LONGEST_PAUSE = 0.1


def is_at_rest(status: RunStatus) -> bool:
    """Returns whether it is pointless to wait, because the run has ended, or needs evidence or a person."""
    return status.state in ENDED or status.state == ReportedState.BLOCKED or status.held


def _pauses(timeout: Duration | None) -> Iterator[float]:
    """Returns the seconds to wait before each further look at a run. There is at least one."""
    deadline = math.inf if timeout is None else time.monotonic() + seconds(timeout, "timeout")

    def growing() -> Iterator[float]:
        pause = _FIRST_PAUSE
        while (left := deadline - time.monotonic()) > pause:
            yield pause
            pause = min(pause * 2, _LONGEST_PAUSE)
        yield max(left, 0.0)

    return growing()


class Run(Generic[R]):
    """A run in the ledger. Any process may hold one, and every method reads or writes the ledger."""

    id: str

    def __init__(self, binding: Binding, ledger: Ledger, row: RunRow) -> None:
        self.id = row.id
        self._binding = binding
        self._ledger = ledger
        self._n = row.n
        self._definition = row.definition
        self._worker: Worker | None = None

    def __repr__(self) -> str:
        return f"<Run {self.id}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    @property
    def state(self) -> str:
        return self.status().state

    def status(self) -> RunStatus:
        """Returns its present status, without its steps and operations."""
        with self._ledger.read() as tx:
            return StatusReader(tx, self._ledger).of(self._n)

    def info(self) -> RunInfo:
        """Returns all that `orchestrator show` prints about it."""
        with self._ledger.read() as tx:
            return run_details.run_info(StatusReader(tx, self._ledger), self._n)

    def result(self, timeout: Duration | None = None) -> R:
        """Waits for the result. Raises `RunFailed`, `RunCancelled`, `RunBlocked` (also when held) or `TimeoutError`."""
        refuse_in_workflow("result()")
        pauses = _pauses(timeout)
        if (found := self._poll(with_status=False)) is not None:
            return found[0]
        with self._ledger.watch(self._n) as changed:
            for pause in pauses:
                changed.wait(pause)
                changed.clear()
                if (found := self._poll(with_status=True)) is not None:
                    return found[0]
        raise self._timed_out(timeout)

    async def result_async(self, timeout: Duration | None = None) -> R:
        """Does what `result` does, without blocking the event loop."""
        import asyncio

        refuse_in_workflow("result_async()")
        pauses = _pauses(timeout)
        if (found := await asyncio.to_thread(self._poll, with_status=False)) is not None:
            return found[0]
        for pause in pauses:
            await asyncio.sleep(pause)
            if (found := await asyncio.to_thread(self._poll, with_status=True)) is not None:
                return found[0]
        raise self._timed_out(timeout)

    def _timed_out(self, timeout: Duration | None) -> TimeoutError:
        return TimeoutError(f"{self.id} has not ended after {seconds(timeout, 'timeout'):g} s; it is {self.state}")

    def _poll(self, with_status: bool) -> tuple[R] | None:
        """Returns the result in a tuple, if there is one. That is much cheaper than working out the status too."""
        if self._worker is not None and self._worker.failure is not None:
            raise self._worker.failure
        try:
            with self._ledger.read() as tx:
                stored = run_details.stored_result(tx, self._n)
                status = (
                    StatusReader(tx, self._ledger, whole=False).of(self._n) if with_status and stored is None else None
                )
        except LedgerUnavailable:  # the run outlasts a lost server, and so does whoever waits for it
            return None
        if stored is not None:
            definition = self._binding.definition(self._definition)
            return ((definition.signature.result if definition else Codec(Any, "the result")).load(stored),)
        if status is not None and is_at_rest(status):
            raise _why_no_result(status)
        if status is not None and self._worker is not None and status.waiting_for == NEWER_CODE:
            # No other worker takes a run while this process owns it.
            raise RunBlocked(
                f"{status.name} ({status.id}) waits for newer code: {status.detail}", _next(status), reason="newer_code"
            )
        return None

    def published(self, name: str, default: Any = None) -> Any:
        """Returns the latest value that the run has published under this name, or else `default`."""
        refuse_in_workflow("published()")
        stored = self._ledger.query(run_events.latest_value, self._n, checked_name(name, "the event's name"))
        return default if stored is None else load_value(stored)

    def events(self, after: int = 0, follow: bool = True) -> Iterator[RunEvent]:
        """Yields each event whose number is above `after`, in order. With `follow` it goes on until the run ends."""
        refuse_in_workflow("events()")
        return iter(EventReader(self._ledger, self._n, after, follow))

    def events_async(self, after: int = 0, follow: bool = True) -> AsyncIterator[RunEvent]:
        """Does what `events` does, for `async for`. It holds no thread while it waits."""
        refuse_in_workflow("events_async()")
        return aiter(EventReader(self._ledger, self._n, after, follow))

    def cancel(self, *, force: bool = False) -> None:
        """Asks it to stop and clean up. With `force` it ends at once, and its open operations stay open."""
        refuse_in_workflow("cancel()")
        sweep(self._ledger)
        self._ledger.write(lambda tx: cancellation.cancel(tx, self._n, force))

    def resume(
        self,
        *,
        treat_as: Literal["same", "new"] | None = None,
        drop_checkpoint: bool = False,
        force: bool = False,
        drop_unknown: bool = False,
    ) -> None:
        """Queues a held, blocked or failed run again, as `orchestrator resume` does. Raises `Refused` if it may not."""
        refuse_in_workflow("resume()")
        if treat_as not in (None, "same", "new"):
            raise InvalidInput(f"treat_as is {treat_as!r}", 'Give "same" or "new".')
        sweep(self._ledger)
        self._ledger.write(lambda tx: resumption.resume(tx, self._n, treat_as, drop_checkpoint, force, drop_unknown))

    def rerun(self, from_step: str | int, repeat_effects: bool = False) -> Run[R]:
        """Stores a new run that starts again at a call of this ended one, given by its name, label or position.

        Earlier calls keep their outcomes. So do later effects, children and started runs, unless `repeat_effects`.
        """
        refuse_in_workflow("rerun()")
        if isinstance(from_step, bool) or not isinstance(from_step, str | int):
            raise InvalidInput(f"the step to start from is {from_step!r}", "Give its name, its label or its position.")
        sweep(self._ledger)
        trace = tracing.current()
        row = self._ledger.write(lambda tx: reruns.rerun(tx, self._n, from_step, repeat_effects, trace))
        return Run(self._binding, self._ledger, row)

    def signal(self, name: str, value: Any = None, *, key: str | None = None) -> bool:
        """Sends a signal, which is kept until the workflow waits for it.

        A signal with a `key` is delivered once. For a duplicate, nothing is stored and this returns False.
        """
        refuse_in_workflow("signal()")
        checked_name(name, "the signal's name")
        if key is not None:
            checked_name(key, "the key", 500)
        stored = dump_untyped(value, f"the signal {name!r}")
        workflow = self._binding.definition(self._definition)
        digests = {} if workflow is None else workflow.shapes

        def send(tx: Transaction) -> bool:
            for definition, digest in digests.items():
                shapes.note(tx, definition, digest)
            return waits.send(tx, self._n, name, stored, key)

        return self._ledger.write(send)

    @contextlib.contextmanager
    def foreground(self, threads: int = 8, *, async_steps: int | None = None) -> Iterator[Self]:
        """Releases a hold, and executes the run in this process while the block lasts.

        While another live process executes it, this one only follows. Ctrl-C in the block holds the run.
        """
        from orchestrator.app.foreground import Foreground

        with Foreground(self._binding, threads, async_steps).resuming(self._n) as (_, worker):
            self._worker = worker
            try:
                yield self
            finally:
                self._worker = None

    status_async = async_twin(status)
    info_async = async_twin(info)
    published_async = async_twin(published)
    cancel_async = async_twin(cancel)
    resume_async = async_twin(resume)
    rerun_async = async_twin(rerun)
    signal_async = async_twin(signal)


def _next(status: RunStatus) -> str | None:
    return "Next: " + ", or ".join(status.next) if status.next else None


def _why_no_result(status: RunStatus) -> Exception:
    run = f"{status.name} ({status.id})"
    hint = _next(status)
    if status.state == ReportedState.CANCELLED:
        return RunCancelled(f"{run} was cancelled" + (f": {status.detail}" if status.detail else ""))
    if status.error is not None:
        error = RunFailed(
            f"{run} failed: {status.error.type}: {status.error.message}",
            hint,
            type=status.error.type,
            traceback=status.error.traceback,
        )
        if status.error.traceback:
            error.add_note(f"\nIn the run:\n{status.error.traceback.rstrip()}")
        return error
    what = f"blocked ({status.reason})" if status.reason else "held"
    return RunBlocked(f"{run} is {what}: {status.detail}", hint, reason=status.reason or "held")
