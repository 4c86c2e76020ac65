"""Hands claims to a worker's threads, and runs each task until it ends or waits.

A slow task keeps its thread, and the commit that ends its claim takes the thread's next. A quick one leaves its last
write behind, and the thread goes on to the next task. Once none is left, one commit ends them all and claims their
successors, which `capacity.py` may let it prefetch.

An `async def` step leaves its thread while its coroutine runs, and is then recorded like a quick one.
"""

from __future__ import annotations

import copy
import functools
import threading
import time
from collections import deque
from collections.abc import Mapping

from orchestrator.errors import LedgerError, LedgerUnavailable
from orchestrator.ledger import Ledger, Transaction, attempts, claims
from orchestrator.ledger.claims import Claimer, Quarantined
from orchestrator.ledger.history import History
from orchestrator.ledger.shapes import ShapeStatus
from orchestrator.ledger.states import JobKind, TaskKind
from orchestrator.ledger.tasks import Claim
from orchestrator.tasks.assignments import KEY, Assignment, Handler, LastWrite, Routine, WorkerSlot
from orchestrator.tasks.attempt import Attempt
from orchestrator.tasks.capacity import Capacity
from orchestrator.tasks.committer import BATCH, Committer
from orchestrator.tasks.outages import PatientLedger
from orchestrator.tasks.turns import COMMIT, QUICK_TASK, SLOW_TASK, Turns

# A job is quick while its last task took less than this. For such a task, another thread costs more than it saves.
QUICK = 0.0005


def _giving_back(claim: Claim) -> Routine:
    """Takes the place of a prefetched task that has no thread after all, so that any worker may have it."""
    yield LastWrite.of(lambda tx: attempts.give_back(tx, claim), may_wait=True)
    return None


class Dispatcher:
    def __init__(self, ledger: Ledger, claimer: Claimer, capacity: Capacity) -> None:
        self.patient = PatientLedger(ledger)
        self.claimer = claimer  # replaced when the worker starts a new generation
        self.slots: list[WorkerSlot] = []
        self.paused = True  # while a suspect task must run alone
        self.closed = False  # no more tasks are claimed
        self._capacity = capacity
        self._committer = Committer(self.patient, capacity, self._is_quick, self._may_claim)
        self._guard = threading.Lock()
        self._turns = Turns(self._guard, self._has_work)
        self._idle = threading.Condition(self._guard)
        self._may_have_work = True
        self._quick: dict[str, bool] = {}  # by definition
        self._prefetchable = {
            name
            for name, policy in claimer.policies.items()
            if policy.kind != JobKind.EFFECT and not (policy.has_limits or policy.group_limits)
            if not capacity.is_async(TaskKind.STEP, name)
        }
        self._held: dict[tuple[int, int], Assignment] = {}
        self._abandoned: set[Assignment] = set()  # those of them that were given up, although their code may still run
        self._suspects: set[Assignment] = set()  # those that may be what crashes workers
        self._runnable: deque[Assignment] = deque()  # those that wait for a thread
        self._unwritten: list[Assignment] = []  # those whose last writes wait for a commit

    def add_slot(self, is_extra: bool = False) -> WorkerSlot:
        slot = WorkerSlot(is_extra)
        with self._guard:
            self.slots = [*self.slots, slot]
        return slot

    def _remove(self, slot: WorkerSlot) -> None:
        self.slots = [other for other in self.slots if other is not slot]
        self._turns.begin(slot, SLOW_TASK)
        self._idle.notify_all()

    def wake(self) -> None:
        with self._guard:
            self._may_have_work = True
            if self._has_work():
                self._turns.call()

    def pause(self, paused: bool) -> None:
        if paused != self.paused:
            with self._guard:
                self.paused = paused
            self.wake()

    def close(self) -> None:
        with self._guard:
            self.closed = True
        self.wake()  # each thread that ends wakes the next

    def has_claims(self) -> bool:
        """Returns whether any task is under way, apart from those that were given up."""
        with self._guard:
            return len(self._held) > len(self._abandoned)

    def wait_until_idle(self, timeout: float) -> bool:
        """Waits until no task is under way, and no thread is looking for one."""

        def is_idle() -> bool:
            is_looking = any(slot.busy and not slot.lost for slot in self.slots)
            return len(self._held) == len(self._abandoned) and not is_looking

        with self._guard:
            return self._idle.wait_for(is_idle, timeout)

    def needs_extra_thread(self) -> bool:
        """Whether every thread is taken. A timeout could then not cancel the very steps that hold them."""
        has_one = any(slot.is_extra and not slot.lost for slot in self.slots)
        return not (self.closed or self.paused or has_one or self.has_room(TaskKind.ADVANCE, ""))

    def has_room(self, kind: TaskKind, definition: str) -> bool:
        return self._capacity.has_room(kind, definition)

    def most_interruptions(self) -> int:
        """Returns the highest count among the suspects that are under way. With none, it is below `tasks.SUSPECT`."""
        with self._guard:
            return max((each.claim.interruptions for each in self._suspects - self._abandoned), default=0)

    def oldest_step(self) -> float | None:
        """Returns about when the step began that has been under way for longest."""
        with self._guard:
            steps = (each for each in self._held.values() if each.attempt and each not in self._abandoned)
            return min((each.since for each in steps), default=None)

    def running(self) -> list[Attempt]:
        """Returns the attempts whose code has not returned, including those that were given up."""
        with self._guard:
            return [attempt for each in self._held.values() if (attempt := each.attempt) and not attempt.returned]

    def all_claims(self) -> list[Claim]:
        """Returns every claim that this process may still act on, including those that were given up."""
        with self._guard:
            return [each.claim for held in self._held.values() for each in (held, held.next) if each]

    def abandon(self, claim: Claim) -> bool:
        """Stops counting a task that was given up. Returns whether it is on a thread, which is then lost."""
        key = claim.generation, claim.ticket
        with self._guard:
            if (assignment := self._held.get(key)) is None:
                return False
            self._abandoned.add(assignment)
            if slot := next((slot for slot in self.slots if slot.current is assignment and not slot.lost), None):
                slot.lost = True
            self._idle.notify_all()
        if self._capacity.release(key):
            self.wake()
        return slot is not None

    def assign(self, task: Quarantined) -> bool:
        """Claims a quarantined task for the next free thread. Returns whether it got the claim."""
        claimer = copy.copy(self.claimer)
        reservation = claimer.room = self._capacity.reserve([])

        def work(tx: Transaction) -> Claim | None:
            reservation.restart()
            return claims.claim_quarantined(tx, claimer, task.task)

        try:
            claim = self.patient.ledger.write(work)
        except BaseException:
            self._capacity.cancel(reservation)
            raise
        self._capacity.confirm(reservation, [claim] if claim else [])
        with self._guard:
            if claim and any(not slot.lost for slot in self.slots):  # otherwise the stopped worker gives it back
                self._suspects.add(assignment := Assignment(claim))
                self._hand_out([assignment], may_find_more=False)
                self._turns.call()
        return claim is not None

    def history(self, run: int) -> History:
        return History(self.patient.read, run, self.claimer.shapes.own)

    def shape_status(self, run: int, definition: str) -> ShapeStatus:
        return self.history(run).shape_status(definition)

    def _has_work(self) -> bool:
        if self._runnable or self._unwritten:
            return True
        if self.closed:  # the threads stay for the tasks that are on no thread, and then end
            return len(self._held) <= sum(slot.current is not None for slot in self.slots)
        return self._may_have_work and not self.paused

    def _is_quick(self, kind: TaskKind, definition: str) -> bool:
        return (kind != "reconcile" and self._quick.get(definition, False)) or self._capacity.is_async(kind, definition)

    def _may_prefetch(self, kind: TaskKind, definition: str) -> bool:
        """A claim counts against a limit, and prepares an effect's operation. So those are claimed only to start."""
        return definition in self._prefetchable and self._quick.get(definition, False)

    def take(self, slot: WorkerSlot) -> Assignment | None:
        """Ends the thread's last task, and blocks until it has another to begin or to go on with.

        None means that the thread should end.
        """
        if slot.current is not None and (following := self._end(slot, slot.current)):
            return following
        if slot.is_extra and self._may_claim(slot):
            claim = self.patient.write(lambda tx: claims.claim_racing(tx, self.claimer))
            if claim is not None:
                assignment = Assignment(claim)
                with self._guard:
                    slot.current = self._held[assignment.key] = assignment
                return assignment
        while True:
            with self._guard:
                if slot.is_extra or slot.lost:
                    self._remove(slot)
                    return None
                if not self._turns.may_go(slot):
                    slot.busy = False
                    self._idle.notify_all()
                    self._turns.wait(slot)
                slot.busy = True
                if self._runnable and len(self._unwritten) < BATCH:
                    return self._begin(slot, self._runnable.popleft())
                if self.closed and not self._unwritten:
                    self._remove(slot)
                    return None
                batch, self._unwritten = self._unwritten[:BATCH], self._unwritten[BATCH:]
                looks, self._may_have_work = self._may_have_work, False
                self._turns.begin(slot, COMMIT)
            self._commit_batch(slot, batch, looks)

    def _begin(self, slot: WorkerSlot, assignment: Assignment) -> Assignment:
        slot.current, claim = assignment, assignment.claim
        if assignment.routine is None and self._capacity.is_prefetched(assignment.key):
            returned = map(KEY, reversed(self._unwritten))
            if self.closed or not self._capacity.seat(claim, returned):
                assignment.routine = _giving_back(claim)
        is_quick = assignment.routine is not None or self._is_quick(claim.kind, claim.definition)
        self._turns.begin(slot, QUICK_TASK if is_quick else SLOW_TASK)
        return assignment

    def _end(self, slot: WorkerSlot, ended: Assignment) -> Assignment | None:
        """Returns the claim that came with the end of this one."""
        may_fit, following = not ended.is_written and self._capacity.release(ended.key), ended.next
        with self._guard:
            del self._held[ended.key]
            ended.next = ended.write = None  # an idle thread may still refer to it, and must not keep a whole run alive
            self._may_have_work |= may_fit
            if self._abandoned:
                self._abandoned.discard(ended)
            if was_suspect := ended in self._suspects:
                self._suspects.remove(ended)
            if following is None:
                slot.current = None
            else:
                self._held[following.key] = following
                self._begin(slot, following)
        if was_suspect:
            self.claimer.alarm(0)  # the next suspect may run now
        return following

    def run(self, slot: WorkerSlot, handlers: Mapping[TaskKind, Handler], frees_huey: bool) -> BaseException | None:
        """Runs the slot's task, and returns the exception that ended its attempt, if one did.

        If the slot is empty afterwards, the task goes on without this thread. With `frees_huey`, Huey need not hear
        any more of a task that only waits for its commit.
        """
        assignment = slot.current
        assert assignment is not None
        claim, routine, began = assignment.claim, assignment.routine, None
        if routine is None:
            routine = assignment.routine = handlers[claim.kind](assignment)
            began = time.monotonic()
        while True:
            error, assignment.error = assignment.error, None
            try:
                wait = routine.send(assignment.result) if error is None else routine.throw(error)
            except StopIteration as returned:
                ending: BaseException | None = returned.value
                return ending
            if not isinstance(wait, LastWrite):
                slot.current = None
                wait.start(functools.partial(self._resume, assignment))
                return None
            assignment.write = wait
            if began is not None:
                is_quick = self._quick[claim.definition] = wait.may_wait and time.monotonic() - began < QUICK
                wait.may_wait = is_quick and not self.closed
            if wait.may_wait and not claim.interruptions and self._leave_write(slot, assignment, frees_huey):
                return None
            self._commit_alone(slot, assignment)

    def _resume(self, assignment: Assignment) -> None:
        """An event loop may call this, as it never waits."""
        with self._guard:
            self._runnable.append(assignment)
            self._turns.call()

    def _leave_write(self, slot: WorkerSlot, assignment: Assignment, frees_huey: bool) -> bool:
        with self._guard:
            if slot.lost or slot.is_extra or self._turns.is_alone(slot):
                return False
            assignment.task = None if frees_huey else assignment.task
            self._unwritten.append(assignment)
            slot.current = None
        return True

    def _may_claim(self, slot: WorkerSlot) -> bool:
        return not (self.closed or self.paused or slot.lost)

    def _commit_alone(self, slot: WorkerSlot, assignment: Assignment) -> None:
        try:
            claimed, may_find_more = self._committer.commit(slot, self.claimer, (assignment,))
        except Exception as error:
            assignment.error = error
            return
        if claimed and assignment.next is None:
            assignment.next = claimed.pop(0)
        if claimed or may_find_more:
            with self._guard:
                self._hand_out(claimed, may_find_more)
                self._turns.call()

    def _commit_batch(self, slot: WorkerSlot, batch: list[Assignment], looks: bool) -> None:
        try:
            claimed, may_find_more = self._committer.commit(slot, self.claimer, batch, looks, self._may_prefetch)
        except Exception as error:
            if not batch:
                if not isinstance(error, LedgerUnavailable):
                    raise
                self.patient.log_outage(error)
                return
            if len(batch) > 1 and not isinstance(error, LedgerError):  # the fault must count only against its cause
                for each in batch:
                    self._commit_batch(slot, [each], looks and each is batch[-1])
                return
            for each in batch:
                each.error = error
            claimed, may_find_more = [], looks
        with self._guard:
            self._runnable.extendleft(reversed(batch))  # each may keep other tasks from its run's coroutine
            self._hand_out(claimed, may_find_more)

    def _hand_out(self, claimed: list[Assignment], may_find_more: bool) -> None:
        for each in claimed:
            self._held[each.key] = each
        self._runnable += claimed
        self._may_have_work |= may_find_more
