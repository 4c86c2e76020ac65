"""The commit that ends some of a worker's claims, and makes its next ones."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from orchestrator.ledger import Transaction, attempts, claims, events
from orchestrator.ledger.advances import Advanced
from orchestrator.ledger.attempts import Success
from orchestrator.ledger.claims import Claimer
from orchestrator.ledger.tasks import Claim
from orchestrator.storage.events import Event
from orchestrator.tasks import event_log
from orchestrator.tasks.assignments import KEY, Assignment, LastWrite, WorkerSlot
from orchestrator.tasks.capacity import Capacity, TaskTest
from orchestrator.tasks.outages import PatientLedger

BATCH = 128  # the most claims that one commit makes, and the most that it ends
# A worker stays with one run for this many seconds. Then it looks whether a more urgent task is ready.
_SLICE = 0.2
# A worker that keeps up with a stream of small jobs would commit once for each, and halve their submitter's share of
# the disk. So it waits this long before its next commit, which then takes several.
_LINGER = 0.004


_Ended = tuple[Any, Claim | None, Sequence[Event]]  # a last write's result, and the next step or else its events
_Written = tuple[list[_Ended], list[Claim], list[Claim]]  # with all the next steps, and the claims from the queue


class Committer:
    def __init__(
        self, patient: PatientLedger, capacity: Capacity, is_quick: TaskTest, may_claim: Callable[[WorkerSlot], bool]
    ) -> None:
        self._patient = patient
        self._capacity = capacity
        self._is_quick = is_quick
        self._may_claim = may_claim
        self._follows_stream = False

    def commit(
        self,
        slot: WorkerSlot,
        claimer: Claimer,
        batch: Sequence[Assignment],
        looks: bool = False,
        may_prefetch: TaskTest | None = None,
    ) -> tuple[list[Assignment], bool]:
        """Commits the last write of each assignment, and gives it its result and its run's next step.

        It claims from the queue too if that leaves a place free, or if it `looks`. It returns those claims, and whether
        another look may find a task that fits.
        """
        writes = [each.write for each in batch if each.write]
        if self._follows_stream and writes and all(each.may_wait for each in writes):
            time.sleep(_LINGER)
        if slot.claimer is None or slot.claimer.generation != claimer.generation:
            slot.claimer = copy.copy(claimer)
        claimer = slot.claimer
        reservation = claimer.room = self._capacity.reserve(map(KEY, batch), may_prefetch)
        if not batch and reservation.is_full():
            return [], False
        too_old = time.monotonic() - _SLICE

        def work(tx: Transaction) -> _Written:
            reservation.restart()
            is_open = self._may_claim(slot) and not slot.is_extra
            ended, following = _end_all(tx, batch, writes, claimer, too_old if is_open else math.inf)
            if is_open and (looks or len(following) < len(batch)):
                return ended, following, claims.claim_batch(tx, claimer, BATCH, self._is_quick)
            return ended, following, []

        # Only a write that goes straight on to its run's next step is sure to wait for no other run's lock.
        may_share = len(batch) == 1 and writes[0].is_simple and batch[0].since > too_old and not looks
        write = self._patient.ledger.group_commit if may_share else self._patient.ledger.write
        try:
            # With no outcome to record, nothing is lost if this fails, so it does not wait out an outage.
            ended, following, made = self._patient.retrying(write, work) if batch else write(work)
        except BaseException:
            self._capacity.cancel(reservation)
            raise
        may_fit = self._capacity.confirm(reservation, following + made)
        for index, assignment in enumerate(batch):
            assignment.result, next_step, committed = ended[index]
            assignment.is_written = True
            if next_step is None:
                event_log.log(assignment.claim, committed)
            else:
                assignment.next = Assignment(next_step, assignment.since)
        if not made:
            self._follows_stream = False
            return [], may_fit
        is_cut_short = len(made) == BATCH or not self._is_quick(made[-1].kind, made[-1].definition)
        has_caught_up = bool(batch) and not is_cut_short and not reservation.is_full()
        self._follows_stream = has_caught_up and any(map(_is_new_job, made))
        if looks or len(made) > 1 or len(batch) > 1:  # one task in place of one tells nothing new of the queue
            may_fit |= is_cut_short
        return list(map(Assignment, made)), may_fit


def _is_new_job(claim: Claim) -> bool:
    run = claim.whole_run or (claim.history and claim.history.run)
    return run is not None and run.parent is None


def _end_all(
    tx: Transaction, batch: Sequence[Assignment], writes: Sequence[LastWrite], claimer: Claimer, too_old: float
) -> tuple[list[_Ended], list[Claim]]:
    """A run goes on to its next step only if it was taken from the queue after `too_old`."""
    if len(batch) > 1:
        claims.lock_runs(tx, [each.claim for each in batch])
    if successes := [write.work for write in writes if isinstance(write.work, Success)]:
        attempts.succeed_together(tx, successes)
    ended: list[_Ended] = []
    following = []
    for assignment, write in zip(tx.independent(batch), writes, strict=True):
        start, result = len(tx.events), None
        if not isinstance(write.work, Success):
            result = write.work(tx, claimer if assignment.since > too_old else None)
        if type(result) is Advanced and result.next is not None:
            following.append(result.next)
            ended.append((result, result.next, ()))
            continue
        if claimer.policies[assignment.claim.definition].concurrency is not None:
            tx.emit(events.LIMIT_FREED, assignment.claim.run)
        ended.append((result, None, tx.events[start:]))
    return ended, following
