"""Reads annotations in the same way on every version of Python."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints


def signature_of(fn: Callable[..., Any]) -> inspect.Signature:
    """Like `inspect.signature`, which from Python 3.14 raises if an annotation names something not defined yet."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(fn, annotation_format=Format.FORWARDREF)
    return inspect.signature(fn)


def resolve(annotation: Any, module_names: dict[str, Any], local_names: Mapping[str, Any]) -> Any:
    """Evaluates the forward references in an annotation. Raises `NameError` for a name that is not defined."""
    holder = type("Holder", (), {"__annotations__": {"value": annotation}})
    return get_type_hints(holder, module_names, local_names, include_extras=True)["value"]


def alternatives(annotation: Any, within: tuple[Any, ...] = ()) -> Iterator[tuple[Any, tuple[Any, ...]]]:
    """Expands unions, `Annotated` and aliases. Yields each possible type, with the aliases that led to it.

    An alias that is already in `within` is recursive, so it is not expanded again.
    """
    origin, arguments = get_origin(annotation), get_args(annotation)
    alias = origin or annotation
    if origin in (Union, UnionType):
        for member in arguments:
            yield from alternatives(member, within)
    elif origin is Annotated:
        yield from alternatives(arguments[0], within)
    elif is_alias(alias) and alias not in within:
        module = sys.modules.get(alias.__module__)
        value = resolve(alias.__value__, vars(module) if module else {}, {alias.__name__: alias})
        given = dict(zip(alias.__type_params__, arguments, strict=False))
        for member, path in alternatives(value, (*within, alias)):
            if isinstance(member, TypeVar) and member in given:
                yield from alternatives(given[member], within)
            elif given and get_origin(member) and (free := getattr(member, "__parameters__", ())):
                yield member[tuple(given.get(each, each) for each in free)], path
            else:
                yield member, path
    else:
        yield NoneType if annotation is None else annotation, within


def is_alias(annotation: Any) -> bool:
    # `typing` and `typing_extensions` each have a class of this name.
    return type(annotation).__name__ == "TypeAliasType"


def allows_none(annotation: Any) -> bool:
    return any(
        member in (Any, object, NoneType) or (get_origin(member) is Literal and None in get_args(member))
        for member, _ in alternatives(annotation)
    )
