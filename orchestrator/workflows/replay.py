"""Replaying a run from its beginning, again if a call turns out to have gone to the wrong branch."""

from __future__ import annotations

from collections.abc import Callable

from orchestrator.ledger.history import History, Unseen
from orchestrator.workflows.definitions import Definition
from orchestrator.workflows.driver import Driver
from orchestrator.workflows.matching import Bar


def replay(
    workflow: Definition,
    history: History,
    whole: Unseen,
    is_served: Callable[[str], bool],
    hold: Callable[[Driver], None],
) -> Driver:
    """A driver that has learnt the whole history. Each one that is made goes to `hold`, for the caller to close."""
    barred = frozenset[Bar]()
    while True:
        hold(driver := Driver(workflow, whole.run, history, is_served, barred))
        driver.learn(whole)
        if not (wrong := driver.wrong_loans()):
            return driver
        barred, whole = barred | wrong, history.since()
