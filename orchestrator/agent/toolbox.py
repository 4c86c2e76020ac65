"""The tools of one request: what the model is shown, and what each name stands for."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_jsonable_python

from orchestrator import App, Call, Effect, Step
from orchestrator.agent.grants import ToolError
from orchestrator.agent.messages import LONGEST_NAME, ToolSpec, wire_name
from orchestrator.agent.store.traffic import Nature
from orchestrator.agent.text import clean
from orchestrator.errors import InvalidInput
from orchestrator.extension import signature_of

if TYPE_CHECKING:
    from orchestrator.agent.mcp_servers import Server

Arguments = dict[str, Any]


@dataclass(frozen=True)
class Offer:
    """A tool on offer. `identity` outlasts the request: the guard and recovery know the tool by it."""

    spec: ToolSpec
    identity: str
    nature: Nature
    parse: Callable[[Arguments], Arguments]
    """Checks the model's JSON, and gives keyword arguments or raises `ToolError`."""
    recoverable: bool = False
    target: Callable[[Arguments], object] | None = None
    step: Callable[..., Call[Any]] | None = None
    """A user's step or effect."""
    served_by: tuple[Server, str] | None = None
    """An MCP server, and its name for the tool."""


class Tool:
    """A step or an effect, with more said about it.

    `recoverable` lets a later request get a step's results back from an unfinished attempt. `target` says what an
    effect acts on, so that two calls with other wording count as one: parameter names, or a function that takes the
    parameters that it names. By default the target is all the arguments.
    """

    def __init__(
        self,
        definition: Step[..., Any, Any] | Effect[..., Any, Any],
        /,
        *,
        recoverable: bool = False,
        target: str | Iterable[str] | Callable[..., object] | None = None,
    ) -> None:
        if not isinstance(definition, Step | Effect):
            hint = "Decorate the function with @app.step, or with @app.effect if it changes anything."
            raise InvalidInput(f"{definition!r} is neither a step nor an effect", hint)
        effect = isinstance(definition, Effect)
        if effect and recoverable:
            raise InvalidInput(
                f"{definition.name} is an effect, and only a step's results can be recovered", "Leave out recoverable=."
            )
        if target is not None and not effect:
            raise InvalidInput(f"{definition.name} is a step, and only an effect has a target", "Leave out target=.")
        signature = Parameters(definition.fn, skip=int(effect))
        self._job = definition
        self._offer = Offer(
            ToolSpec(wire_name(definition.name), inspect.getdoc(definition.fn) or "", signature.schema),
            f"step:{definition.name}",
            "effect" if effect else "source",
            signature.parse,
            recoverable,
            _targeting(target, signature.defaults),
            step=definition,
        )


AnyTool = Tool | Step[..., Any, Any] | Effect[..., Any, Any]


def own_offers(app: App, given: Iterable[AnyTool], taken: Collection[str]) -> list[Offer]:
    """A user's tools, which `app` is made to serve."""
    offers: dict[str, Offer] = {}
    for tool in (item if isinstance(item, Tool) else Tool(item) for item in given):
        name = tool._offer.spec.name
        if name in offers or name in taken:
            raise InvalidInput(f"two tools are called {name}", 'Give yours another: @app.step(name="…").')
        app.include(tool._job)
        offers[name] = tool._offer
    return list(offers.values())


class Parameters:
    """A function's parameters, after the first `skip`, as a JSON schema and a check."""

    def __init__(self, function: Callable[..., Any], skip: int, *, strict: bool = True) -> None:
        parameters = list(signature_of(function).parameters.values())[skip:]
        if any(p.kind not in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY) for p in parameters):
            raise InvalidInput(f"{function.__name__} cannot be a tool", "A tool's parameters must all have names.")
        self.defaults = {p.name: p.default for p in parameters}
        self._names = {f"p{index}": p.name for index, p in enumerate(parameters)}
        try:
            hints = get_type_hints(function, include_extras=True)
            # Aliases, because a parameter may be called `schema` or `copy`, and a pydantic field may not.
            fields: dict[str, Any] = {
                field: (
                    Annotated[hints.get(p.name, Any), Field(alias=p.name)],
                    ... if p.default is p.empty else p.default,
                )
                for field, p in zip(self._names, parameters, strict=True)
            }
            config = ConfigDict(extra="forbid" if strict else "ignore")
            self._model: type[BaseModel] = create_model("Arguments", __config__=config, **fields)
            self.schema = self._model.model_json_schema(schema_generator=_Untitled)
        except (NameError, PydanticUserError) as error:
            cause = str(error).splitlines()[0]
            raise InvalidInput(
                f"the parameters of {function.__name__} have no JSON schema: {cause}",
                "Use plain data, a dataclass or a pydantic model.",
            ) from None
        del self.schema["title"]

    def parse(self, arguments: Arguments) -> Arguments:
        optional = {name for name, default in self.defaults.items() if default is not inspect.Parameter.empty}
        try:
            try:
                parsed = self._model.model_validate_json(json.dumps(arguments))
            except ValidationError:
                # Models often write null for a parameter that they mean to leave out.
                given = {name: value for name, value in arguments.items() if value is not None or name not in optional}
                parsed = self._model.model_validate_json(json.dumps(given))
        except ValidationError as error:
            faults = "; ".join(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5])
            raise ToolError(f"Wrong arguments, so this call was not run. {faults}") from None
        return {name: getattr(parsed, field) for field, name in self._names.items() if field in parsed.model_fields_set}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def served(servers: Iterable[Server], taken: Iterable[str]) -> list[Offer]:
    """The servers' tools. One whose name is not unique gets its server's name in front."""
    pairs = [(server, tool) for server in servers for tool in server.tools]
    names = [*taken, *(wire_name(tool.name) for _, tool in pairs)]
    offers = []
    for server, tool in pairs:
        name = wire_name(tool.name)
        if names.count(name) > 1:
            name = wire_name(f"{server.name}_{tool.name}")
            while name in names:
                name = f"{name[: LONGEST_NAME - 6]}_{len(names)}"
            names.append(name)
        offers.append(
            Offer(
                ToolSpec(name, tool.description, {"properties": {}, **tool.parameters}),
                f"mcp:{server.name}/{tool.name}",
                "source" if server.config.only_reads(tool.name) else "effect",
                dict,
                server.config.may_recover(tool.name),
                served_by=(server, tool.name),
            )
        )
    return offers


def as_text(value: object) -> str:
    """A step's result, or an effect's target, for a model to read."""
    if not isinstance(value, str):
        try:
            value = json.dumps(to_jsonable_python(value, fallback=repr), ensure_ascii=False, sort_keys=True)
        except ValueError:
            value = repr(value)
    return clean(value)


def _targeting(
    target: str | Iterable[str] | Callable[..., object] | None, defaults: Mapping[str, Any]
) -> Callable[[Arguments], object]:
    if callable(target):
        parameters = signature_of(target).parameters.values()
        names = list(defaults) if any(p.kind is p.VAR_KEYWORD for p in parameters) else [p.name for p in parameters]
    else:
        names = list(defaults) if target is None else [target] if isinstance(target, str) else list(target)
    if unknown := [name for name in names if name not in defaults]:
        raise InvalidInput(f"the target names {unknown[0]!r}", f"The effect's parameters are: {', '.join(defaults)}.")

    def of(arguments: Arguments) -> object:
        chosen = {name: _in_order(arguments.get(name, defaults[name])) for name in names}
        if callable(target):
            return target(**{name: arguments.get(name, defaults[name]) for name in names})
        return chosen[target] if isinstance(target, str) else chosen

    return of


def _in_order(value: object) -> object:
    """A set's order differs from one process to the next, and a target must not."""
    if isinstance(value, BaseModel):
        value = value.model_dump()
    if isinstance(value, set | frozenset):
        return sorted(map(_in_order, value), key=repr)
    if isinstance(value, list | tuple):
        return [_in_order(item) for item in value]
    return {name: _in_order(item) for name, item in value.items()} if isinstance(value, dict) else value
