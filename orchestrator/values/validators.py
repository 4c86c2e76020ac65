"""Builds validators for stored values from a changed copy of pydantic's core schema."""

from __future__ import annotations

import contextlib
import copy
import enum
import functools
import re
from collections.abc import Callable
from typing import Any

from pydantic_core import SchemaValidator, core_schema

from orchestrator.values import tagged

Schema = dict[str, Any]

_CONSTRAINTS = {"now_op", "gt", "ge", "lt", "le", "multiple_of", "min_length", "max_length", "pattern"}
_CONSTRAINTS |= {"max_digits", "decimal_places", "str_min_length", "str_max_length"}
_CHILDREN = {"schema", "items_schema", "keys_schema", "values_schema", "extras_schema", "choices", "steps", "fields"}
_CHILDREN |= {"lax_schema", "strict_schema", "python_schema", "arguments_schema", "definitions"}
# The functions of pydantic that only check a value. Its other functions convert one, such as text to a Path.
_PYDANTIC_RULES = re.compile("PathType|apply_known_metadata|(greater|less)_than|multiple_of|m(in|ax)_|decimal_places")


def enum_validator(schema: Any) -> SchemaValidator:
    """Applies every rule, and also reads the stored form of an enum's member where pydantic would not."""
    return SchemaValidator(_Copier().visit(schema, {}))


def relaxed_validator(schema: Any, unknown_fields: str) -> SchemaValidator:
    """Checks types only. Users' validators run, since they may convert a value, but one that raises is skipped.

    `unknown_fields` is "ignore" or "forbid". It applies to every class that does not keep them.
    """
    return SchemaValidator(_Relaxer(schema, unknown_fields).visit(schema, {}))


class _Copier:
    def visit(self, node: Any, config: Schema) -> Any:
        if isinstance(node, list | tuple):
            return type(node)(self.visit(each, config) for each in node)
        if not isinstance(node, dict):
            return node
        config = node.get("config", config)
        new = {key: value for key, value in node.items() if key != "ref"}
        for key in _CHILDREN & node.keys():
            if key in ("fields", "choices") and isinstance(node[key], dict):
                new[key] = {name: self.visit(each, config) for name, each in node[key].items()}
            else:
                new[key] = self.visit(node[key], config)
        new = self.change(node, new, config)
        return new | {"ref": node["ref"]} if "ref" in node else new

    def change(self, node: Schema, new: Schema, config: Schema) -> Any:
        """Returns the replacement for `node`. `new` is a copy of `node` whose children are already replaced."""
        kind = node.get("type")
        if kind in ("model", "dataclass"):
            return new | {"cls": _proxy_class(node["cls"])}
        if kind == "tagged-union":
            by_value = {tag.value: each for tag, each in new["choices"].items() if isinstance(tag, enum.Enum)}
            return new | {"choices": by_value | new["choices"]}
        members = [each for each in node.get("expected", ()) if isinstance(each, enum.Enum)]
        members += [each for each in node.get("members", ()) if isinstance(each.value, tuple)]
        if members:
            return core_schema.no_info_before_validator_function(functools.partial(_member, members), new)
        return new


def _member(members: list[enum.Enum], value: Any) -> Any:
    """Finds the member that was stored as `value`. Pydantic cannot for `Literal[Colour.RED]` or a tuple member."""
    return next((each for each in members if tagged.loads(tagged.dumps(each)) == value), value)


def _proxy_class(cls: Any) -> type:
    """A proxy for the class. Given the class, pydantic-core would reuse its validator and ignore the changed schema."""

    class Meta(type):
        def __instancecheck__(self, instance: Any) -> bool:
            return isinstance(instance, cls)

        def __call__(self, **fields: Any) -> Any:
            return cls(**fields)

    return Meta(cls.__name__, (), {"__new__": lambda _: cls.__new__(cls)})


class _Relaxer(_Copier):
    def __init__(self, root: Schema, unknown_fields: str) -> None:
        self._definitions = root.get("definitions", [])
        self._unknown_fields = unknown_fields

    def change(self, node: Schema, new: Schema, config: Schema) -> Any:
        new = super().change(node, {key: value for key, value in new.items() if key not in _CONSTRAINTS}, config)
        kind = node.get("type", "")
        if "config" in new:
            new["config"] = {key: value for key, value in config.items() if key not in _CONSTRAINTS}
        if kind in ("model-fields", "dataclass-args", "typed-dict"):
            if (node.get("extra_behavior") or config.get("extra_fields_behavior")) != "allow":
                new["extra_behavior"] = self._unknown_fields
        elif kind in ("model", "dataclass"):
            new = _relax_class(new)
        elif kind.startswith("function-") and _is_rule(node["function"]["function"]):
            new = self._relax_function(new, config)
        if self._unknown_fields == "ignore" and (kind == "union" or node.get("custom_init")):
            new = self._original_first(node, new, config)
        return new

    def _relax_function(self, node: Schema, config: Schema) -> Schema:
        function = node["function"]["function"]
        if node["type"] == "function-plain":
            # A plain validator replaces the annotated type's schema, which pydantic may keep for serializing.
            if (annotated := node.get("serialization", {}).get("schema")) is None:
                return _with_function(node, _or_else(function, _if_tagged))
            node = {"type": "function-wrap", "function": node["function"], "schema": self.visit(annotated, config)}
            return _with_function(node, _or_else(lambda value, _, *info: function(value, *info), _by_handler))
        return _with_function(node, _or_else(function, _by_handler if node["type"] == "function-wrap" else _unchanged))

    def _original_first(self, original: Schema, relaxed: Schema, config: Any) -> Any:
        """Tries the original schema first. Its rules may select a union's member, and only it calls `__init__`."""
        schema: Any = {key: value for key, value in original.items() if key != "ref"}
        whole = core_schema.definitions_schema(schema, self._definitions)
        validator = functools.cache(lambda: SchemaValidator(whole, config))

        def validate(value: Any, _: Any) -> Any:
            # A validator may change its input before it fails.
            return validator().validate_python(copy.deepcopy(value), strict=False, by_name=True)

        return core_schema.no_info_wrap_validator_function(_or_else(validate, _by_handler), relaxed)


def _is_rule(function: Any) -> bool:
    """Whether the function may be skipped when it raises. One that builds the annotated type may not."""
    while isinstance(function, functools.partial):
        function = function.func
    name = getattr(function, "__qualname__", "")
    if (getattr(function, "__module__", None) or "").split(".")[0] in ("pydantic", "pydantic_core"):
        return _PYDANTIC_RULES.match(name) is not None
    owner = getattr(function, "__self__", None)
    is_custom_type = isinstance(owner, type) and hasattr(owner, "__get_pydantic_core_schema__")
    if is_custom_type and not hasattr(owner, "__pydantic_decorators__"):
        return False
    return not isinstance(function, type) and "__get_pydantic_core_schema__" not in name


def _relax_class(node: Schema) -> Any:
    if node["type"] == "model":
        node["custom_init"] = False
    if not node.get("post_init") or _has_init_variables(node):
        return node
    del node["post_init"]

    def construct(value: Any, handler: Callable[[Any], Any]) -> Any:
        made = handler(value)
        if made is not value:
            with contextlib.suppress(Exception):
                made.model_post_init(None) if node["type"] == "model" else made.__post_init__()
        return made

    return core_schema.no_info_wrap_validator_function(construct, node)


def _has_init_variables(node: Schema) -> bool:
    while "schema" in node:
        node = node["schema"]
    return node["type"] == "dataclass-args" and any(field.get("init_only") for field in node["fields"])


def _with_function(node: Schema, function: Callable[..., Any]) -> Schema:
    return node | {"function": node["function"] | {"function": function}}


def _or_else(function: Callable[..., Any], fallback: Callable[..., Any]) -> Callable[..., Any]:
    def validate(*arguments: Any) -> Any:
        try:
            return function(*arguments)
        except Exception:
            return fallback(*arguments)

    return validate


def _unchanged(value: Any, *_: Any) -> Any:
    return value


def _if_tagged(value: Any, *_: Any) -> Any:
    """Accepts a value that was stored with its type, such as a path. Plain JSON may have been any type."""
    if value is None or isinstance(value, str | int | float | list | dict):
        raise  # the validator's own error
    return value


def _by_handler(value: Any, handler: Callable[[Any], Any], *_: Any) -> Any:
    return handler(value)
