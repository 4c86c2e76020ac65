"""Opens the model's client, the MCP servers and the document parser for the length of one request."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import AbstractAsyncContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from orchestrator.agent.documents import Reader
from orchestrator.agent.providers import ModelChoice
from orchestrator.inventory.interpreters import Interpreter

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal
    from pydantic_ai.models import Model

    from orchestrator.agent.mcp_config import ServerConfig
    from orchestrator.agent.mcp_servers import Server
    from orchestrator.agent.models import ModelClient

T = TypeVar("T")


@dataclass(frozen=True)
class Connections:
    """`portal` is the event loop that owns the clients, so that they last from one step to the next."""

    portal: BlockingPortal
    client: ModelClient
    servers: list[Server]
    reader: Reader


@contextmanager
def connect(model: ModelChoice | Model, configs: Mapping[str, ServerConfig]) -> Iterator[Connections]:
    from anyio.from_thread import start_blocking_portal

    from orchestrator.agent.models import ModelClient

    if isinstance(model, ModelChoice):
        client = ModelClient(model.connect(), model.secrets)
    else:
        client = ModelClient(model, user_owned=True)
    with start_blocking_portal() as portal, ExitStack() as stack:
        stack.enter_context(_entered(portal, client.connected()))
        servers = []
        for name, config in configs.items():
            from orchestrator.agent import mcp_servers

            servers.append(stack.enter_context(_entered(portal, mcp_servers.connect(name, config))))
        yield Connections(portal, client, servers, Reader(stack.enter_context(Interpreter())))


@contextmanager
def _entered(portal: BlockingPortal, manager: AbstractAsyncContextManager[T]) -> Iterator[T]:
    """Always exits `manager` as if the block had succeeded, so that it cannot see or swallow the request's error."""
    wrapped = portal.wrap_async_context_manager(manager)
    entered = wrapped.__enter__()
    try:
        yield entered
    finally:
        with suppress(CancelledError):  # A connection that broke has closed itself.
            wrapped.__exit__(None, None, None)
