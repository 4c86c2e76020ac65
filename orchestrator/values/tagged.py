"""Reads and writes tagged JSON: plain JSON where that loses nothing, and otherwise `{"$": tag, "v": ...}`."""

from __future__ import annotations

import base64
import datetime as dt
import enum
import json
import math
from collections import deque
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from uuid import UUID

from orchestrator.errors import InvalidInput
from orchestrator.values.zones import time_zone

MAX_BYTES = 64 * 1024 * 1024
MAX_DEPTH = 100

_compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode
_escaped = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode
canonical = json.JSONEncoder(separators=(",", ":"), check_circular=False, sort_keys=True).encode


class OverLimit(InvalidInput):
    """The value is too large or too deeply nested, whatever its annotation."""


def too_deep() -> OverLimit:
    return OverLimit(
        f"the value passes the limit of {MAX_DEPTH} levels of nesting", "Flatten it, and remove any cycle."
    )


def too_large() -> OverLimit:
    return OverLimit("the value passes the limit of 64 MiB", "Write it to a file, and pass the path.")


def dumps(value: Any) -> str:
    """The tagged JSON. Both databases can store it, because it has no NUL and no lone surrogate."""
    tagger = _Tagger()
    tree = tagger.tag(value, 0)
    text = _compact(tree)
    if text.isascii():
        size = len(text)
    else:
        try:
            size = len(text.encode())
        except UnicodeEncodeError:
            text = _escaped(tree)
            size = len(text)
    if size - tagger.padding > MAX_BYTES:
        raise too_large()
    return text


class Noted(NamedTuple):
    """An argument or a result with its notes, which `round_trip` describes."""

    data: Any
    notes: dict[str, Any]


_NOTED, _NOTES = '{"$":"noted","v":', ',"notes":'


def with_notes(text: str, notes: dict[str, Any]) -> str:
    return f"{_NOTED}{text}{_NOTES}{_escaped(notes)}}}" if notes else text


def without_notes(text: str) -> str:
    # No key inside the notes is `notes`, so the last one is where they begin.
    return text[len(_NOTED) : text.rindex(_NOTES)] if text.startswith(_NOTED) else text


def _tagged(tag: str, content: Any) -> dict[str, Any]:
    return {"$": tag, "v": content}


class _Tagger:
    padding = 0  # bytes that base64 added, which do not count toward the limit

    def tag(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if value is None or kind is str or kind is bool:
            return value
        if kind is int:
            # Python refuses to print or parse very long decimal numbers.
            return value if value.bit_length() < 2000 else _tagged("int", hex(value))
        if kind is float:
            return value if math.isfinite(value) else _tagged("float", repr(value))
        if isinstance(value, enum.Enum):
            return self.tag(value.value, depth)
        if not isinstance(value, dict | list | tuple | deque | set | frozenset):
            return self._scalar(value, depth)
        depth += 1
        if depth > MAX_DEPTH:
            raise too_deep()
        if isinstance(value, dict):
            if "$" not in value and all(type(key) is str for key in value):
                return {key: self.tag(item, depth) for key, item in value.items()}
            return _tagged("map", {canonical(self.tag(k, depth)): self.tag(v, depth) for k, v in value.items()})
        items = [self.tag(item, depth) for item in value]
        if isinstance(value, set | frozenset):
            return _tagged("set" if isinstance(value, set) else "frozenset", sorted(items, key=canonical))
        return items

    def _scalar(self, value: Any, depth: int) -> Any:
        if isinstance(value, bytes | bytearray):
            if len(value) > MAX_BYTES:
                raise too_large()
            self.padding += len(value) // 3
            return _tagged("bytes" if isinstance(value, bytes) else "bytearray", base64.b64encode(value).decode())
        if isinstance(value, dt.datetime):
            zone = getattr(value.tzinfo, "key", None)
            return _tagged("datetime", value.isoformat() + (f"[{zone}]" if zone else "[" * value.fold))
        if isinstance(value, dt.date | dt.time):
            return _tagged("date" if isinstance(value, dt.date) else "time", value.isoformat())
        if isinstance(value, dt.timedelta):
            return _tagged("timedelta", [value.days, value.seconds, value.microseconds])
        if isinstance(value, dt.tzinfo) and (key := getattr(value, "key", None)):
            return key
        for kind, tag in ((Decimal, "decimal"), (UUID, "uuid"), (PurePath, "path"), (complex, "complex")):
            if isinstance(value, kind):
                return _tagged(tag, str(value))
        import pydantic_core

        return self.tag(pydantic_core.to_jsonable_python(value), depth)


def _datetime(text: str) -> dt.datetime:
    """Parses an ISO time. It may end in `[zone]`, or in a lone `[`, which means `fold=1` with no named zone."""
    stamp, bracket, zone = text.partition("[")
    moment = dt.datetime.fromisoformat(stamp)
    if not zone:
        return moment.replace(fold=len(bracket))
    local = moment.replace(tzinfo=time_zone(zone[:-1]))
    return local if local.utcoffset() == moment.utcoffset() else local.replace(fold=1)


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


_READERS: dict[str, Callable[[Any], Any]] = {
    "int": lambda text: int(text, 16),
    "float": float,
    "map": lambda pairs: {_hashable(loads(key)): item for key, item in pairs.items()},
    "set": lambda items: set(map(_hashable, items)),
    "frozenset": lambda items: frozenset(map(_hashable, items)),
    "bytes": base64.b64decode,
    "bytearray": lambda text: bytearray(base64.b64decode(text)),
    "datetime": _datetime,
    "date": dt.date.fromisoformat,
    "time": dt.time.fromisoformat,
    "timedelta": lambda parts: dt.timedelta(*parts),
    "decimal": Decimal,
    "uuid": UUID,
    "path": Path,
    "complex": complex,
}


def _read(node: dict[str, Any]) -> Any:
    if "$" not in node:
        return node
    return Noted(node["v"], node["notes"]) if node["$"] == "noted" else _READERS[node["$"]](node["v"])


_plain = json.JSONDecoder().raw_decode
_untag = json.JSONDecoder(object_hook=_read).raw_decode


def loads(text: str) -> Any:
    return (_untag if '"$"' in text else _plain)(text)[0]


def _readable(node: dict[str, Any]) -> Any:
    if "$" not in node:
        return node
    tag, content = node["$"], node["v"]
    if tag == "map":
        return {json.loads(key) if key[0] == '"' else key: item for key, item in content.items()}
    if tag == "timedelta":
        return dt.timedelta(*content).total_seconds()
    return {"base64": content} if tag in ("bytes", "bytearray") else content


def readable(text: str) -> Any:
    """A stored value as ordinary JSON data, for people and other programs. It cannot be loaded back."""
    return json.loads(text, object_hook=_readable)
