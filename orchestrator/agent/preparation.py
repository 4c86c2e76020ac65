"""Prepares the sessions of requests: reconciles, finds the candidate, chooses the tools and builds the prompt."""

from __future__ import annotations

import shlex
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from orchestrator import Fail, InvalidInput, Refused, current_run
from orchestrator.agent import attempts, built_in_tools, context, replies, system_prompt, tools, transcript
from orchestrator.agent.connections import Connections
from orchestrator.agent.goals import prompt as goal_prompt
from orchestrator.agent.hooks import memory_of
from orchestrator.agent.memory import Memory
from orchestrator.agent.session import Event, Session
from orchestrator.agent.settings import Request, Setup
from orchestrator.agent.store import goals, notebook, queue, turns
from orchestrator.agent.store.turns import Turn
from orchestrator.extension import Transaction, commit, ledger_of

Store = Callable[[Transaction, str], None]


def require_place(tx: Transaction, run: str) -> None:
    if not queue.has_place(tx, run):
        raise Fail("Its chat has moved on since this request ended. Send a new request to the chat.")


class Preparer:
    """Makes sessions that share an agent's settings and one set of connections."""

    def __init__(self, setup: Setup, connections: Connections, notify: Callable[[Event], None]) -> None:
        self._setup = setup
        self._app = setup.app
        self._ledger = ledger_of(setup.app)
        self._connections = connections
        self._notify = notify

    def prepare(self, request: Request) -> tuple[Session, Store]:
        """Returns a new request's session, and a function that stores its turn or else raises `ChatChanged`."""
        seen = self._ledger.query(turns.chat, name=request.chat)
        if seen:
            attempts.copy_success(self._app, attempts.turn_of(self._app, seen.newest))
        self._reconcile(request.chat)
        before = attempts.turn_of(self._app, request.edit).parent if request.edit else seen and seen.head
        parent = attempts.turn_of(self._app, before) if before else None
        session = self._session(request, parent, None)
        if request.recover and not session.candidate:
            hint = "No failed, interrupted or blocked request on this branch is left to recover. Send it without that."
            raise Refused(f"the chat {request.chat!r} has nothing to recover here", hint)
        candidate = session.candidate[-1].turn.run if session.candidate else None
        if request.recover and request.memory is True and candidate:
            self._require_no_named_memory(candidate)

        def store(tx: Transaction, run: str) -> None:
            name, id, text = request.chat, request.turn, request.text
            turns.append(tx, name=name, seen=seen, id=id, parent=parent, run=run, text=text, candidate=candidate)
            if request.recover:
                replies.store_recovery(tx, session)

        return session, store

    def in_step(self, request: Request) -> Session:
        """Returns the session of the running request. If it has not begun, this stores its turn."""
        run = current_run().id
        if turn := self._ledger.query(turns.of_run, run):
            return self._session(request, attempts.turn_of(self._app, turn.parent) if turn.parent else None, turn)
        while True:
            session, store = self.prepare(request)
            with suppress(turns.ChatChanged):
                commit(partial(_begin, chat=request.chat, run=run, store=store))
                return session

    def _require_no_named_memory(self, run: str) -> None:
        """What the model saves while it finishes one customer's work must not reach the memory that all chats share."""
        if isinstance(name := self._ledger.query(memory_of, run), str):
            hint = f"Recover it with --memory {shlex.quote(name)}, or with --no-memory."
            raise Refused(f"{run} used the memory {name!r}, and this request would use the shared one", hint)

    def _reconcile(self, chat: str) -> None:
        runs = {action.operation.run for action in attempts.unfinished(self._app, chat) if action.is_open}
        if runs:
            self._notify(Event("waiting", "Checking what became of an unfinished operation"))
            self._app.reconcile(runs=sorted(runs), wait=True)

    def _session(self, request: Request, parent: Turn | None, turn: Turn | None) -> Session:
        setup, ledger = self._setup, self._ledger
        candidate = (attempts.unrecovered if request.recover else attempts.candidate)(self._app, parent)
        memory = Memory(ledger.home, request.memory if isinstance(request.memory, str) else None)
        # The shared memory is a grant, which the agent may have lost since the request was stored.
        remembers = bool(setup.memory if request.memory is True else request.memory) and memory.enabled
        entries = ledger.query(notebook.open_entries, request.chat, parent.id) if parent else []
        served = tools.mcp_tools(
            self._connections.servers, [*built_in_tools.NAMES, *(offer.spec.name for offer in setup.offers)]
        )
        others = [*setup.offers, *served]
        has_goal = ledger.query(goals.standing, request.chat) is not None
        built_in = built_in_tools.offers(
            setup.grants, memory=remembers, candidate=bool(candidate), others=bool(others), goal=has_goal
        )
        offers = {offer.spec.name: offer for offer in (*built_in, *others)}
        compose = partial(
            system_prompt.compose,
            instructions=setup.instructions,
            grants=setup.grants,
            memories=memory.entries() if remembers else [],
            entries=entries,
            candidate=candidate,
            actions=attempts.unfinished(self._app, request.chat, before=turn),
            recover=request.recover,
        )
        specs = [offer.spec for offer in offers.values()]
        message = transcript.request(request.turn, request.text)
        # Shrink the lists if the context is small. Otherwise a long notebook could make the chat unusable.
        for share in (1, 2, 4):
            instructions = compose(each := setup.budget.section // share)
            goal = ledger.query(goal_prompt.describe, request.chat, parent and parent.id, each) if has_goal else ""
            room = context.room_for_rounds(setup.budget, instructions + goal, specs, message)
            if room >= setup.budget.page:
                break
        if room < 0:
            raise InvalidInput(
                f"the request, the instructions and the tools do not fit a context of {setup.budget.tokens:,} tokens",
                "Raise --context if the model has room, or put long text in a file and grant its folder with --read.",
            )
        return Session(
            app=self._app,
            request=request,
            grants=setup.grants,
            budget=setup.budget,
            limits=setup.limits,
            instructions=instructions,
            tools=offers,
            candidate=candidate,
            memory=memory,
            connections=self._connections,
            notify=self._notify,
            room_for_lists=each,
            goal=None if has_goal else "",
        )


def _begin(tx: Transaction, chat: str, run: str, store: Store) -> None:
    store(tx, run)
    require_place(tx, run)
    queue.drop_earlier(tx, chat, run)
