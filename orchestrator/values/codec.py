"""One annotation's way into the ledger and back, with proof that a value survives the trip."""

from __future__ import annotations

import dataclasses
import json
from collections import deque
from decimal import Decimal
from functools import cached_property
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Union

from orchestrator.errors import InvalidInput
from orchestrator.values import tagged

if TYPE_CHECKING:
    from pydantic import TypeAdapter

_SIMPLE = (type(None), bool, int, float, str)


class Codec:
    """Checks, stores and restores values of one annotation. `subject` names the value in errors."""

    def __init__(self, annotation: Any, subject: str) -> None:
        self.annotation = type(None) if annotation is None else annotation
        self.subject = subject
        # Simple values of exactly the annotated type need no pydantic, which is slow to import.
        self._exact = _SIMPLE if annotation is Any else tuple(t for t in _SIMPLE if t is self.annotation)

    @cached_property
    def adapter(self) -> TypeAdapter[Any]:
        from pydantic import PydanticUserError, TypeAdapter

        try:
            return TypeAdapter(self.annotation)
        except PydanticUserError as error:
            raise InvalidInput(
                f"{self.subject} has an annotation that cannot be stored: {str(error).splitlines()[0].split('. ')[0]}",
                "Use plain data, a dataclass or a pydantic model.",
            ) from None

    def prepare(self) -> None:
        """Raises now what an annotation that cannot be stored would raise at the first value."""
        if not self._exact:
            _ = self.adapter

    def dump(self, value: Any) -> str:
        """The stored form of `value`, or `InvalidInput` if it would not come back equal."""
        kind = type(value)
        if kind is int and kind in self._exact and value.bit_length() < 64:
            return str(value)
        try:
            if kind in self._exact and (kind is not str or value.isascii()):
                return tagged.dumps(value)
            return self._dump_checked(value)
        except InvalidInput as error:
            if error.message.startswith(self.subject):
                raise
            kind_of_error = tagged.OverLimit if isinstance(error, tagged.OverLimit) else InvalidInput
            raise kind_of_error(f"{self.subject}: {error.message}", error.hint) from None

    def _dump_checked(self, value: Any) -> str:
        valid = self._validate(value)
        try:
            text = tagged.dumps(valid if self.annotation is Any else self._plain(valid))
            returned = self.load(text)
        except RecursionError:
            raise tagged.too_deep() from None
        except tagged.OverLimit:
            raise
        except Exception as error:
            if "Circular reference" in str(error):
                raise tagged.too_deep() from None
            raise self._unfaithful(valid, str(error).splitlines()[0]) from None
        if (odd := _difference(valid, returned)) is not None:
            raise self._unfaithful(odd[0], "it would not come back equal")
        return text

    def _plain(self, valid: Any) -> Any:
        return self.adapter.dump_python(valid, round_trip=True, by_alias=False, warnings=False)

    def _unfaithful(self, value: Any, why: str) -> InvalidInput:
        kind = type(value).__name__
        hint = (
            "Secrets are never stored: pass the name of the secret, and read it in the step."
            if kind.startswith("Secret")
            else "Annotate it with its exact type, or use plain data such as a list or a dict."
        )
        return InvalidInput(f"{self.subject} holds a {kind}, which cannot be stored: {why}", hint)

    def load(self, text: str) -> Any:
        return self.restore(tagged.loads(text))

    def restore(self, data: Any) -> Any:
        """The annotated value for data that was read from the ledger."""
        if self.annotation is Any or type(data) in self._exact:
            return data
        return self._validate(data, strict=False)

    def parse(self, text: str) -> Any:
        """A value from a command line: the text itself where the annotation takes text, else JSON."""
        try:
            data = json.loads(text)
        except (ValueError, RecursionError):
            return self._validate(text, strict=False)
        # `null` for an optional text, and `5` for an unannotated parameter, are meant as JSON.
        attempts = (data, text) if data is None or self.annotation is Any else (text, data)
        try:
            return self._validate(attempts[0], strict=False)
        except InvalidInput:
            return self._validate(attempts[1], strict=False)

    def _validate(self, value: Any, strict: bool | None = None) -> Any:
        if self.annotation is Any:
            return value
        adapter = self.adapter
        from pydantic import PydanticUserError, ValidationError

        try:
            return adapter.validate_python(value, strict=strict, by_name=True)
        except PydanticUserError as error:
            raise InvalidInput(
                f"{self.subject}: {str(error).splitlines()[0]}", "Define its types at module level."
            ) from None
        except ValidationError as error:
            first = error.errors(include_url=False)[0]
            if isinstance(cause := first.get("ctx", {}).get("error"), InvalidInput):
                raise cause from None
            if first["type"] == "recursion_loop":
                raise tagged.too_deep() from None
            where = "".join(f"[{part!r}]" for part in first["loc"])
            raise InvalidInput(
                f"{self.subject}{where} is not valid: {first['msg']} (got {type(first['input']).__name__})",
                f"Give a value of type {_name(self.annotation)}.",
            ) from None


def dump_untyped(value: Any, subject: str) -> str:
    """The stored form of a value whose reader names the type, as with signals and saved state."""
    try:
        return Codec(Any, subject).dump(value)
    except tagged.OverLimit:
        raise
    except InvalidInput:
        return Codec(_type_of(value), subject).dump(value)


def _type_of(value: Any) -> Any:
    def either(items: Any) -> Any:
        return Union[tuple(dict.fromkeys(map(_type_of, items))) or (None,)]  # noqa: UP007

    if type(value) is dict:
        return GenericAlias(dict, (either(value), either(value.values())))
    if type(value) is tuple:
        return GenericAlias(tuple, tuple(map(_type_of, value)))
    return GenericAlias(type(value), (either(value),)) if type(value) in (list, set, frozenset) else type(value)


def _name(annotation: Any) -> str:
    return annotation.__name__ if type(annotation) is type else str(annotation).replace("typing.", "")


def _difference(sent: Any, returned: Any) -> tuple[Any] | None:
    """The first part of `sent` that came back changed. Unlike `==`, NaN equals NaN and a tuple is no list."""
    if isinstance(sent, dict) and isinstance(returned, dict):
        if len(sent) != len(returned):
            return (sent,)
        sent, returned = [*sent, *sent.values()], [*returned, *returned.values()]
    elif type(sent) is not type(returned):
        # A dataclass is not validated when it is made, so its float field may hold an int.
        return None if type(sent) is int and type(returned) is float and sent == returned else (sent,)
    elif isinstance(sent, float | complex | Decimal):
        return None if str(sent) == str(returned) else (sent,)
    elif dataclasses.is_dataclass(sent):
        names = [field.name for field in dataclasses.fields(sent)]
        sent, returned = [getattr(sent, name) for name in names], [getattr(returned, name) for name in names]
    elif hasattr(sent, "__pydantic_fields_set__"):
        sent, returned = ([vars(m), m.__pydantic_extra__, m.__pydantic_private__] for m in (sent, returned))
    elif isinstance(sent, set | frozenset):
        return None if sent == returned or sorted(map(repr, sent)) == sorted(map(repr, returned)) else (sent,)
    elif not isinstance(sent, list | tuple | deque):
        return None if sent == returned else (sent,)
    if len(sent) != len(returned):
        return (sent,)
    for left, right in zip(sent, returned, strict=True):
        if type(left) in (str, int) and type(right) is type(left) and left == right:
            continue
        if (odd := _difference(left, right)) is not None:
            return odd
    return None
