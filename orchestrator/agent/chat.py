"""One request to a chat: wait for its turn, reconcile, brief the model, work the run, and say how it ended."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from orchestrator import (
    App,
    InvalidInput,
    OperationInfo,
    Refused,
    RunBlocked,
    RunCancelled,
    RunFailed,
    Workflow,
)
from orchestrator.agent import attempts, briefing, context, history, replies, toolbox, tools, transcript
from orchestrator.agent.connections import Connections, connect
from orchestrator.agent.context import Budget
from orchestrator.agent.grants import Grants
from orchestrator.agent.mcp_config import ServerConfig
from orchestrator.agent.memory import Memory
from orchestrator.agent.providers import ModelChoice
from orchestrator.agent.session import Event, Session, registered
from orchestrator.agent.store import notebook, traffic, turns
from orchestrator.agent.store.turns import ChatRow, Turn
from orchestrator.agent.text import is_storable, redact
from orchestrator.agent.toolbox import Offer
from orchestrator.extension import Transaction, alongside, ledger_of, random_id

if TYPE_CHECKING:
    from pydantic_ai.models import Model


_LOOK_AGAIN = 0.1


@dataclass(frozen=True)
class Action:
    """An operation, with the tool whose call it was and that call's target."""

    operation: OperationInfo
    tool: str
    target: str

    @property
    def is_uncertain(self) -> bool:
        """Whether it may or may not have happened."""
        return self.operation.state in ("prepared", "uncertain")


@dataclass(frozen=True)
class Reply:
    """How a request ended. `answer` is None unless it succeeded, and `error` says why if it failed.

    `message` is the id of the person's message. `candidate` is the run that was offered for recovery. `actions` holds
    this run's operations and those of the chat's unfinished attempts.
    """

    chat: str
    run: str
    state: str
    held: bool
    message: str
    answer: str | None
    error: str | None
    candidate: str | None
    recovered: bool
    actions: tuple[Action, ...]

    @property
    def operations(self) -> list[OperationInfo]:
        return [action.operation for action in self.actions]

    @property
    def uncertain(self) -> list[OperationInfo]:
        """The operations that may or may not have happened. Tell the person, whatever the answer says."""
        return [action.operation for action in self.actions if action.is_uncertain]


@dataclass(frozen=True)
class Setup:
    """An agent's settings, checked."""

    app: App
    request: Workflow[[str, int, bool], str]
    model: ModelChoice | Model
    offers: list[Offer]
    grants: Grants
    servers: dict[str, ServerConfig]
    memory: bool
    budget: Budget
    max_steps: int
    instructions: str


class _Overtaken(Exception):
    """Another request to the chat was stored first."""


class Chat:
    """One conversation. Requests to it are worked one at a time, whichever processes send them."""

    name: str

    def __init__(self, setup: Setup, name: str) -> None:
        self._setup = setup
        self._app = setup.app
        self.name = name

    def send(
        self,
        text: str,
        *,
        edit: str | None = None,
        recover: bool = False,
        on_event: Callable[[Event], None] = lambda event: None,
    ) -> Reply:
        """Works one request in this process, and says how it ended; a failure is a `Reply` too.

        `edit` is the id of an earlier message of which `text` is a new version. `recover` says that the request is
        about the candidate, which the model otherwise decides. `on_event` is called from other threads.
        """
        if not text.strip():
            raise InvalidInput("the request is empty", "Say what you want done.")
        if not is_storable(text):
            raise InvalidInput("the request holds a NUL, or bytes that are not UTF-8", "Send it as UTF-8 text.")
        text = redact(text)
        edited = None if edit is None else history.request_named(self._app, self.name, edit)
        with connect(self._setup.model, self._setup.servers) as connections:
            while True:
                seen = self._wait_for_turn(on_event)
                self._reconcile(on_event)
                before = edited.parent if edited else seen and seen.head
                with ledger_of(self._app).read() as tx:
                    parent = turns.get(tx, before) if before else None
                session = self._session(connections, parent, text, recover, on_event)
                with suppress(_Overtaken):
                    return self._work(session, seen, parent, text, recover)

    def _wait_for_turn(self, notify: Callable[[Event], None]) -> ChatRow | None:
        told = False
        while True:
            with ledger_of(self._app).read() as tx:
                row = turns.chat(tx, self.name)
                if row is None:
                    return None
                newest = turns.get(tx, row.newest)
            if not attempts.under_way(self._app, newest):
                with ledger_of(self._app).read() as tx:
                    newest = turns.get(tx, row.newest)  # It may have been answered since it was read.
                attempts.settle(self._app, newest)
                return row
            if not told:
                notify(Event("waiting", f"Waiting for the request that is under way in this chat ({newest.run})"))
                told = True
            time.sleep(_LOOK_AGAIN)

    def _reconcile(self, notify: Callable[[Event], None]) -> None:
        runs = {action.operation.run for action in attempts.unfinished(self._app, self.name) if action.is_open}
        if runs:
            notify(Event("waiting", "Checking what became of an unfinished operation"))
            self._app.reconcile(runs=sorted(runs), wait=True)

    def _session(
        self, connections: Connections, parent: Turn | None, text: str, recover: bool, notify: Callable[[Event], None]
    ) -> Session:
        setup, ledger = self._setup, ledger_of(self._app)
        candidate = attempts.candidate(self._app, parent)
        if recover and not candidate:
            hint = "Only a failed, interrupted or blocked request just before this one can be. Send it without that."
            raise Refused(f"the chat {self.name!r} has nothing to recover here", hint)
        memory = Memory(ledger.home)
        remembers = setup.memory and memory.enabled
        with ledger.read() as tx:
            entries = notebook.open_entries(tx, self.name, parent.id) if parent else []
        served = toolbox.served(connections.servers, [*tools.NAMES, *(offer.spec.name for offer in setup.offers)])
        others = [*setup.offers, *served]
        built_in = tools.offers(setup.grants, memory=remembers, candidate=bool(candidate), others=bool(others))
        offers = {offer.spec.name: offer for offer in (*built_in, *others)}
        id = random_id("msg")
        compose = partial(
            briefing.compose,
            instructions=setup.instructions,
            grants=setup.grants,
            memories=memory.entries() if remembers else [],
            entries=entries,
            candidate=candidate,
            actions=attempts.unfinished(self._app, self.name),
            recover=recover,
        )
        specs = [offer.spec for offer in offers.values()]
        # In a small context the lists give way, so that a long notebook never shuts a person out of their chat.
        for share in (1, 2, 4):
            instructions = compose(setup.budget.section // share)
            room = context.room_for_rounds(setup.budget, instructions, specs, transcript.request(id, text))
            if room >= setup.budget.page:
                break
        if room < 0:
            raise InvalidInput(
                f"the request, the instructions and the tools do not fit a context of {setup.budget.tokens:,} tokens",
                "Raise --context if the model has room, or put long text in a file and grant its folder with --read.",
            )
        return Session(
            app=self._app,
            turn_id=id,
            grants=setup.grants,
            budget=setup.budget,
            instructions=instructions,
            tools=offers,
            candidate=candidate,
            memory=memory,
            connections=connections,
            notify=notify,
        )

    def _work(self, session: Session, seen: ChatRow | None, parent: Turn | None, text: str, recover: bool) -> Reply:
        candidate = session.candidate[-1].turn.run if session.candidate else None
        append = partial(
            turns.append, name=self.name, seen=seen, id=session.turn_id, parent=parent, text=text, candidate=candidate
        )

        def store(tx: Transaction, run: str) -> None:
            if not append(tx, run=run):
                raise _Overtaken
            if recover:
                replies.store_recovery(tx, session)

        request = alongside(self._setup.request, store)
        with (
            registered(session),
            request.foreground(session.turn_id, self._setup.max_steps, recover) as run,
            suppress(RunFailed, RunBlocked, RunCancelled),
        ):
            run.result()
        status = run.status()
        turn = attempts.settle(self._app, session.turn)
        with session.ledger.read() as tx:
            recovered = any(call.identity == "chat_recovery" and call.ok for call in traffic.calls(tx, turn.id))
        aimed = [*attempts.unfinished(self._app, self.name, before=turn), *attempts.actions(self._app, [turn])]
        return Reply(
            chat=self.name,
            run=run.id,
            state=status.state,
            held=status.held,
            message=turn.id,
            answer=turn.answer if turn.succeeded else None,
            error=status.error.message if status.error else None,
            candidate=candidate,
            recovered=recovered,
            actions=tuple(Action(each.operation, each.call.tool, each.call.target or "") for each in aimed),
        )
