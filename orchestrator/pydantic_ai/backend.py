"""Declares a step for each operation of an agent, and calls that step from the workflow."""

from __future__ import annotations

import copy
import functools
import uuid
from collections.abc import Callable, Sequence
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai import RunUsage
from pydantic_ai.durable_exec import (
    JSON_CODEC,
    BoundDurableOperation,
    CallToolResult,
    DurableOperation,
    JournalOperationNamer,
    RegisteredOperationBackend,
    RoleBasedOperationConfig,
    ToolsetCallToolId,
    durable_unit_scope,
)
from pydantic_core import to_jsonable_python

from orchestrator import App, InvalidInput, Step, current_step, extension
from orchestrator.extension import StepOptions
from orchestrator.pydantic_ai import failures, labels
from orchestrator.pydantic_ai.transport import Transports, Wire, context_of


@functools.cache
def _tool_result() -> TypeAdapter[CallToolResult]:
    return TypeAdapter(CallToolResult)


class Backend(RegisteredOperationBackend[StepOptions]):
    def __init__(
        self, app: App, name: str, deps_type: Any, transports: Transports, model: StepOptions, other: StepOptions
    ) -> None:
        config = RoleBasedOperationConfig(model=model, tool=other, event=other, capability=other)
        super().__init__(namer=JournalOperationNamer(name), config=config, parameter_transports=transports)
        self._app = app
        self._name = name
        self._deps_type = Any if deps_type is object else deps_type
        start_name = f"{name}__start"
        if extension.has_job(app, start_name):
            raise InvalidInput(
                f"{app.name} already has an agent named {name}", 'Give each agent a name of its own with name="...".'
            )

        async def start(prompt: Any, deps: Any) -> str:
            return str(uuid.uuid4())

        self._start = self.declare(start, {"name": start_name, "queue": model.get("queue", "default")})

    def declare(self, fn: Callable[..., Any], options: StepOptions) -> Step[..., Any, Any]:
        """Makes a step of `fn`, whose `deps` are then checked and stored like any argument of the agent's type."""
        fn.__annotations__ = {**fn.__annotations__, "deps": self._deps_type}
        return self._app.step(fn, **options)

    async def start_run(self, prompt: Any, deps: Any) -> str:
        """Returns the id of an agent's run, which is in the labels of all its calls.

        It is a step's result, so a replay finds it by the prompt, the dependencies and the place in the workflow. A
        counter would give it to whichever of several concurrent runs comes first, and `resume` changes that order.
        """
        if extension.came_too_late(self._start):
            raise InvalidInput(
                f"the agent {self._name} was made after the worker started, so the worker does not serve its steps",
                "Make it before the worker starts, at the top level of a module that the worker imports.",
            )
        plain_prompt = to_jsonable_python(prompt, bytes_mode="base64")
        try:
            call = self._start(plain_prompt, deps)
        except InvalidInput as error:
            raise InvalidInput(
                error.message,
                "An agent's dependencies are stored with its steps. Set deps_type to a dataclass or a model of plain "
                "data, and make clients and read secrets in the tools.",
            ) from None
        run_id: str = await call
        return run_id

    def register(
        self, operation: DurableOperation[Any, Any, Any], *, name: str, config: StepOptions
    ) -> tuple[BoundDurableOperation[Any, Any, Any], Sequence[Callable[..., object]]]:
        return OperationStep(self, operation, config | {"name": name}), ()

    def execution_attempt(self) -> int:
        return current_step().attempt


class OperationStep:
    """One operation of an agent, such as its model's request, or a call of any tool of one toolset."""

    def __init__(self, backend: Backend, operation: DurableOperation[Any, Wire, Any], options: StepOptions) -> None:
        self._operation = operation

        async def step(fields: Any, context: Any, deps: Any, offered: Any, messages: list[str]) -> Any:
            return await self._run(Wire(fields, context, deps, offered, messages))

        self._step = backend.declare(step, options)

    @property
    def operation(self) -> DurableOperation[Any, Wire, Any]:
        return self._operation

    async def __call__(self, params: Any, *, config: object | None = None) -> Any:
        call = self._step(*self._operation.parameter_transport.dump(params))
        with failures.restored():
            outcome = await extension.growing(call, "messages").named(labels.of_operation(params))
        if "usage" in outcome:
            context_of(params).usage.incr(JSON_CODEC.load(RunUsage, outcome["usage"]))
        return self._operation.result_codec.load(outcome["result"])

    async def _run(self, wire: Wire) -> dict[str, Any]:
        operation = self._operation
        params = operation.parameter_transport.load(wire, runtime=None)
        usage = context_of(params).usage
        before = copy.deepcopy(usage)
        with durable_unit_scope(), failures.described():
            result = await operation.handler(params)
        if not isinstance(operation.operation_id, ToolsetCallToolId):
            return {"result": operation.result_codec.dump(result)}
        # A model is shown a tool's result with its fields' aliases, which the operation's own codec would lose.
        outcome = {"result": _tool_result().dump_python(result, mode="json", by_alias=True)}
        # A tool that runs another agent with `usage=ctx.usage` has added to a copy, which the workflow cannot see.
        if usage != before:
            outcome["usage"] = JSON_CODEC.dump(RunUsage, usage - before)
        return outcome
