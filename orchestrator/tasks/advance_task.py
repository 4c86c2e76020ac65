"""Running a workflow's code: as an advance task, right after a step, and before an effect that other code queued."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Callable, Generator, Mapping
from typing import Any

from orchestrator.errors import LedgerError, RunNotFound
from orchestrator.ledger import Transaction, advances, attempts, history, runs
from orchestrator.ledger.advances import Advanced
from orchestrator.ledger.claims import Claimer
from orchestrator.ledger.history import Decision, Unseen
from orchestrator.ledger.tasks import Claim
from orchestrator.storage.database import VersionConflict
from orchestrator.tasks import endings, remote_arguments, signal_delivery, tracing
from orchestrator.tasks.assignments import Assignment, LastWrite, Routine
from orchestrator.tasks.dispatcher import Dispatcher
from orchestrator.tasks.driver_cache import CacheEntry, DriverCache
from orchestrator.workflows.definitions import Definition
from orchestrator.workflows.driver import Driver
from orchestrator.workflows.replay import replay

logger = logging.getLogger("orchestrator")


class AdvanceTask:
    def __init__(
        self, dispatcher: Dispatcher, definitions: Mapping[str, Definition], is_served: Callable[[str], bool]
    ) -> None:
        self._dispatcher = dispatcher
        self._definitions = definitions
        self._is_served = is_served
        self.drivers = DriverCache(self._close)

    def advance(self, assignment: Assignment) -> Routine:
        claim = assignment.claim
        if claim.history is not None and claim.history.run.remote:
            yield remote_arguments.check(self._dispatcher, claim, self._definitions[claim.definition])
            return None
        if tracing.spans is not None and (claim.history is not None or claim.trace is None):
            # This span only marks the start. One that lasted as long as the run would be lost with its process.
            span = tracing.spans.start_run(claim)
            claim.trace = span.stored
            span.end()
        with self.drivers.entry(claim.run) as entry:
            driver = self._catch_up(entry, claim.run, claim.history)
            if driver is None:
                return None
            run, decision = driver.run, self._decide(driver)

            def commit(tx: Transaction, claimer: Claimer | None) -> Advanced | None:
                if advances.is_plain_beginning(run, claim, decision):
                    return advances.commit_first(tx, run, claim, decision, claimer)
                return advances.commit(tx, claim, decision, claimer)

            try:
                advanced = yield LastWrite(commit, may_wait=True)
            except VersionConflict:  # the run has changed, or its next step is paused and must be queued
                advanced = yield LastWrite.of(lambda tx: advances.commit(tx, claim, decision, None))
            self._keep_or_discard(entry, driver, decision, advanced)
        return None

    def advance_with(
        self, claim: Claim, result: str, also: Callable[[Transaction], None] | None, may_wait: bool
    ) -> Generator[LastWrite, Any, bool]:
        """The fast path: advances first, then commits a plain step's outcome and the next call together."""
        if (entry := self.drivers.entry_if_free(claim.run)) is None:
            return False
        with entry:
            driver = entry.driver
            if driver is None or not driver.is_only_running_call(claim.position):
                return False
            waiting, now = driver.has_waits, self._dispatcher.patient.ledger.now()
            if waiting and now >= driver.quiet_until and not self._is_quiet(driver):
                return False
            outcome = driver.speculate(claim.position, result, now)
            decision = driver.decide() if waiting else self._decide(driver)

            def commit(tx: Transaction, claimer: Claimer | None) -> Advanced:
                if also is not None:
                    also(tx)
                return advances.commit_after_step(tx, driver.run, claim, outcome, decision, claimer, waiting)

            advanced = None
            if not decision.conflicts and decision.newer is None and not driver.must_replay():
                try:
                    advanced = yield LastWrite(commit, may_wait, len(decision.calls) == 1 and not decision.cancelled)
                except VersionConflict:
                    advanced = None
            self._keep_or_discard(entry, driver, decision, advanced)
            return advanced is not None

    def _is_quiet(self, driver: Driver) -> bool:
        """If a timer or a signal has come in between, the fast path fails and costs a replay. So this looks first."""
        until = self._dispatcher.patient.read(lambda tx: advances.quiet_until(tx, driver.run.n, driver.version))
        driver.quiet_until = 0.0 if until is None or driver.is_listening else until
        return until is not None

    def match(self, claim: Claim) -> Generator[LastWrite, Any, Claim | None]:
        """Starts an effect that another generation queued, but only if this code would make the same call."""
        with self.drivers.entry(claim.run) as entry:
            driver = self._catch_up(entry, claim.run)
            withdrawal = None if driver is None else driver.withdrawal(claim.position)
            if driver is not None:
                wanted = driver.awaits(claim.position)
            else:  # this worker has the effect's code, but not the workflow's
                wanted = self._dispatcher.patient.read(lambda tx: history.caller_is_alive(tx, claim.task))
        if not wanted:
            yield LastWrite.of(lambda tx: attempts.park_unmatched(tx, claim))
            return None
        policy = self._dispatcher.claimer.policies[claim.definition]
        # An earlier attempt of an idempotent effect may have happened, so failing it could be untrue.
        if withdrawal is None or (policy.idempotent and claim.attempt):
            return self._dispatcher.patient.write(lambda tx: attempts.start_matched(tx, claim, policy))

        def refuse(tx: Transaction) -> None:
            if started := attempts.start_matched(tx, claim, policy):
                endings.final_failure(started, withdrawal)(tx)

        yield LastWrite.of(refuse)
        return None

    def _catch_up(self, entry: CacheEntry, run: int, whole: Unseen | None = None) -> Driver | None:
        if entry.driver is not None and entry.driver.needs_newer_code:
            entry.discard()
        source, driver = self._dispatcher.history(run), entry.driver
        try:
            unseen = source.since(driver.calls, driver.version, driver.run.epoch) if driver else whole or source.since()
            if driver is not None and unseen.beginning is None:
                driver.catch_up(unseen)
                if not driver.must_replay():
                    return driver
                unseen = source.since()
            entry.discard()
            if (workflow := self._definitions.get(unseen.run.definition)) is not None:
                replay(workflow, source, unseen, self._is_served, entry.hold)
        except RunNotFound:  # ended by force and pruned since it was claimed
            entry.discard()
        return entry.driver

    def _decide(self, driver: Driver) -> Decision:
        decision = driver.decide()
        if decision.listening and not decision.conflicts:
            signal_delivery.pair(self._dispatcher.patient.read, driver, decision, decision.listening)
        return decision

    def _keep_or_discard(
        self, entry: CacheEntry, driver: Driver, decision: Decision, advanced: Advanced | None
    ) -> None:
        if advanced is not None and decision.ending is None:
            driver.run = advanced.run
        else:
            entry.discard()

    def _close(self, driver: Driver) -> None:
        if (place := driver.close()) is not None:
            self.warn(
                driver,
                f"its code catches GeneratorExit and goes on ({place}), so it cannot be unloaded or cancelled."
                " Write `except Exception:` in place of a bare `except:`",
            )

    def warn(self, driver: Driver, warning: str) -> None:
        run = driver.run
        logger.warning("%s %s: %s", runs.short_name(run.definition), run.id, warning, extra={"run": run.id})
        with contextlib.suppress(LedgerError):
            self._dispatcher.patient.ledger.write(lambda tx: runs.set_warning(tx, run.n, warning))
