"""Tells a workflow's code that its whole run is cancelled. The ledger has cancelled every open call and timer."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from orchestrator.workflows.branches import Branch
from orchestrator.workflows.runner import BranchRunner


class RunCancellation:
    def __init__(self, runner: BranchRunner, positions: Iterable[int], branches: Iterable[Branch]) -> None:
        self.in_flight = set(positions)  # the code is told once these calls have outcomes, which it does not get
        self.untold = set(branches)  # the branches that awaited a call, and have not been told yet
        self._runner = runner
        for gather in runner.gathers.values():
            gather.is_run_cancelled = True

    def tell_if_ready(self, run: Callable[[], None]) -> None:
        """The cancellation spreads from the root, as asyncio's would. Then it goes to the tasks that it has missed."""
        if self.in_flight:
            return
        self._runner.cancel(self._runner.root)
        run()
        for branch in sorted(self.untold, key=lambda each: each.path):
            if branch in self.untold:
                self._runner.cancel(branch)
                run()

    def tell(self, branch: Branch) -> None:
        self.untold.remove(branch)
        branch.is_stopping, branch.position = False, None
        self._runner.resume_cancelled(branch)
