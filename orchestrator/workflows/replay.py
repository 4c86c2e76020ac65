"""Replays a run from its start, and does so again if a recorded call went to the wrong branch."""

from __future__ import annotations

from collections.abc import Callable

from orchestrator.ledger.history import History, Unseen
from orchestrator.workflows.definitions import Definition
from orchestrator.workflows.driver import Driver
from orchestrator.workflows.matcher import Move, MoveCheck


def replay(
    workflow: Definition,
    history: History,
    whole: Unseen,
    is_served: Callable[[str], bool],
    hold: Callable[[Driver], None],
) -> Driver:
    """Returns a driver that has seen the whole history. Every driver is passed to `hold`; the caller must close it."""
    checked: dict[Move, MoveCheck] = {}
    while True:
        hold(driver := Driver(workflow, whole.run, history, is_served, checked))
        driver.catch_up(whole)
        if not driver.has_unconfirmed_moves():
            return driver
        checked, whole = checked | driver.check_moves(), history.since()
