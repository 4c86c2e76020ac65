"""Walks the parts of a nested value, and follows paths to them.

A step of a path is `.name` for a field or a text key, a number for a position, or `root` for a RootModel's content.
"""

from __future__ import annotations

import contextlib
import dataclasses
import json
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

Path = Sequence[str]

ABSENT = object()


def is_model(value: Any) -> bool:
    return hasattr(type(value), "__pydantic_fields_set__")


def parts(value: Any) -> dict[str, Any]:
    """The items or fields that `value` holds directly, each under its step of a path."""
    if isinstance(value, dict):
        return {f".{key}" if type(key) is str else str(n): item for n, (key, item) in enumerate(value.items())}
    if isinstance(value, list | tuple | deque):
        return {str(n): item for n, item in enumerate(value)}
    if is_model(value):
        cls = type(value)
        if cls.__pydantic_root_model__:
            return {"root": vars(value).get("root", ABSENT)}
        # A `cached_property` keeps its result among the fields, under the name that it has in the class.
        fields = cls.__pydantic_fields__
        found = {f".{name}": item for name, item in vars(value).items() if name in fields or not hasattr(cls, name)}
        return found | {f".{name}": item for name, item in extra.items()} if (extra := value.model_extra) else found
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {f".{field.name}": getattr(value, field.name, ABSENT) for field in dataclasses.fields(value)}
    return {}


def walk(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Every part at any depth, each after the parts that it holds."""
    for step, part in parts(value).items():
        yield from walk(part, (*path, step))
    yield path, value


def follow(data: Any, path: Path) -> Any:
    """The part of serialized data at `path`, or `ABSENT`."""
    for step in path:
        if step == "root":
            continue
        if isinstance(data, dict):
            data = data.get(step[1:], ABSENT) if step[0] == "." else parts(data).get(step, ABSENT)
        elif isinstance(data, list | tuple | deque) and step[0] != "." and int(step) < len(data):
            data = data[int(step)]
        else:
            return ABSENT
    return data


def missing(data: Any, other: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The paths of the keys that serialized `data` has and `other` lacks."""
    theirs = parts(other)
    for step, part in parts(data).items():
        if step[0] == "." and step not in theirs:
            yield (*path, step)
        elif isinstance(part, dict | list) and part != theirs.get(step):
            yield from missing(part, theirs.get(step), (*path, step))
        elif isinstance(part, str) and part != theirs.get(step):
            with contextlib.suppress(TypeError, ValueError):  # `pydantic.Json` stores a model as text.
                yield from missing(json.loads(part), json.loads(theirs.get(step, "")), (*path, step))


def format_path(path: Path) -> str:
    """The path as a user would write it, such as `items[0].price`."""
    return "".join(step if step[0] == "." else f"[{step}]" for step in path if step != "root").removeprefix(".")
