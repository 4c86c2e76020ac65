"""Labels an agent's calls by their place in its run. Labels are stored, so a change here strands runs in flight.

Arguments cannot identify them: instructions may hold today's date, and a tool's argument may default to a new id.
"""

from __future__ import annotations

import hashlib
from typing import Any

from pydantic_ai import ModelResponse, RunContext
from pydantic_ai.durable_exec import EventStreamHandlerParams, ModelRequestParams

from orchestrator.pydantic_ai.transport import context_of


def of_context(ctx: RunContext[Any]) -> str:
    """The label of a call that is made for this turn, or for this tool call in it."""
    turn = f"{ctx.run_id} turn {ctx.run_step}"
    return turn if ctx.tool_call_id is None else f"{turn} {ctx.tool_name} {_tool_call_digest(ctx)}"


def of_operation(params: Any) -> str:
    place = of_context(context_of(params))
    if isinstance(params, ModelRequestParams):
        return f"{place} {params.model_id or 'default'} try {params.attempt}"
    if isinstance(params, EventStreamHandlerParams):
        return f"{place} {params.event.event_kind} {getattr(params.event, 'tool_call_id', None) or ''}".rstrip()
    return place


def _tool_call_digest(ctx: RunContext[Any]) -> str:
    """Covers the model's own arguments too. After `resume`, a model may give an earlier id to a different call."""
    response = next((each for each in reversed(ctx.messages) if isinstance(each, ModelResponse)), None)
    asked = [each.args for each in response.tool_calls if each.tool_call_id == ctx.tool_call_id] if response else []
    return hashlib.blake2b(ascii([ctx.tool_call_id, asked]).encode(), digest_size=8).hexdigest()
