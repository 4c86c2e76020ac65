"""Compares a value with what its stored form gives back, and makes notes of what serializing loses.

Notes are a tree whose keys are the steps of a path. At a model, `unset` and `set` list the corrections to its
`model_fields_set`. At the top, `defaults` lists the paths of the fields that must be filled from their defaults.
"""

from __future__ import annotations

import dataclasses
import re
from collections import deque
from decimal import Decimal
from typing import Any

from orchestrator.values import tagged
from orchestrator.values.parts import ABSENT, Path, is_model, parts, walk

Notes = dict[str, Any]

SECRET = "it is a secret"

_PLAIN = {str, int, bool, type(None)}


class Changed(Exception):
    """A part of a value came back different."""

    def __init__(self, part: Any, path: Path = (), why: str = "it would not come back equal") -> None:
        self.part = part
        self.path = list(path)
        self.why = why


def unserializable(value: Any, why: str) -> Changed:
    """Finds the innermost part that cannot be serialized, because pydantic's error does not name it."""
    for path, part in walk(value):
        if is_model(part) and not type(part).__pydantic_root_model__:
            for step, field in parts(part).items():
                if not _serializes(part, {step[1:]}):
                    return Changed(field, (*path, step), why)
    return next(
        (Changed(part, path, why) for path, part in walk(value) if not _serializes(part)), Changed(value, (), why)
    )


def _serializes(value: Any, fields: set[str] | None = None) -> bool:
    from pydantic import TypeAdapter

    try:
        tagged.dumps(TypeAdapter(Any).dump_python(value, include=fields, round_trip=True, warnings=False))
    except Exception:
        return False
    return True


def compare(sent: Any, returned: Any) -> Notes:
    """Returns the notes to store with `sent`, or raises `Changed`. Types must match, and NaN equals NaN."""
    notes: Notes = {}
    if isinstance(sent, dict) and isinstance(returned, dict):
        if not same([*sent], [*returned]):
            raise Changed(sent)
        return _compare_items(sent, returned)
    if type(sent) is not type(returned):
        # A dataclass is not validated when it is made, so its float field may hold an int.
        equal = type(sent) is int and type(returned) is float and sent == returned
    elif isinstance(sent, float | complex | Decimal):
        equal = str(sent) == str(returned)
    elif dataclasses.is_dataclass(sent) and not isinstance(sent, type):
        return _compare_fields(parts(sent), parts(returned))
    elif is_model(sent):
        notes = _compare_fields(parts(sent), parts(returned))
        if sent.__pydantic_private__ or returned.__pydantic_private__:
            _compare_fields(parts(sent.__pydantic_private__), parts(returned.__pydantic_private__))
        given, found = sent.model_fields_set, returned.model_fields_set
        if unset := (type(sent).__pydantic_fields__.keys() | found) - given:
            notes["unset"] = sorted(unset)
        if given - found:
            notes["set"] = sorted(given - found)
        return notes
    elif isinstance(sent, set | frozenset):
        equal = sent == returned or sorted(map(repr, sent)) == sorted(map(repr, returned))
    elif isinstance(sent, list | tuple | deque):
        if equal := len(sent) == len(returned):
            return _compare_items(sent, returned)
    else:
        equal = sent == returned
    if not equal:
        raise Changed(sent)
    return notes


def _compare_items(sent: Any, returned: Any) -> Notes:
    keys = [*sent] if isinstance(sent, dict) else None
    pairs = zip(sent, returned, strict=True) if keys is None else zip(sent.values(), returned.values(), strict=True)
    notes: Notes = {}
    for n, (left, right) in enumerate(pairs):
        if type(left) not in _PLAIN or type(right) is not type(left) or left != right:
            _compare_part(notes, f".{keys[n]}" if keys and type(keys[n]) is str else str(n), left, right)
    return notes


def _compare_fields(sent: dict[str, Any], returned: dict[str, Any]) -> Notes:
    notes: Notes = {}
    for step in sent | returned:
        left, right = sent.get(step, ABSENT), returned.get(step, ABSENT)
        if type(left) not in _PLAIN or type(right) is not type(left) or left != right:
            _compare_part(notes, step, left, right)
    return notes


def _compare_part(notes: Notes, step: str, sent: Any, returned: Any) -> None:
    try:
        if inner := compare(sent, returned):
            notes[step] = inner
    except Changed as changed:
        changed.path.insert(0, step)
        raise


def same(sent: Any, returned: Any) -> bool:
    try:
        compare(sent, returned)
    except Changed:
        return False
    return True


def restore_fields_set(value: Any, notes: Notes) -> None:
    """Corrects `model_fields_set` from the notes. Notes about a field that the class does not have are ignored."""
    # Only the fields that the notes name are looked up, since this runs at every load.
    fields = vars(value) if is_model(value) else None
    found = None
    for step, inner in notes.items():
        if step == "unset" and fields is not None:
            value.__pydantic_fields_set__.difference_update(inner)
        elif step == "set" and fields is not None:
            value.__pydantic_fields_set__.update(fields.keys() & inner)
        elif fields is not None and step[0] == "." and step[1:] in fields:
            restore_fields_set(fields[step[1:]], inner)
        elif isinstance(inner, dict):
            found = found or parts(value)
            restore_fields_set(found.get(step), inner)


def fields_at_default(value: Any) -> list[list[str]]:
    """The paths of the fields that were left at their class's default, which pydantic never validated."""
    paths = []
    for path, part in walk(value):
        if hasattr(type(part), "get_secret_value"):
            raise Changed(part, path, SECRET)
        for name, (annotation, default) in _fields(part).items():
            if (is_model(part) and name in part.model_fields_set) or not same(getattr(part, name, ABSENT), default):
                continue
            # As plain text, the default of a secret field would be stored in the clear.
            if re.search(r"\bSecret(Str|Bytes|\[)", str(annotation)) and default:
                raise Changed(default, (*path, f".{name}"), SECRET)
            # A literal must stay in the data, because it may select the member of a union.
            if not re.match(r"(\w+\.)?Literal\[", str(annotation)):
                paths.append([*path, f".{name}"])
    return paths


def _fields(value: Any) -> dict[str, tuple[Any, Any]]:
    """The annotation and the default of each field."""
    if not is_model(value) and (isinstance(value, type) or not dataclasses.is_dataclass(value)):
        return {}
    fields = getattr(type(value), "__pydantic_fields__", None)
    if fields is None:
        fields = {field.name: field for field in dataclasses.fields(value)}
    return {
        name: (
            field.type if isinstance(field, dataclasses.Field) else field.annotation,
            # Any other factory may have a side effect, such as taking the next number.
            field.default_factory() if field.default_factory in (list, dict, set, tuple) else field.default,
        )
        for name, field in fields.items()
    }
