"""Computes a shape: a digest of the values that annotations allow. It tells two versions of a definition apart."""

from __future__ import annotations

import dataclasses
import enum
import functools
import hashlib
import sys
from collections.abc import Callable, Mapping
from typing import Any, Literal, NotRequired, Required, TypeVar, get_args, get_origin, get_type_hints

from orchestrator.values.annotations import alternatives, is_alias

Fields = Mapping[str, tuple[Any, bool]]  # for each name, its annotation and whether it is required

UNRESOLVED = object()

_LIBRARIES = sys.stdlib_module_names - {"__main__"} | {"pydantic", "pydantic_core"}


def shape_of(root: Fields) -> str:
    """Classes may refer to each other. So each is described once, and a digest of its fields is used as its label."""
    fields = functools.cache(_fields)
    labels: dict[type, str] = {}
    pending = [root]

    def label(cls: type) -> str | None:
        if (found := fields(cls)) is None:
            return None
        if cls not in labels:
            labels[cls] = _digest(_record(found, lambda inner: None if fields(inner) is None else "record"))
            pending.append(found)
        return labels[cls]

    first = _record(pending.pop(), label)
    others = set()
    while pending:
        others.add(_record(pending.pop(), label))
    return _digest("\n".join([first, *sorted(others)]))


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="backslashreplace"), digest_size=8).hexdigest()


def _record(fields: Fields, label: Callable[[type], str | None]) -> str:
    return ",".join(
        f"{name}{':' if required else '?'}{_describe(annotation, label, ())}"
        for name, (annotation, required) in sorted(fields.items())
    )


def _describe(annotation: Any, label: Callable[[type], str | None], within: tuple[Any, ...]) -> str:
    members = set()
    try:
        for member, aliases in alternatives(annotation, within):
            origin, arguments = get_origin(member) or member, get_args(member)
            if origin is Literal:
                members |= {_constant(each) for each in arguments}
            elif origin in (Required, NotRequired) or getattr(origin, "_name", None) in ("ReadOnly", "Final"):
                members.add(_describe(arguments[0], label, aliases))
            elif isinstance(origin, TypeVar):
                members.add(_describe(origin.__bound__ or Any, label, aliases))
            elif hasattr(origin, "__supertype__"):
                members.add(_describe(origin.__supertype__, label, aliases))
            else:
                inner = ",".join(_describe(each, label, aliases) for each in arguments)
                members.add(f"{_name(origin, label)}[{inner}]")
    except Exception:  # Evaluating an annotation runs the user's code. The first call reports the error.
        return "unknown[]"
    return "|".join(sorted(members))


def _name(kind: Any, label: Callable[[type], str | None]) -> str:
    if not isinstance(kind, type):
        return "..." if kind is ... else "recursion" if is_alias(kind) else "unknown"
    if issubclass(kind, enum.Enum):
        return f"enum({','.join(sorted(map(_constant, kind.__members__.values())))})"
    return label(kind) or next(base.__name__ for base in kind.__mro__ if base.__module__.split(".")[0] in _LIBRARIES)


def _constant(value: Any) -> str:
    value = value.value if isinstance(value, enum.Enum) else value
    if value is None:
        return "NoneType[]"
    if isinstance(value, tuple):
        return f"({','.join(map(_constant, value))})"
    # The `repr` of anything else may hold an address, or depend on the order of a set.
    return ascii(value) if isinstance(value, str | bytes | int | float) else "constant"


def _fields(cls: Any) -> Fields | None:
    """The named fields of a model, dataclass, TypedDict or NamedTuple. None for any other class."""
    if hasattr(cls, "model_rebuild") and hasattr(cls, "__pydantic_fields__"):
        if not cls.__pydantic_complete__:
            cls.model_rebuild(raise_errors=False, _parent_namespace_depth=0)
        fields = {name: (field.annotation, field.is_required()) for name, field in cls.__pydantic_fields__.items()}
        return fields | ({"**": (Any, False)} if cls.model_config.get("extra") == "allow" else {})
    if dataclasses.is_dataclass(cls):
        required = {f.name: f.default is f.default_factory is dataclasses.MISSING for f in dataclasses.fields(cls)}
        required |= {name: field.is_required() for name, field in getattr(cls, "__pydantic_fields__", {}).items()}
        hints = _hints(cls)
    elif hasattr(cls, "__required_keys__"):
        hints = _hints(cls)
        # `__required_keys__` misses `Required` and `NotRequired` in annotations that are strings.
        marks: dict[Any, bool] = {Required: True, NotRequired: False}
        required = {
            name: marks.get(get_origin(hints.get(name)), name in cls.__required_keys__)
            for name in cls.__required_keys__ | cls.__optional_keys__
        }
    elif issubclass(cls, tuple) and hasattr(cls, "_fields"):
        hints, defaults = _hints(cls), getattr(cls, "_field_defaults", {})
        # These are stored by position, so their order is part of the shape.
        return {f"{n}.{name}": (hints.get(name, Any), name not in defaults) for n, name in enumerate(cls._fields)}
    else:
        return None
    return {name: (hints.get(name, UNRESOLVED), needed) for name, needed in required.items()}


def _hints(cls: Any) -> dict[str, Any]:
    own = {each.__name__: each for each in (cls, *getattr(cls, "__type_params__", ()))}
    try:
        return get_type_hints(cls, localns=own, include_extras=True)
    except Exception:
        return {field.name: field.type for field in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else {}
