"""`Agent`, which checks its model, tools and grants once, and opens chats that use them."""

from __future__ import annotations

import importlib.util
from collections.abc import Iterable
from typing import TYPE_CHECKING

from orchestrator import App, inventory
from orchestrator.agent import request_workflow
from orchestrator.agent.built_in_tools import NAMES
from orchestrator.agent.chat import Chat, Setup
from orchestrator.agent.context import Budget
from orchestrator.agent.grants import Folder, Grants
from orchestrator.agent.mcp_config import read_servers
from orchestrator.agent.providers import ModelChoice
from orchestrator.agent.text import is_storable
from orchestrator.agent.tools import AnyTool, user_tools
from orchestrator.errors import InvalidInput, MissingExtra
from orchestrator.extension import ledger_of

if TYPE_CHECKING:
    from pydantic_ai.models import Model

_MAX_NAME = 200


class Agent:
    """A model with tools and grants, whose chats are kept in `app`'s ledger.

    `model` is "provider:name", a bare name beside `base_url`, or a pydantic-ai model. `tools` are steps and effects,
    or `Tool`s. `read` and `manuals` are one folder or several. Creating an agent contacts no model or MCP server.
    """

    def __init__(
        self,
        app: App,
        *,
        model: str | Model | None = None,
        base_url: str | None = None,
        tools: Iterable[AnyTool] = (),
        read: Folder | Iterable[Folder] | None = None,
        manuals: Folder | Iterable[Folder] | None = None,
        notes: Folder | None = None,
        mcp: Folder | None = None,
        memory: bool = True,
        context: int = 32_000,
        max_steps: int = 50,
        instructions: str = "",
    ) -> None:
        if importlib.util.find_spec("pydantic_ai") is None:
            raise MissingExtra("the agent", "agent")
        for name, number in (("context", context), ("max_steps", max_steps)):
            if not isinstance(number, int) or number < 1:
                raise InvalidInput(f"{name} is {number!r}", "Give a whole number above zero.")
        self._setup = Setup(
            app=app,
            model=ModelChoice.parse(model, base_url) if model is None or isinstance(model, str) else model,
            offers=user_tools(app, tools, NAMES),
            servers={} if mcp is None else read_servers(mcp),
            grants=Grants.of(read, manuals, notes, ledger_of(app).home),
            request=app.include(request_workflow.request),
            memory=memory,
            budget=Budget(context),
            max_steps=max_steps,
            instructions=instructions,
        )
        if self._setup.grants.readable:
            app.include(inventory.scan)

    def chat(self, name: str = "default") -> Chat:
        """Returns the chat of that name. A new chat is stored with its first request."""
        if not name.strip() or len(name) > _MAX_NAME or not is_storable(name):
            raise InvalidInput(f"the chat's name is {name!r:.80}", f"Give 1 to {_MAX_NAME} characters of text.")
        return Chat(self._setup, name)
