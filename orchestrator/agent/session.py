"""The state of a request that exists only in this process: its grants, its tools and its connections.

Steps are given only a turn's id, and look up the rest here. So no key is stored, and grants end with their request.
"""

from __future__ import annotations

import concurrent.futures
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

from orchestrator import App, Fail, current_step
from orchestrator.agent.attempts import Attempt, turn_of
from orchestrator.agent.connections import Connections
from orchestrator.agent.context import Budget
from orchestrator.agent.grants import Grants
from orchestrator.agent.memory import Memory
from orchestrator.agent.store.turns import Turn
from orchestrator.agent.tools import OfferedTool
from orchestrator.extension import Ledger, ledger_of

T = TypeVar("T")

_POLL_INTERVAL = 0.1


@dataclass(frozen=True)
class Event:
    """Something to show a person while a request runs."""

    kind: Literal["waiting", "thinking", "retry", "tool", "remark"]
    text: str


@dataclass
class Session:
    app: App
    turn_id: str
    grants: Grants
    budget: Budget
    instructions: str
    tools: Mapping[str, OfferedTool]
    candidate: Sequence[Attempt]
    memory: Memory
    connections: Connections
    notify: Callable[[Event], None]
    inventories: dict[Path, str] = field(default_factory=dict)
    unsearchable: dict[Path, str] = field(default_factory=dict)

    @property
    def ledger(self) -> Ledger:
        return ledger_of(self.app)

    @property
    def turn(self) -> Turn:
        return turn_of(self.app, self.turn_id)

    def wait_for(self, function: Callable[[], Awaitable[T]]) -> T:
        """Runs `function` on the loop that owns the connections, and cancels it if the step must stop."""
        future = self.connections.portal.start_task_soon(function)
        try:
            while not concurrent.futures.wait([future], _POLL_INTERVAL).done:
                current_step().check()
            return future.result()
        finally:
            future.cancel()


_sessions: dict[str, Session] = {}


@contextmanager
def registered(session: Session) -> Iterator[None]:
    _sessions[session.turn_id] = session
    try:
        yield
    finally:
        del _sessions[session.turn_id]


def session_of(turn: str) -> Session:
    if turn not in _sessions:
        raise Fail("This request's grants ended with its process. Send a new request to the chat to recover its work.")
    return _sessions[turn]
