"""The task that advances a workflow, and the two other times at which its coroutine is run."""

from __future__ import annotations

import logging
from collections.abc import Callable, Mapping

from orchestrator.errors import InvalidInput, RunNotFound
from orchestrator.ledger import Transaction, advances, attempts, history, runs, waits
from orchestrator.ledger.advances import Advanced
from orchestrator.ledger.claims import Claim
from orchestrator.ledger.database import Overtaken
from orchestrator.ledger.history import Decision
from orchestrator.tasks.dispatch import Desk, Dispatcher
from orchestrator.tasks.drivers import Drivers, Slot
from orchestrator.workflows.definitions import Definition
from orchestrator.workflows.driver import Driver

logger = logging.getLogger("orchestrator")


def _its_next(advanced: Advanced | None) -> Claim | None:
    return None if advanced is None else advanced.next


class Advancer:
    def __init__(
        self, dispatcher: Dispatcher, definitions: Mapping[str, Definition], is_served: Callable[[str], bool]
    ) -> None:
        self._dispatcher = dispatcher
        self._definitions = definitions
        self._is_served = is_served
        self.drivers = Drivers()

    def advance(self, desk: Desk, claim: Claim) -> None:
        with self.drivers.slot(claim.run) as slot:
            driver = self._catch_up(slot, claim.run)
            if driver is None:
                return
            decision = self._decide(driver)
            claimer = self._dispatcher.straight_on(desk)
            advanced = self._dispatcher.settle(
                desk, lambda tx: advances.commit(tx, claim, decision, claimer), _its_next
            )
            self._keep_or_discard(slot, driver, decision, advanced)

    def advance_with(self, desk: Desk, claim: Claim, result: str, also: Callable[[Transaction], None] | None) -> bool:
        """The fast path: advances first, then commits a plain step's outcome and the next call together."""
        hint = self.drivers.peek(claim.run)
        if hint is None or not hint.is_only_open_call(claim.position):
            return False
        with self.drivers.slot(claim.run) as slot:
            driver = slot.driver
            if driver is None or not driver.is_only_open_call(claim.position):
                return False
            driver.suppose(claim.position, result)
            decision = self._decide(driver)
            claimer = self._dispatcher.straight_on(desk)

            def commit(tx: Transaction) -> Advanced:
                if also is not None:
                    also(tx)
                return advances.commit_after_step(tx, driver.run, claim, result, decision, claimer)

            # Going straight on to one next call locks nothing but this run.
            simple = claimer is not None and len(decision.calls) == 1
            try:
                advanced = None if decision.conflicts else self._dispatcher.settle(desk, commit, _its_next, simple)
            except Overtaken:
                advanced = None
            self._keep_or_discard(slot, driver, decision, advanced)
            return advanced is not None

    def vet(self, desk: Desk, claim: Claim) -> Claim | None:
        """Starts an effect that another generation queued, but only if this code would make the same call."""
        with self.drivers.slot(claim.run) as slot:
            driver = self._catch_up(slot, claim.run)
            if driver is not None:
                wanted = driver.awaits(claim.position)
            else:  # this worker has the effect's code, but not the workflow's
                wanted = self._dispatcher.read(lambda tx: history.is_vouched_for(tx, claim.task))
        if not wanted:
            self._dispatcher.settle(desk, lambda tx: attempts.set_aside(tx, claim))
            return None
        terms = self._definitions[claim.definition].terms
        return self._dispatcher.write(lambda tx: attempts.start_vetted(tx, claim, terms))

    def _catch_up(self, slot: Slot, run: int) -> Driver | None:
        driver = slot.driver
        seen = (0, 0, None) if driver is None else (driver.calls, driver.version, driver.run.epoch)
        try:
            unseen = self._dispatcher.read(lambda tx: history.unseen(tx, run, *seen))
        except RunNotFound:  # ended by force and pruned since it was claimed
            return None
        if driver is not None and unseen.arguments is None:
            driver.learn(unseen)
            return driver
        slot.discard()
        if (workflow := self._definitions.get(unseen.run.definition)) is not None:
            slot.driver = Driver(workflow, unseen, self._is_served)
        return slot.driver

    def _decide(self, driver: Driver) -> Decision:
        decision = driver.decide()
        if decision.listening and not decision.conflicts:
            self._match_signals(driver, decision, decision.listening)
        return decision

    def _match_signals(self, driver: Driver, decision: Decision, listening: Mapping[int, str]) -> None:
        """Pairs waits with signals here, since checking a signal's type runs the user's validators."""
        by_name: dict[str, list[int]] = {}
        for position, name in listening.items():
            by_name.setdefault(name, []).append(position)
        pending = self._dispatcher.read(
            lambda tx: {name: waits.pending(tx, driver.run.n, name, len(at)) for name, at in by_name.items()}
        )
        deliveries, set_aside = [], []
        for name, positions in by_name.items():
            for number, value in pending[name]:
                try:
                    driver.signal_codec(positions[0]).load(value)
                except Exception as error:
                    set_aside.append((number, error.message if isinstance(error, InvalidInput) else repr(error)))
                else:
                    deliveries.append((positions.pop(0), number, value))
        decision.deliveries, decision.set_aside = deliveries, set_aside

    def _keep_or_discard(self, slot: Slot, driver: Driver, decision: Decision, advanced: Advanced | None) -> None:
        if advanced is not None and decision.ending is None:
            driver.run = advanced.run
            return
        slot.discard()
        name = runs.short_name(driver.run.definition)
        if advanced is not None and decision.ending is not None:
            logger.info("%s %s %s", name, driver.run.id, decision.ending.state, extra={"run": driver.run.id})
        elif decision.conflicts:
            logger.info("%s %s does not match its history", name, driver.run.id, extra={"run": driver.run.id})
