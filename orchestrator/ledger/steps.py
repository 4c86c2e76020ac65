"""The one writer of `steps`, which has a row for each call that a run has made, and of their `attempts`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from orchestrator.ledger import events, large_values
from orchestrator.ledger.history import TIMER, NewCall
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.states import AttemptOutcome, CallKind, StepState
from orchestrator.ledger.tasks import Claim, Task
from orchestrator.storage.database import Transaction


class StepRow(NamedTuple):
    kind: CallKind
    definition: str
    label: str | None
    arguments: str


_SUCCEEDED = AttemptOutcome.SUCCEEDED  # used at every step, and Python 3.11 is slow to look up an enum's member
_AT = "WHERE run = :run AND position = :position"
_INSERT = """
    INSERT INTO steps (run, position, kind, definition, label, identity, branch, follows, state, created_at, arguments)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, 'open', ?, ?)"""


def at(tx: Transaction, run: int, position: int) -> StepRow:
    (step,) = tx.rows(
        StepRow, f"SELECT kind, definition, label, arguments FROM steps {_AT}", run=run, position=position
    )
    return step


def record(tx: Transaction, run: int, calls: Sequence[NewCall]) -> None:
    rows = []
    for c in calls:
        text = c.text
        if len(text) > large_values.INLINE:
            text = large_values.store_arguments(tx, run, c.arguments, c.details.get("growing"))
        rows.append((run, c.position, c.kind, c.definition, c.label, c.identity, c.branch, c.follows, tx.now, text))
    tx.execute_many(_INSERT, rows)
    tx.emit(events.STEPS_RECORDED, run)


def record_only_calls(tx: Transaction, new: Sequence[tuple[RunRow, str]]) -> None:
    """Records the one call of each of these runs, whose job is a step or an effect, with its stored arguments."""
    tx.insert_many(_INSERT, [(run.n, 1, run.kind, run.definition, None, "", "", None, tx.now, a) for run, a in new])
    tx.events += [(events.STEPS_RECORDED, run.n, None) for run, _ in new]


def copy_before(tx: Transaction, old: RunRow, run: int, first: int) -> None:
    """Gives a rerun the calls before the position `first`, with their outcomes.

    A timer that fired after the call at `first` was made is dropped, or it would cut that call short again at once.
    """
    same = "position, kind, definition, label, identity, branch, follows, reserved, matching, created_at, arguments"
    tx.execute(
        f"""INSERT INTO steps (run, {same}, state, ended_order, ended_at, outcome, kept_from)
        SELECT :run, {same}, state, ended_order, ended_at, outcome,
            COALESCE(kept_from, CASE WHEN state = 'succeeded' THEN :id END)
        FROM steps WHERE run = :old AND position < :first""",
        run=run,
        old=old.n,
        id=old.id,
        first=first,
    )
    tx.execute(
        """UPDATE steps SET state = 'dropped', ended_order = NULL, ended_at = NULL, outcome = NULL, kept_from = NULL
        WHERE run = :run AND (state = 'open' OR definition = :timer
            AND ended_at > (SELECT created_at FROM steps WHERE run = :old AND position = :first))""",
        run=run,
        old=old.n,
        timer=TIMER,
        first=first,
    )
    tx.emit(events.STEPS_RECORDED, run)


def set_kept_from(tx: Transaction, run: int, calls: Sequence[tuple[int, str]]) -> None:
    """Each call is given as its position, and the id of the earlier run in which it was really made."""
    sql = "UPDATE steps SET kept_from = ? WHERE run = ? AND position = ?"
    tx.execute_many(sql, [(id, run, position) for position, id in calls])


def end(
    tx: Transaction, run: int, position: int, order: int, state: StepState, outcome: str | None, at: float | None = None
) -> None:
    """Gives a call its outcome and its place in the run's order, unless it has one already.

    `at` is the time of its end, if the workflow has been told one already.
    """
    tx.execute_deferred(
        """UPDATE steps SET state = :state, outcome = :outcome, ended_order = :order, ended_at = :now
        WHERE run = :run AND position = :position AND state = 'open'""",
        run=run,
        position=position,
        order=order,
        state=state,
        outcome=outcome and large_values.store(tx, run, outcome),
        now=at or tx.now,
    )
    tx.emit(events.STEP_ENDED, run, position)


def reopen(tx: Transaction, run: int, position: int) -> StepRow:
    sql = f"UPDATE steps SET state = 'open', outcome = NULL, ended_order = NULL, ended_at = NULL {_AT}"
    tx.execute(sql, run=run, position=position)
    tx.emit(events.STEP_REOPENED, run, position)
    return at(tx, run, position)


def drop(tx: Transaction, run: int, position: int) -> None:
    """Gives up a call, unless it has an outcome. If a replay makes the call, it is a new one."""
    tx.execute_deferred(f"UPDATE steps SET state = 'dropped' {_AT} AND state = 'open'", run=run, position=position)
    tx.emit(events.STEPS_DROPPED, run)


def set_taken_signal(tx: Transaction, run: int, position: int, number: int | None) -> None:
    tx.execute_deferred(f"UPDATE steps SET taken_signal = :number {_AT}", run=run, position=position, number=number)


def cancel_delivery(tx: Transaction, run: int, position: int) -> None:
    """A cancelled wait ignores its outcome, so this changes nothing that a workflow has seen."""
    sql = f"UPDATE steps SET state = 'cancelled', outcome = NULL {_AT} AND kind = 'signal' AND state = 'succeeded'"
    tx.execute(sql, run=run, position=position)


def delete_all(tx: Transaction, run: int) -> None:
    """The caller has deleted the rows of other tables that refer to the run's calls."""
    tx.execute("DELETE FROM attempts WHERE run = :run", run=run)
    tx.execute("DELETE FROM steps WHERE run = :run", run=run)


def drop_all_without_task(tx: Transaction, run: int) -> None:
    tx.execute(
        """UPDATE steps SET state = 'dropped' WHERE run = :run AND state = 'open'
        AND position NOT IN (SELECT position FROM tasks WHERE run = :run)""",
        run=run,
    )
    tx.emit(events.STEPS_DROPPED, run)


def make_optional(tx: Transaction, run: int, positions: Sequence[int]) -> None:
    """These calls still match if the code makes them, but it is no mismatch if it does not."""
    sql = "UPDATE steps SET matching = 'optional' WHERE run = ? AND position = ?"
    tx.execute_many(sql, [(run, position) for position in positions])


def require_retried_calls(tx: Transaction, run: int) -> None:
    """The optional calls that have ended since the last `resume` were made again, so they are ordinary calls now."""
    tx.execute(
        """UPDATE steps SET matching = NULL WHERE run = :run AND matching = 'optional'
        AND ended_order > (SELECT resumed_after FROM runs WHERE n = :run AND resumed_after > 0)""",
        run=run,
    )


def match_loosely(tx: Transaction, run: int, position: int, definition: str, branch: str) -> None:
    """From now on, this call matches one with this definition and branch, whatever its arguments are."""
    sql = f"UPDATE steps SET matching = 'loose', definition = :definition, branch = :branch {_AT}"
    tx.execute(sql, run=run, position=position, definition=definition, branch=branch)


def reserve(tx: Transaction, run: int, position: int) -> None:
    """From now on, an equal call of another branch does not match this one."""
    tx.execute(f"UPDATE steps SET reserved = 1 {_AT}", run=run, position=position)


def end_attempt(tx: Transaction, task: Task, outcome: AttemptOutcome, error: str | None = None) -> None:
    """Records the end of the task's attempt, if one is under way."""
    if task.started_at is None:
        return
    tx.execute_deferred(
        """INSERT INTO attempts (run, position, number, generation, started_at, ended_at, outcome, error)
        VALUES (:run, :position, :number, :generation, :started, :now, :outcome, :error)""",
        run=task.run,
        position=task.position,
        number=task.attempt,
        generation=task.generation,
        started=task.started_at,
        now=tx.now,
        outcome=outcome,
        error=error,
    )
    ended_by_itself = outcome in (AttemptOutcome.SUCCEEDED, AttemptOutcome.FAILED, AttemptOutcome.TIMED_OUT)
    tx.emit(events.ATTEMPT_ENDED if ended_by_itself else events.ATTEMPT_STOPPED, task.run, (task, outcome))


def end_attempt_if_claimed(tx: Transaction, claim: Claim) -> None:
    """Records a success without reading the task first. Raises `VersionConflict` if the claim is no longer valid."""
    tx.execute_guarded(
        """INSERT INTO attempts (run, position, number, generation, started_at, ended_at, outcome)
        SELECT run, position, attempt, generation, started_at, :now, 'succeeded'
        FROM tasks WHERE id = :id AND generation = :generation AND ticket = :ticket""",
        id=claim.task,
        generation=claim.generation,
        ticket=claim.ticket,
        now=tx.now,
    )
    tx.emit(events.ATTEMPT_ENDED, claim.run, (claim, _SUCCEEDED))
