"""What an app, its jobs and its runs share: a name, a ledger, and the definitions that its workers serve."""

from __future__ import annotations

import contextlib
import logging
import os
import time
from collections.abc import Callable, Collection, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from orchestrator.errors import InvalidInput, RunNotFound
from orchestrator.ledger import Ledger, generations, ids, open_ledger, operations, runs, shapes
from orchestrator.ledger.connections import Location, anchored, is_open_as
from orchestrator.ledger.states import JobKind
from orchestrator.queries import run_details
from orchestrator.queries.records import AttentionItem, OperationInfo
from orchestrator.queries.run_status import StatusReader
from orchestrator.tasks import error_log, tracing
from orchestrator.workers.sweep import sweep
from orchestrator.workflows import calls
from orchestrator.workflows.definitions import Definition

if TYPE_CHECKING:
    import asyncio

    from orchestrator.tasks.step_hooks import StepHook
    from orchestrator.workers.alerts.announcer import Announcer
    from orchestrator.workers.relay import Tend
    from orchestrator.workers.scheduler import Schedule
    from orchestrator.workers.worker import Worker

logger = logging.getLogger("orchestrator")

NOTIFY_VARIABLE = "ORCHESTRATOR_NOTIFY"


def refuse_in_workflow(what: str, hint: str = "Do this in a step.") -> None:
    if calls.scope.get() is not None:
        raise InvalidInput(f"{what} was called in a workflow, where every replay would repeat it", hint)


def checked_id(id: Any, kind: str) -> str:
    if not isinstance(id, str):
        raise InvalidInput(f"the {kind}'s id is given as {id!r:.80}", f"Give the `id` of the {kind}, which is text.")
    return id


class UserDatabase(NamedTuple):
    """What an app needs of an `orchestrator.sql.Database`."""

    relay: Callable[[Sequence[str]], object]  # moves these runs to the ledger, if they are in its outbox
    tend: Tend


class Binding:
    def __init__(self, name: str, home: Location, database: Location) -> None:
        self.name = name
        self.home = anchored(home)
        self.database = anchored(database)
        self.own: dict[str, Definition] = {}
        self.included: list[Binding] = []
        self.schedules: list[Schedule] = []
        self.step_hooks: list[StepHook] = []
        self.attention_handlers: dict[str, Callable[[AttentionItem], runs.Submission]] = {}
        self.databases: list[UserDatabase] = []
        self.sandbox = ""  # names the temporary ledger of a test, whose rows in those databases no other may take
        self.warns = True
        self._served_until: dict[str, float] = {}

    def ledger(self) -> Ledger:
        ledger = open_ledger(self.home, self.database)
        ledger.report = error_log.log
        return ledger

    def has_ledger(self, ledger: Ledger) -> bool:
        return is_open_as(ledger, self.home, self.database)

    def find_run(self, id: str) -> runs.RunRow:
        """A run that is committed in one of the app's own databases is relayed first, if nobody has done that yet."""
        ledger, id = self.ledger(), checked_id(id, "run")
        if self.databases:
            with contextlib.suppress(RunNotFound):
                return ledger.query(runs.find, id)
            for database in self.databases if ids.is_whole("run", id) else ():
                database.relay([id])
        return ledger.query(runs.find, id)

    def _with_included(self) -> list[Binding]:
        bindings = [self]
        for binding in bindings:
            bindings += [other for other in binding.included if other not in bindings]
        return bindings

    def tenders(self) -> list[Tend]:
        return [database.tend for binding in self._with_included() for database in binding.databases]

    def announcers(self, notify: Sequence[str] = (), *, with_handlers: bool = True) -> list[Announcer]:
        """`notify` holds the URLs of the flag, which replace those of the environment. It refuses a bad one."""
        bindings = self._with_included() if with_handlers else []
        handlers = {key: call for binding in bindings for key, call in binding.attention_handlers.items()}
        urls = notify or ([] if self.sandbox else os.environ.get(NOTIFY_VARIABLE, "").split())
        if not handlers and not urls:
            return []
        from orchestrator.app import alerts

        return alerts.announcers(self.ledger(), handlers, urls, "--notify" if notify else NOTIFY_VARIABLE)

    def hooks_by_step(self) -> dict[str, list[StepHook]]:
        """An app's hooks surround its own steps and those of the apps that it includes, but not the built-in ones."""
        found: dict[str, list[StepHook]] = {}
        for binding in self._with_included():
            for key, definition in binding.definitions().items() if binding.step_hooks else ():
                if not definition.is_built_in:
                    found.setdefault(key, []).extend(binding.step_hooks)
        return found

    def definitions(self) -> dict[str, Definition]:
        """Returns its own definitions, and those of every app that it includes."""
        found: dict[str, Definition] = {}
        for binding in self._with_included():
            found = {**binding.own, **found}
        return found

    def definition(self, key: str) -> Definition | None:
        """Does what `definitions().get(key)` does, at a cost that does not grow with their number."""
        return next((binding.own[key] for binding in self._with_included() if key in binding.own), None)

    def worker(
        self,
        threads: int,
        queues: Sequence[str],
        lease: float,
        refuses: Collection[str] = (),
        *,
        async_steps: int | None = None,
        host: asyncio.Task[Any] | None = None,
        notify: Sequence[str] = (),
    ) -> Worker:
        """Returns a worker that has not been started. It takes no task of the definitions in `refuses`."""
        from orchestrator.workers.worker import Worker

        definitions = self.definitions()
        known = {"default", *(each.queue for each in definitions.values())}
        if unknown := set(queues) - known:
            # Not an error: such a worker still advances workflows and serves the built-in jobs.
            listed = ", ".join(sorted(known))
            logger.warning("no step of %s is on the queue %r. Its queues are: %s.", self.name, min(unknown), listed)
        # Workflows have no queue, and every worker serves the built-in jobs.
        takes = {
            key
            for key, each in definitions.items()
            if not queues or each.queue in queues or each.kind == JobKind.WORKFLOW or each.is_built_in
        }
        takes.difference_update(refuses)
        return Worker(
            self.ledger(),
            definitions,
            threads=threads,
            async_steps=async_steps,
            takes=takes,
            lease=lease,
            schedules=self.schedules,
            host=host,
            step_hooks=self.hooks_by_step(),
            tenders=self.tenders(),
            announcers=self.announcers(notify),
        )

    def ask_reconcilers(self, wanted: list[operations.OperationRow], wait: bool) -> list[OperationInfo]:
        from orchestrator.reconcile.reconcile_task import ReconcileTask
        from orchestrator.tasks.event_loop import EventLoop

        ledger = self.ledger()
        tracing.look_for_provider(ledger)
        sweep(ledger)
        definitions = self.definitions()
        digests = {key: each.signature.shape for key, each in definitions.items() if each.reconciler is not None}
        with contextlib.closing(EventLoop()) as loop:
            reconciler = ReconcileTask(ledger, definitions, loop)
            reconciler.shapes = ledger.write(lambda tx: shapes.register(tx, digests)).own if wanted else {}
            reconciler.ask_now(wanted, wait)
        if tracing.spans is not None:
            tracing.spans.flush()
        with ledger.read() as tx:
            return run_details.operations_by_id(StatusReader(tx, ledger), [each.id for each in wanted])

    def warn_if_unserved(self, ledger: Ledger, definition: Definition, local: bool) -> None:
        if not self.warns or self._served_until.get(definition.key, 0) > time.monotonic():
            return
        served = ledger.query(generations.can_serve, ledger, definition.key, local)
        self._served_until[definition.key] = time.monotonic() + 5 if served else float("inf")
        if not served:
            logger.warning(
                "no live worker serves %s in the ledger %s, so its runs wait. "
                "Start one: orchestrator worker --app MODULE",
                definition.name,
                ledger.location,
            )
