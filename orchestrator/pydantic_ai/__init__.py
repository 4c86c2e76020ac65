"""Runs your own pydantic-ai agent in a workflow, with each model call and tool call as a step.

    agent = Agent("openai:NAME", name="support", tools=[look_up, tool(refund)], capabilities=[Durability(app)])

It needs the `pydantic-ai` extra.
"""

from importlib.util import find_spec

from orchestrator.errors import MissingExtra

if find_spec("pydantic_ai") is None:
    raise MissingExtra("orchestrator.pydantic_ai", "pydantic-ai")

from orchestrator.pydantic_ai.capability import Durability
from orchestrator.pydantic_ai.tools import tool

__all__ = ["Durability", "tool"]
