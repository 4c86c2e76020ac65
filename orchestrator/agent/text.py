"""Text on its way to a store or a model: made storable, freed of keys, measured and paged."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from datetime import UTC, datetime

# No tokenizer fits every model. Three bytes a token overestimates prose in most scripts, which is the safe side.
BYTES_PER_TOKEN = 3

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_KEY_NAME = re.compile(r"API_?KEY|AUTH_TOKEN|ADMIN_KEY")
# Local servers take placeholders such as "ollama" or "not-needed" for a key, and those are ordinary words too.
_SHORTEST_KEY = 12


def is_storable(text: str) -> bool:
    return _UNSTORABLE.search(text) is None


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """`text` without the given secrets, and without any API key that the environment holds."""
    keys = [os.environ[name].strip() for name in os.environ if _KEY_NAME.search(name)]
    hidden = {*secrets, *(key for key in keys if len(key) >= _SHORTEST_KEY)} - {""}
    for secret in sorted(hidden, key=len, reverse=True):
        text = text.replace(secret, "[redacted]")
    return text


def clean(text: str) -> str:
    """`text` as both databases and every provider accept it, with no API key in it."""
    return redact(_UNSTORABLE.sub("\ufffd", text))


def size(text: str) -> int:
    """The bytes that `text` takes inside a JSON request."""
    return len(text.encode(errors="replace")) + sum(map(text.count, '"\\\n\t\r'))


def head(text: str, room: int) -> str:
    """A start of `text` whose `size` is at most `room`."""
    start = text[: max(room, 0)]
    while start and (used := size(start)) > room:
        start = start[: len(start) * room // used]
    return start


def shorten(text: str, room: int) -> str:
    start = head(text, room)
    return text if len(start) == len(text) else head(start, room - 3) + "…"


def page(text: str, offset: int, room: int, tool: str) -> str:
    """The part of `text` that starts at character `offset`, and how to ask `tool` for the rest."""
    if offset and offset >= len(text):
        return f"[Nothing at offset {offset}: the text has {len(text)} characters.]"
    part = head(text[offset : offset + room], room)
    end = offset + len(part)
    if end == len(text):
        return part
    return f"{part}\n[Characters {offset} to {end} of {len(text)}. For more, call {tool} with offset={end}.]"


def stamp(timestamp: float) -> str:
    return datetime.fromtimestamp(timestamp, UTC).isoformat(timespec="seconds")
