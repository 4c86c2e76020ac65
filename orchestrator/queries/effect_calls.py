"""Follows the effects of a run that has very many, without reading those that were seen before."""

from typing import NamedTuple

from orchestrator.ledger.states import StepState
from orchestrator.storage.database import Transaction


class EndedEffect(NamedTuple):
    order: int
    state: StepState
    key: str
    arguments: str
    outcome: str | None


def ended_after(tx: Transaction, run: int, order: int) -> list[EndedEffect]:
    """Returns the next page of effects that were attempted and have an outcome, in the order in which they ended."""
    sql = """SELECT s.ended_order, s.state, o.key, s.arguments, s.outcome
        FROM steps s JOIN operations o ON o.run = s.run AND o.position = s.position
        WHERE s.run = :run AND s.ended_order > :order ORDER BY s.ended_order LIMIT 1000"""
    return tx.rows(EndedEffect, sql, run=run, order=order)


def can_go_on(tx: Transaction, run: int) -> bool:
    """Returns whether a run has work that needs neither evidence nor a person. It may be blocked all the same."""
    sql = """SELECT 1 FROM tasks WHERE run = :run AND blocked IS NULL AND state <> 'parked' AND state <> 'held'
        LIMIT 1"""
    return tx.exists(sql, run=run)
