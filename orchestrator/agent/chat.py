"""`Agent` and `Chat`: what users hold."""

from __future__ import annotations

import importlib.util
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from orchestrator import (
    App,
    InvalidInput,
    OperationInfo,
    Refused,
    RunBlocked,
    RunCancelled,
    RunFailed,
    inventory,
)
from orchestrator.agent import attempts, briefing, context, coordinator, history, replies, toolbox, tools, transcript
from orchestrator.agent.attempts import Action
from orchestrator.agent.context import Budget
from orchestrator.agent.documents import Reader
from orchestrator.agent.grants import Folder, Grants
from orchestrator.agent.mcp_config import read_servers
from orchestrator.agent.memory import Memory
from orchestrator.agent.providers import ModelChoice
from orchestrator.agent.session import Event, Session, registered
from orchestrator.agent.store import notebook, traffic, turns
from orchestrator.agent.store.turns import ChatRow, Turn
from orchestrator.agent.text import is_storable, redact
from orchestrator.agent.toolbox import Offer, Tool
from orchestrator.errors import MissingExtra
from orchestrator.extension import alongside, ledger_of
from orchestrator.inventory.interpreters import Interpreter
from orchestrator.ledger import Transaction
from orchestrator.ledger.ids import new_id

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal
    from pydantic_ai.models import Model

    from orchestrator.agent.models import ModelClient

DEFAULT_CONTEXT = 32_000
_LONGEST_NAME = 200
_LOOK_AGAIN = 0.1


@dataclass(frozen=True)
class Reply:
    """How a request ended. `answer` is None unless it succeeded, and `error` says why if it failed.

    `message` is the id of the person's message. `candidate` is the run that was offered for recovery. `actions` holds
    this run's operations and those of the chat's unfinished attempts, each with its tool call.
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
        return [action.operation for action in self.actions if action.is_open]


class Agent:
    """A model with tools and grants, whose chats are kept in `app`'s ledger.

    `model` is "provider:name", a bare name beside `base_url`, or a pydantic-ai model. `tools` are steps and effects,
    or `Tool`s. `read` and `manuals` are one folder or several. Making an agent reaches no model or MCP server.
    """

    def __init__(
        self,
        app: App,
        *,
        model: str | Model | None = None,
        base_url: str | None = None,
        tools: Iterable[Any] = (),
        read: Folder | Iterable[Folder] | None = None,
        manuals: Folder | Iterable[Folder] | None = None,
        notes: Folder | None = None,
        mcp: Folder | None = None,
        memory: bool = True,
        context: int = DEFAULT_CONTEXT,
        max_steps: int = 50,
        instructions: str = "",
    ) -> None:
        if importlib.util.find_spec("pydantic_ai") is None:
            raise MissingExtra("The agent", "agent")
        for name, number in (("context", context), ("max_steps", max_steps)):
            if not isinstance(number, int) or number < 1:
                raise InvalidInput(f"{name} is {number!r}", "Give a whole number above zero.")
        self.app = app
        self._model = ModelChoice.parse(model, base_url) if model is None or isinstance(model, str) else model
        self._offers = _own_tools(app, tools)
        self._grants = Grants.of(_several(read), _several(manuals), notes, ledger_of(app).home)
        self._servers = {} if mcp is None else read_servers(mcp)
        self._memory = memory
        self._budget = Budget(context)
        self._max_steps = max_steps
        self._instructions = instructions

    def chat(self, name: str = "default") -> Chat:
        """The chat of that name, which begins with its first request."""
        if not name.strip() or len(name) > _LONGEST_NAME or not is_storable(name):
            raise InvalidInput(f"A chat's name is text of 1 to {_LONGEST_NAME} characters")
        return Chat(self, name)

    @contextmanager
    def _connected(self) -> Iterator[_Connections]:
        from anyio.from_thread import start_blocking_portal

        from orchestrator.agent.models import ModelClient

        model = self._model
        ours = isinstance(model, ModelChoice)
        client = ModelClient(model.connect(), model.secrets) if isinstance(model, ModelChoice) else ModelClient(model)
        with start_blocking_portal() as portal, ExitStack() as stack:

            def enter(manager: Any) -> Any:
                # Each is closed as after a success: what went wrong in the request is none of its business.
                wrapped = portal.wrap_async_context_manager(manager)
                entered = wrapped.__enter__()
                stack.callback(wrapped.__exit__, None, None, None)
                return entered

            enter(client.connected(close=ours))
            servers = []
            for name, config in self._servers.items():
                from orchestrator.agent import mcp_servers

                servers.append(enter(mcp_servers.connect(name, config)))
            served = toolbox.served(servers, [*tools.NAMES, *(offer.spec.name for offer in self._offers)])
            yield _Connections(portal, client, Reader(stack.enter_context(Interpreter())), [*self._offers, *served])


@dataclass(frozen=True)
class _Connections:
    portal: BlockingPortal
    client: ModelClient
    reader: Reader
    offers: list[Offer]


class _Overtaken(Exception):
    """Another request to the chat was stored first."""


class Chat:
    """One conversation. Requests to it are worked one at a time, whichever processes send them."""

    def __init__(self, agent: Agent, name: str) -> None:
        self._agent = agent
        self._app = agent.app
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
            raise InvalidInput("The request is empty", "Say what you want done.")
        if not is_storable(text):
            raise InvalidInput("The request holds a NUL, or bytes that are not UTF-8", "Send it as UTF-8 text.")
        text = redact(text)
        edited = None if edit is None else history.request_named(self._app, self.name, edit)
        with self._agent._connected() as connections:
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
        self, connections: _Connections, parent: Turn | None, text: str, recover: bool, notify: Callable[[Event], None]
    ) -> Session:
        agent, ledger = self._agent, ledger_of(self._app)
        candidate = attempts.candidate(self._app, parent)
        if recover and not candidate:
            hint = "Only a failed, interrupted or blocked request just before this one can be. Send it without that."
            raise Refused(f"The chat {self.name!r} has nothing to recover here", hint)
        memory = Memory(ledger.home)
        remembers = agent._memory and memory.enabled
        with ledger.read() as tx:
            entries = notebook.open_entries(tx, self.name, parent.id) if parent else []
        instructions = briefing.compose(
            agent._budget,
            instructions=agent._instructions,
            grants=agent._grants,
            memories=memory.entries() if remembers else [],
            entries=entries,
            candidate=candidate,
            actions=attempts.unfinished(self._app, self.name),
            recover=recover,
        )
        built_in = tools.offers(
            agent._grants, memory=remembers, candidate=bool(candidate), others=bool(connections.offers)
        )
        offers = {offer.spec.name: offer for offer in (*built_in, *connections.offers)}
        id = new_id("msg")
        specs = [offer.spec for offer in offers.values()]
        if context.room_for_rounds(agent._budget, instructions, specs, transcript.request(id, text)) < 0:
            raise InvalidInput(
                f"The request, the instructions and the tools do not fit a context of {agent._budget.tokens:,} tokens",
                "Raise --context if the model has room, or put long text in a file and grant its folder with --read.",
            )
        return Session(
            app=self._app,
            turn_id=id,
            grants=agent._grants,
            budget=agent._budget,
            instructions=instructions,
            tools=offers,
            candidate=candidate,
            memory=memory,
            reader=connections.reader,
            client=connections.client,
            portal=connections.portal,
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

        if session.grants.readable:
            self._app.include(inventory.scan)
        request = alongside(self._app.include(coordinator.request), store)
        with (
            registered(session),
            request.foreground(session.turn_id, self._agent._max_steps, recover) as run,
            suppress(RunFailed, RunBlocked, RunCancelled),
        ):
            run.result()
        status = run.status()
        turn = attempts.settle(self._app, session.turn)
        with session.ledger.read() as tx:
            recovered = any(call.identity == "chat_recovery" and call.ok for call in traffic.calls(tx, turn.id))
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
            actions=(*attempts.unfinished(self._app, self.name, before=turn), *attempts.actions(self._app, [turn])),
        )


def _several(folders: Folder | Iterable[Folder] | None) -> list[Folder]:
    return [folders] if isinstance(folders, str | os.PathLike) else list(folders or ())


def _own_tools(app: App, given: Iterable[Any]) -> list[Offer]:
    offers: dict[str, Offer] = {}
    for tool in (item if isinstance(item, Tool) else Tool(item) for item in given):
        name = tool.offer.spec.name
        if name in offers or name in tools.NAMES:
            raise InvalidInput(f"Two tools are called {name}", 'Give yours another: @app.step(name="…").')
        app.include(tool.definition)
        offers[name] = tool.offer
    return list(offers.values())
