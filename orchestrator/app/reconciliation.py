"""Asking reconcilers by operation, for `orchestrator reconcile` and the dashboard. `App.reconcile` asks by run."""

from typing import NamedTuple

from orchestrator.app.application import App
from orchestrator.ledger import operations
from orchestrator.queries.records import OperationInfo


class Answers(NamedTuple):
    operations: list[OperationInfo]  # as they are after the asking
    unanswered: list[OperationInfo]
    unknown_effects: set[str]  # the names of the unanswered effects whose code the app does not have


def has_effect(app: App, operation: str) -> bool:
    """Whether the app has the code of this operation's effect."""
    return app._binding.ledger().query(operations.definition_of, operation) in app._binding.definitions()


def has_reconciler(app: App, operation: str) -> bool:
    effect = app._binding.definition(app._binding.ledger().query(operations.definition_of, operation))
    return effect is not None and effect.reconciler is not None


def ask(app: App, operation: str | None, wait: bool) -> Answers:
    """Asks about one operation, or about every open one. With `wait`, it waits out settle times and asks again."""
    binding = app._binding
    with binding.ledger().read() as tx:
        wanted = [operations.find(tx, operation)] if operation else operations.all_open(tx)
    asked = binding.ask_reconcilers(wanted, wait)
    with binding.ledger().read() as tx:
        unanswered = [each for each in asked if operations.awaits_answer(tx, each.id)]
    known = {each.name for each in binding.definitions().values()}
    return Answers(asked, unanswered, {each.name for each in unanswered} - known)
