"""A chat's unfinished attempts, as the ledger knows them: the candidate for recovery, and their operations."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from orchestrator import App, OperationInfo, RunInfo, RunNotFound
from orchestrator.agent.store import traffic, turns
from orchestrator.agent.store.traffic import ToolCall
from orchestrator.agent.store.turns import Turn
from orchestrator.extension import ledger_of


@dataclass(frozen=True)
class Attempt:
    """A request that did not succeed."""

    turn: Turn
    info: RunInfo

    @property
    def ending(self) -> str:
        """When and how it stopped, in words."""
        info = self.info
        if info.state == "failed" and info.ended_at and info.error:
            return f"failed at {info.ended_at.isoformat(timespec='seconds')} ({info.error.message})"
        how = f"blocked ({info.reason})" if info.state == "blocked" else "interrupted"
        last_seen = max((step.ended_at or step.created_at for step in info.steps), default=info.created_at)
        return f"{how} at about {last_seen.isoformat(timespec='seconds')}"


@dataclass(frozen=True)
class AimedCall:
    """An operation, with the tool call that it was for."""

    operation: OperationInfo
    call: ToolCall

    @property
    def is_open(self) -> bool:
        """Whether nobody knows yet if it happened."""
        return self.operation.state in ("prepared", "uncertain")


def state_of(app: App, turn: Turn) -> str:
    """The state of the turn's run, also when that has been pruned."""
    if turn.succeeded:
        return "succeeded"
    try:
        return app.get_run(turn.run).state
    except RunNotFound:
        return "cancelled" if turn.answer is None else "succeeded"


def under_way(app: App, turn: Turn) -> bool:
    """Whether a live process is still working on the turn."""
    try:
        status = None if turn.succeeded else app.get_run(turn.run).status()
    except RunNotFound:
        return False
    if status is not None and status.state in ("blocked", "cancelling") and not status.held:
        # These states hide whether its process lives, until a sweep has looked. Reconciling begins with one.
        app.reconcile(runs=[], wait=False)
    return status is not None and not status.held and status.ended_at is None and status.state != "interrupted"


def settle(app: App, turn: Turn) -> Turn:
    """Copies a run's success to its turn. Whoever comes next does it for a process that died just before."""
    if turn.succeeded or turn.answer is None or state_of(app, turn) != "succeeded":
        return turn
    ledger_of(app).write(partial(turns.mark_succeeded, turn=turn.id))
    return replace(turn, succeeded=True)


def candidate(app: App, before: Turn | None) -> list[Attempt]:
    """The unbroken row of failed, interrupted or blocked attempts that ends at `before`, oldest first."""
    row: list[Attempt] = []
    while before is not None:
        state = state_of(app, before)
        if state in ("cancelling", "cancelled") or (state == "succeeded" and not (before.asked and before.candidate)):
            break
        if state != "succeeded":
            row.append(Attempt(before, app.get_run(before.run).info()))
        with ledger_of(app).read() as tx:
            before = turns.get(tx, before.parent) if before.parent else None
    return row[::-1]


def actions(app: App, of: Iterable[Turn]) -> list[AimedCall]:
    """The operations of these turns, in order."""
    with ledger_of(app).read() as tx:
        aimed = [(turn, {call.place.label: call for call in traffic.aimed(tx, turn.id)}) for turn in of]
    found: list[AimedCall] = []
    for turn, calls in aimed:
        try:
            operations = app.get_run(turn.run).info().operations if calls else ()
        except RunNotFound:
            continue
        found += [AimedCall(operation, calls[operation.label]) for operation in operations if operation.label in calls]
    return found


def unfinished(app: App, chat: str, *, before: Turn | None = None) -> list[AimedCall]:
    """The operations of the chat's attempts that did not succeed, on any branch."""
    with ledger_of(app).read() as tx:
        unmarked = turns.unmarked(tx, chat)
    return actions(app, (turn for turn in unmarked if before is None or turn.number < before.number))
