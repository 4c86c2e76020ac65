"""Typed rows: a `NamedTuple` whose fields are a query's columns, with enums and booleans converted."""

from __future__ import annotations

import functools
import typing
from collections.abc import Callable
from enum import Enum
from typing import Any, TypeVar

Row = tuple[Any, ...]
R = TypeVar("R", bound=tuple[Any, ...])


@functools.cache
def converter(row_type: type[R]) -> Callable[[Row], R]:
    """Returns a function that makes a `row_type` from a row as the driver gives it. NULL stays None."""
    lookups: list[tuple[int, dict[Any, Any]]] = []
    for index, hint in enumerate(typing.get_type_hints(row_type).values()):
        for kind in typing.get_args(hint) or [hint]:
            if kind is bool:
                lookups.append((index, {None: None, 0: False, 1: True}))
            elif isinstance(kind, type) and issubclass(kind, Enum):
                lookups.append((index, {None: None} | {member.value: member for member in kind}))

    def convert(row: Row) -> R:
        fields = list(row)
        for index, lookup in lookups:
            fields[index] = lookup[fields[index]]
        return tuple.__new__(row_type, fields)

    return convert
