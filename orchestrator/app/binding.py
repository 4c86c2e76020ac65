"""What an app, its jobs and its runs share: a name, a ledger, and the definitions that its workers serve."""

from __future__ import annotations

import logging
import time

from orchestrator.errors import InvalidInput
from orchestrator.ledger import Ledger, generations, open_ledger
from orchestrator.ledger.settings import Location, anchored
from orchestrator.workflows import calls
from orchestrator.workflows.definitions import Definition

logger = logging.getLogger("orchestrator")


def refuse_in_workflow(what: str) -> None:
    if calls.scope.get() is not None:
        raise InvalidInput(
            f"{what} was called in a workflow, where every replay would repeat it",
            "Await the call itself, or do this in a step.",
        )


class Binding:
    def __init__(self, name: str, home: Location, database: Location) -> None:
        self.name = name
        self.home = anchored(home)
        self.database = anchored(database)
        self.own: dict[str, Definition] = {}
        self.included: list[Binding] = []
        self.warns = True
        self._served_until: dict[str, float] = {}

    def ledger(self) -> Ledger:
        return open_ledger(self.home, self.database)

    def definitions(self) -> dict[str, Definition]:
        """Its own, and those of every app that it includes."""
        found: dict[str, Definition] = {}
        bindings = [self]
        for binding in bindings:
            found = {**binding.own, **found}
            bindings += [other for other in binding.included if other not in bindings]
        return found

    def warn_if_unserved(self, ledger: Ledger, definition: Definition, local: bool) -> None:
        if not self.warns or self._served_until.get(definition.key, 0) > time.monotonic():
            return
        with ledger.read() as tx:
            served = generations.can_serve(tx, ledger, definition.key, local)
        self._served_until[definition.key] = time.monotonic() + 5 if served else float("inf")
        if not served:
            logger.warning(
                "no live worker serves %s in the ledger %s, so its runs wait. "
                "Start one: orchestrator worker --app MODULE",
                definition.name,
                ledger.location,
            )
