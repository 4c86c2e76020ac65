"""The handle that `Database.submit` returns, on a run that is not in the ledger yet."""

from __future__ import annotations

from typing import Any

from orchestrator.app.binding import Binding
from orchestrator.app.run import R, Run
from orchestrator.errors import RunNotFound


class PendingRun(Run[R]):
    """It has only its id until it is first used. Then it finds its run, and relays that first if need be."""

    def __init__(self, binding: Binding, id: str) -> None:
        self.id = id
        self._binding = binding
        self._worker = None

    def __getattr__(self, name: str) -> Any:
        if name not in ("_ledger", "_n", "_definition"):
            raise AttributeError(f"'Run' object has no attribute {name!r}")
        try:
            row = self._binding.find_run(self.id)
        except RunNotFound:
            raise RunNotFound(
                f"there is no run {self.id}: its transaction has not committed, or was rolled back",
                "Until the commit, use only the run's id.",
            ) from None
        self._ledger, self._n, self._definition = self._binding.ledger(), row.n, row.definition
        return getattr(self, name)
