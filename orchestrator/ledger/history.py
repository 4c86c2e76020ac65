"""Reading a run's recorded history for a replay, and the types in which a workflow's decisions come back."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from orchestrator.ledger import large_values, runs, shapes
from orchestrator.ledger.runs import RunRow
from orchestrator.ledger.shapes import NewerShape
from orchestrator.ledger.states import CallKind, Matching, RunState, StepState
from orchestrator.storage.database import T, Transaction
from orchestrator.storage.rows import R

TIMER = "/timer"  # the definition of the sleep that records a timeout, or any other timer of a workflow's event loop
START = "/start "  # with a job's name, the definition of a call that starts an independent run
PUBLISH = "/publish "  # with a name, the definition of a call that adds an event to its run

_PAGE = 2000  # rows of history that are read at once


def job_of(definition: str) -> str:
    """Returns the definition of the job that a call runs, or starts as an independent run."""
    return definition.removeprefix(START)


class Recorded(NamedTuple):
    position: int
    kind: CallKind
    definition: str
    identity: str
    branch: str
    follows: int  # the position of the call before it in its branch, or 0
    matching: Matching | None
    labelled: bool
    reserved: bool  # a person has said that it is not the equal call of another branch

    @property
    def key(self) -> str:
        return self.identity.partition("#")[0]


class Outcome(NamedTuple):
    order: int
    position: int
    state: StepState
    text: str | None  # as stored, so a large value is only a reference
    ended_at: float


class KeptCall(NamedTuple):
    """A call of an earlier run, whose outcome a rerun gives to an equal call."""

    number: int
    definition: str
    fingerprint: str
    label: str | None
    branch: str
    may_run: bool  # it has no outcome, and only records that a person has let such a call run


class Beginning(NamedTuple):
    """What a driver needs to start from the first line of the workflow."""

    arguments: str
    at: float  # when the run was submitted, or last continued as new
    resumed_after: int | None  # the order of the last event before a person's latest `resume` of the failed run


class Unseen(NamedTuple):
    """The part of a run's history that a driver has not been given yet. Its later pages are read when needed."""

    run: RunRow
    beginning: Beginning | None  # None if the driver may go on from where it is
    calls: Iterator[Recorded]
    outcomes: Iterator[Outcome]
    parked: list[int] | None  # the steps that wait to be matched by a replay, or None if those have not changed
    blocked: Sequence[int] = ()  # the steps that need evidence or a person; read only together with `parked`


@dataclass(slots=True)
class NewCall:
    position: int
    kind: CallKind
    definition: str
    label: str | None
    identity: str
    branch: str
    follows: int
    arguments: Mapping[str, str]
    text: str  # the arguments as one JSON object
    fingerprint: str
    # A wait's `seconds` and `signal`; a child's `on_interrupt`, `local` or `starts`; a step's `growing`.
    # A step, a child or a start also has its `limit_group`, if it has one.
    details: Mapping[str, Any]


class Ending(NamedTuple):
    state: RunState
    outcome: str | None
    retry: Sequence[int] = ()  # the failed calls that `resume` tries again
    aftermath: Sequence[int] = ()  # calls that were made only because those failed
    arguments: Mapping[str, str] | None = None  # if the run stays open, and starts over with these


class Conflict(NamedTuple):
    """A recorded call that the code did not make, and the call that it made instead, if any."""

    recorded: int
    new: NewCall | None = None
    unreadable: str | None = None  # if the call did match, why its result no longer fits its type
    equal: bool = False  # whether the recorded call is equal to the new one, but may belong to another branch
    # The call did match, but it was cancelled and the code has not cancelled it, or it is a timeout that fired before a
    # `resume` and would cancel what that tries again.
    is_outdated: bool = False
    kept: bool = False  # `recorded` is no position, but the number of a kept call, or 0


@dataclass(slots=True)
class Decision:
    """What a workflow wants once it has seen every event up to `version`."""

    version: int
    known_calls: int
    epoch: int
    calls: Sequence[NewCall] = ()
    ending: Ending | None = None
    conflicts: Sequence[Conflict] = ()
    newer: NewerShape | None = None  # the run holds a value that only newer code can read whole
    cancelled: Collection[int] = ()  # calls that are no longer wanted, which may be among the new ones
    dropped_timers: Collection[int] = ()
    returned_signals: Collection[int] = ()  # waits in the losers of a race, whose signals are put back
    is_racing: bool = False
    has_open_calls: bool = False
    has_waits: bool = False
    has_sleeps: bool = False
    listening: Mapping[str, Collection[int]] | None = None  # by signal name, the waits that the code has reached
    unheard: Collection[int] = ()  # recorded waits for a signal that it has not reached
    found: Sequence[int] = ()  # parked steps that the code does call
    deliveries: Sequence[tuple[int, int, str]] = ()  # (position, signal's number, value)
    set_aside: Sequence[tuple[int, str]] = ()  # (signal's number, why)


class Read(Protocol):
    def __call__(self, look: Callable[[Transaction], T], /) -> T: ...


_CALLS = f"""
    SELECT position, kind, definition, identity, branch, follows,
        CASE WHEN state = 'dropped' THEN state
            WHEN matching = 'optional' AND state = 'succeeded'
                AND ended_order <= (SELECT resumed_after FROM runs WHERE n = :run) THEN 'aftermath'
            ELSE matching END,
        label IS NOT NULL, COALESCE(reserved, 0)
    FROM steps WHERE run = :run AND position > :after AND position <= :last ORDER BY position LIMIT {_PAGE}"""
_OUTCOMES = f"""
    SELECT ended_order, position, state, outcome, ended_at FROM steps
    WHERE run = :run AND ended_order > :after AND ended_order <= :last ORDER BY ended_order LIMIT {_PAGE}"""
_BEGINNING = "SELECT arguments, COALESCE(continued_at, created_at), resumed_after FROM runs WHERE n = :n"
_BLOCKED = "SELECT position FROM tasks WHERE root = :root AND blocked IS NOT NULL AND run + 0 = :run ORDER BY position"


class History:
    """Reads one run's history in short transactions, so that neither it nor its values must fit in memory at once.

    The pages need no common snapshot. Only a change of epoch alters what was recorded, and the commit checks that.
    """

    def __init__(self, read: Read, run: int, own_shapes: Mapping[str, int]) -> None:
        self._read = read
        self._run = run
        self._own_shapes = own_shapes

    @classmethod
    def within(cls, tx: Transaction, run: int, own_shapes: Mapping[str, int]) -> History:
        """Returns a reader that uses this transaction for every read."""
        return cls(lambda look: look(tx), run, own_shapes)

    def since(self, calls: int = 0, version: int = 0, epoch: int | None = None) -> Unseen:
        """Returns the history after `calls` and `version`, or all of it if the run's epoch is not `epoch`."""
        return self._read(lambda tx: self._since(tx, calls, version, epoch))

    def _since(self, tx: Transaction, calls: int, version: int, epoch: int | None) -> Unseen:
        run = runs.get(tx, self._run)
        beginning = None
        if run.epoch != epoch:
            calls = version = 0
            ((stored, at, resumed_after),) = tx.all(_BEGINNING, n=run.n)
            beginning = Beginning(large_values.whole(tx, stored), at, resumed_after)
        if not run.calls:
            return Unseen(run, beginning, iter(()), iter(()), [])
        new_calls = tx.rows(Recorded, _CALLS, run=run.n, after=calls, last=run.calls) if run.calls > calls else []
        ended = tx.rows(Outcome, _OUTCOMES, run=run.n, after=version, last=run.version)
        parked, blocked = None, []
        if beginning is not None or run.version > version + len(ended):  # parking is an event with no outcome
            parked = tx.column("SELECT position FROM tasks WHERE run = :run AND cause = 'unmatched'", run=run.n)
            blocked = tx.column(_BLOCKED, run=run.n, root=run.root)
        all_calls, all_ended = self._pages(new_calls, _CALLS, run.calls), self._pages(ended, _OUTCOMES, run.version)
        return Unseen(run, beginning, all_calls, all_ended, parked, blocked)

    def _pages(self, page: list[R], sql: str, last: int) -> Iterator[R]:
        yield from page
        while len(page) == _PAGE:
            page = self._page_after(page[-1], sql, last)
            yield from page

    def _page_after(self, row: R, sql: str, last: int) -> list[R]:
        return self._read(lambda tx: tx.rows(type(row), sql, run=self._run, after=row[0], last=last))

    def whole(self, text: str) -> str:
        return self._read(lambda tx: large_values.whole(tx, text)) if large_values.has_references(text) else text

    def arguments(self, position: int) -> str:
        sql = "SELECT arguments FROM steps WHERE run = :run AND position = :position"
        return self._read(lambda tx: large_values.whole(tx, tx.value(sql, run=self._run, position=position)))

    def kept_calls(self) -> list[KeptCall]:
        sql = "SELECT number, definition, fingerprint, label, branch, outcome IS NULL FROM kept_calls WHERE run = :run"
        return self._read(lambda tx: tx.rows(KeptCall, f"{sql} ORDER BY number", run=self._run))

    def shape_status(self, definition: str) -> shapes.ShapeStatus:
        """Returns what to do with a value of this definition that the worker cannot read whole."""
        return self._read(lambda tx: shapes.status(tx, self._run, definition, self._own_shapes.get(definition)))


def caller_is_alive(tx: Transaction, task: int) -> bool:
    """Returns whether the generation whose code made this call is still alive."""
    sql = "SELECT 1 FROM tasks t JOIN generations g ON g.id = t.vetted_by WHERE t.id = :id AND g.state = 'alive'"
    return tx.exists(sql, id=task)


def unfinished(tx: Transaction, app: str) -> list[int]:
    """Returns the app's open runs that some worker will take up."""
    sql = "SELECT n FROM runs WHERE state = 'open' AND app = :app AND on_interrupt <> 'abandon' ORDER BY n"
    return tx.column(sql, app=app)


def open_steps(tx: Transaction, run: int, attempted: bool = False) -> list[tuple[int, str]]:
    """Returns them as (position, definition). Only those that were `attempted` may have saved state."""
    sql = "SELECT position, definition FROM tasks WHERE run = :run AND position > 0 AND attempt >= :least"
    return tx.all(sql, run=run, least=int(attempted))
