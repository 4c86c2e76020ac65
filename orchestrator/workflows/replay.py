"""Replaying a run from its beginning, again if a call turns out to have gone to the wrong branch."""

from __future__ import annotations

from collections.abc import Callable

from orchestrator.ledger.history import History, Unseen
from orchestrator.workflows.definitions import Definition
from orchestrator.workflows.driver import Driver
from orchestrator.workflows.matcher import Loan, Ruling


def replay(
    workflow: Definition,
    history: History,
    whole: Unseen,
    is_served: Callable[[str], bool],
    hold: Callable[[Driver], None],
) -> Driver:
    """A driver that has learnt the whole history. Each one that is made goes to `hold`, for the caller to close."""
    rulings: dict[Loan, Ruling] = {}
    while True:
        hold(driver := Driver(workflow, whole.run, history, is_served, rulings))
        driver.catch_up(whole)
        if not driver.has_unconfirmed_moves():
            return driver
        rulings, whole = rulings | driver.rule_on_loans(), history.since()
