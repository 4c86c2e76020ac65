"""Replays a run from its start, and does so again if a recorded call went to the wrong branch.

A workflow that uses nothing of asyncio's may hold synchronous code that refuses to run under an event loop, such as
`asyncio.run`. It is then replayed with none.
"""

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
    has_loop = True
    while True:
        hold(driver := Driver(workflow, whole.run, history, is_served, checked, has_loop))
        driver.catch_up(whole)
        if not driver.must_replay():
            return driver
        if driver.needs_no_loop:
            has_loop = False
        else:
            checked = checked | driver.check_moves()
        whole = history.since()
