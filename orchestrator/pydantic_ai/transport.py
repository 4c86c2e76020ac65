"""Turns the parameters of pydantic-ai's operations into a step's arguments, and back."""

from __future__ import annotations

import dataclasses
import json
from typing import Any, NamedTuple

from pydantic_ai import AgentStreamEvent, ModelMessagesTypeAdapter, ModelResponse, RunContext, ToolDefinition
from pydantic_ai import durable_exec as durable
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.durable_exec import JSON_CODEC, DurableRunContext
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.workspaces import WorkspaceRef

# The fields, in any of the classes of parameters, that are more than plain JSON.
_TYPES: dict[str, Any] = {
    "call": durable.WorkspaceCall,
    "event": AgentStreamEvent,
    "ref": WorkspaceRef | None,
    "request_context": durable.ModelRequestContextProjection,
    "response": ModelResponse,
    "tool": ToolDefinition,
    "tool_def": ToolDefinition | None,
}


class Wire(NamedTuple):
    """A step's arguments. What seldom changes has an argument of its own, because the ledger stores equal ones once."""

    fields: dict[str, Any]
    context: dict[str, Any]
    deps: Any
    offered: Any  # the tools, the output's schema and the instructions of a model's request
    messages: list[str]  # each as JSON text, which costs a replay much less than nested data would


class StepRunContext(DurableRunContext[Any]):
    def unavailable_field_message(self, name: str) -> str:
        return (
            f"ctx.{name} is not available in a step. Pass what the tool needs in `deps`, or make it an `async def` "
            "with durable=False, which runs in the workflow."
        )


def context_of(params: Any) -> RunContext[Any]:
    context: RunContext[Any] = getattr(params, _context_field(params))
    return context


def _context_field(params: Any) -> str:
    return "ctx" if "ctx" in params.__dataclass_fields__ else "run_context"


@dataclasses.dataclass
class Transport:
    """Carries one of pydantic-ai's dataclasses of parameters."""

    params_type: Any
    agent: AbstractAgent[Any, Any]
    spec: durable.DurabilityEngineSpec
    toolset: Any = None

    def dump(self, params: Any) -> Wire:
        values = {field.name: getattr(params, field.name) for field in dataclasses.fields(params)}
        context = values.pop(_context_field(params))
        messages = ModelMessagesTypeAdapter.dump_python(values.pop("messages", []), mode="json", by_alias=True)
        offered = JSON_CODEC.dump(ModelRequestParameters | None, values.pop("model_request_parameters", None))
        if (tool := values.get("tool")) is not None:
            values["tool"] = tool.tool_def
            if original_name := getattr(tool, "original_name", None):  # a `prepare` function may rename a tool
                values["original_name"] = original_name
        if "request_context" in values:
            values["request_context"] = durable.ModelRequestContextProjection.from_context(values["request_context"])
        return Wire(
            {name: JSON_CODEC.dump(_TYPES.get(name, Any), value) for name, value in values.items()},
            JSON_CODEC.dump(Any, StepRunContext.serialize_run_context(context)),
            context.deps,
            offered,
            [json.dumps(message, ensure_ascii=False, separators=(",", ":")) for message in messages],
        )

    def load(self, payload: Wire, *, runtime: object) -> Any:
        values = {name: JSON_CODEC.load(_TYPES.get(name, Any), data) for name, data in payload.fields.items()}
        context = StepRunContext.restore(payload.context, deps=payload.deps, agent=self.agent, engine_spec=self.spec)
        values[_context_field(self.params_type)] = context
        if payload.offered is not None:
            values["model_request_parameters"] = JSON_CODEC.load(ModelRequestParameters, payload.offered)
            values["messages"] = ModelMessagesTypeAdapter.validate_json(f"[{','.join(payload.messages)}]")
        if "tool" in values:
            renamed = {"original_name": values.pop("original_name")} if "original_name" in values else {}
            values["tool"] = self.toolset.tool_for_tool_def(values["tool"], ctx=context, **renamed)
        if "request_context" in values:  # the operation puts its own model in
            values["request_context"] = values["request_context"].build_context(None)
        return self.params_type(**values)


class Transports(durable.ParameterTransports):
    def __init__(self, agent: AbstractAgent[Any, Any], spec: durable.DurabilityEngineSpec) -> None:
        self._agent = agent
        self._spec = spec

    def _of(self, params_type: type, toolset: Any = None) -> Transport:
        return Transport(params_type, self._agent, self._spec, toolset)

    def model_request(self, result_type: object) -> Transport:
        return self._of(durable.ModelRequestParams)

    def compact_messages(self) -> Transport:
        return self._of(durable.ModelCompactMessagesParams)

    def cancel_suspended_response(self) -> Transport:
        return self._of(durable.ModelCancelSuspendedResponseParams)

    def event_stream_handler(self) -> Transport:
        return self._of(durable.EventStreamHandlerParams)

    def capability_operation(self, declaration: Any) -> Transport:
        return self._of(durable.CapabilityOperationParams)

    def workspace_call(self) -> Transport:
        return self._of(durable.WorkspaceCallParams)

    def function_call(self, toolset: Any) -> Transport:
        return self._of(durable.ToolsetCallToolParams, toolset)

    def dynamic_call(self, toolset: Any) -> Transport:
        return self._of(durable.DynamicToolsetCallToolParams)

    def get_tools(self, toolset: Any) -> Transport:
        return self._of(durable.ToolsetGetToolsParams)

    mcp_call = function_call
    get_instructions = dynamic_get_tools = get_tools

    async def prepare_function_call(
        self, toolset: Any, params: durable.ToolsetCallToolParams
    ) -> durable.ToolsetCallToolParams:
        return await durable.revalidate_function_call(toolset, params, engine_spec=self._spec)
