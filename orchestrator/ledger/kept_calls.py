"""The one writer of `kept_calls`: what earlier runs did to the outside world, which a rerun must not do again.

They are not part of the rerun's history, because the steps before them run again, and may lead to them in another order
or not at all. Each is given to the first equal call that the rerun makes, and is deleted then.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from orchestrator.ledger import runs, steps
from orchestrator.ledger.history import KeptCall
from orchestrator.ledger.states import StepState
from orchestrator.storage.database import Transaction

_AT = "WHERE run = :run AND number = :number"


class Deed(NamedTuple):
    """A call that changed the outside world, with its whole outcome."""

    definition: str
    fingerprint: str
    label: str | None
    branch: str
    arguments: str  # for messages only, so long values are left out
    state: StepState
    outcome: str
    kept_from: str  # the id of the run that made it


_COLUMNS = ", ".join(Deed._fields)


def add(tx: Transaction, run: int, deeds: Iterable[Deed]) -> None:
    sql = f"INSERT INTO kept_calls (run, number, {_COLUMNS}) VALUES (?, ?{', ?' * len(Deed._fields)})"
    tx.execute_many(sql, [(run, number, *deed) for number, deed in enumerate(deeds, 1)])


def unclaimed(tx: Transaction, run: int) -> list[Deed]:
    sql = f"SELECT {_COLUMNS} FROM kept_calls WHERE run = :run AND outcome IS NOT NULL ORDER BY number"
    return tx.rows(Deed, sql, run=run)


def at(tx: Transaction, run: int, number: int) -> Deed | None:
    return tx.row(Deed, f"SELECT {_COLUMNS} FROM kept_calls {_AT}", run=run, number=number)


def give(tx: Transaction, run: int, position: int, kept: KeptCall) -> bool:
    """Ends a new call with the kept outcome. Returns False if a person has said that the call is to run instead."""
    sql = f"DELETE FROM kept_calls {_AT} RETURNING state, outcome, kept_from"
    ((state, outcome, kept_from),) = tx.all(sql, run=run, number=kept.number)
    if outcome is not None:
        steps.set_kept_from(tx, run, [(position, kept_from)])
        steps.end(tx, run, position, runs.next_order(tx, run), StepState(state), outcome)
    return outcome is not None


def treat_as_same(tx: Transaction, run: int, number: int, fingerprint: str) -> None:
    """Leaves the kept outcome to the call with these arguments."""
    sql = f"UPDATE kept_calls SET fingerprint = :fingerprint {_AT}"
    tx.execute(sql, run=run, number=number, fingerprint=fingerprint)


def treat_as_new(tx: Transaction, run: int, definition: str, fingerprint: str) -> None:
    """Lets one call with these arguments run. The kept calls stay, since the code may still make them."""
    tx.execute(
        """INSERT INTO kept_calls (run, number, definition, fingerprint, branch, arguments)
        SELECT :run, MAX(number) + 1, :definition, :fingerprint, '', '{}' FROM kept_calls WHERE run = :run""",
        run=run,
        definition=definition,
        fingerprint=fingerprint,
    )
