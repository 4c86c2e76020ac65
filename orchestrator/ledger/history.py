"""What passes between the ledger and whoever drives a workflow: recorded history one way, decisions the other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from orchestrator.ledger import large_values, runs
from orchestrator.ledger.database import Transaction
from orchestrator.ledger.runs import RunRow


class Recorded(NamedTuple):
    position: int
    kind: str
    definition: str
    identity: str
    branch: str
    matching: str | None


class Outcome(NamedTuple):
    order: int
    position: int
    state: str
    text: str | None


class Unseen(NamedTuple):
    """The part of a run's history that a driver has not been given yet."""

    run: RunRow
    arguments: str | None  # the workflow's, for a driver that must start from the beginning
    calls: list[Recorded]
    outcomes: list[Outcome]
    parked: list[int]  # positions of steps that wait to be found in the code


@dataclass(slots=True)
class NewCall:
    position: int
    kind: str
    definition: str
    label: str | None
    identity: str
    branch: str
    arguments: Mapping[str, str]
    fingerprint: str
    options: Mapping[str, Any]  # `seconds` and `signal` of a wait; `on_interrupt` and `local` of a child


class Ending(NamedTuple):
    state: str
    outcome: str | None
    retry: Sequence[int] = ()  # the failed calls that `resume` tries again
    aftermath: Sequence[int] = ()  # calls that were made only because those failed


class Conflict(NamedTuple):
    """A recorded call that the code did not make, and the call that it made instead, if any."""

    recorded: int
    new: NewCall | None = None
    unreadable: str | None = None  # or the call matched, and this is why its result no longer fits


@dataclass(slots=True)
class Decision:
    """What a workflow wants once it has seen every event up to `version`."""

    version: int
    known_calls: int
    epoch: int
    calls: Sequence[NewCall] = ()
    ending: Ending | None = None
    conflicts: Sequence[Conflict] = ()
    has_open_calls: bool = False
    has_waits: bool = False
    listening: Mapping[int, str] | None = None  # signal names, by the position of their wait
    found: Sequence[int] = ()  # parked steps that the code does call
    deliveries: Sequence[tuple[int, int, str]] = ()  # (position, signal's number, value)
    set_aside: Sequence[tuple[int, str]] = ()  # (signal's number, why)


def unseen(tx: Transaction, n: int, calls: int, version: int, epoch: int | None) -> Unseen:
    """History past `calls` and `version`; or all of it, if the run's epoch is not `epoch`."""
    run = runs.get(tx, n)
    arguments = None
    if run.epoch != epoch:
        calls = version = 0
        arguments = large_values.whole(tx, tx.value("SELECT arguments FROM runs WHERE n = :n", n=n))
    if not run.calls:
        return Unseen(run, arguments, [], [], [])
    new_calls = []
    if run.calls > calls:
        new_calls = tx.all(
            """SELECT position, kind, definition, identity, branch, matching FROM steps
            WHERE run = :run AND position > :calls AND state <> 'dropped' ORDER BY position""",
            run=n,
            calls=calls,
        )
    ended = tx.all(
        """SELECT ended_order, position, state, outcome FROM steps
        WHERE run = :run AND ended_order > :version ORDER BY ended_order""",
        run=n,
        version=version,
    )
    return Unseen(
        run,
        arguments,
        [Recorded._make(row) for row in new_calls],
        [Outcome(order, at, state, text and large_values.whole(tx, text)) for order, at, state, text in ended],
        [at for (at,) in tx.all("SELECT position FROM tasks WHERE run = :run AND cause = 'unmatched'", run=n)],
    )


def is_vouched_for(tx: Transaction, task: int) -> bool:
    """Whether the generation whose code made this call is still alive."""
    return bool(
        tx.one(
            "SELECT 1 FROM tasks t JOIN generations g ON g.id = t.vetted_by WHERE t.id = :id AND g.state = 'alive'",
            id=task,
        )
    )


def unfinished(tx: Transaction, app: str) -> list[int]:
    """The app's open runs that some worker will take up."""
    rows = tx.all(
        "SELECT n FROM runs WHERE state = 'open' AND app = :app AND on_interrupt <> 'abandon' ORDER BY n", app=app
    )
    return [n for (n,) in rows]


def attempted_steps(tx: Transaction, run: int) -> list[tuple[int, str]]:
    """The open steps that may have saved state, as (position, definition)."""
    rows = tx.all("SELECT position, definition FROM tasks WHERE run = :run AND position > 0 AND attempt > 0", run=run)
    return [(position, definition) for position, definition in rows]
