"""Our own format for what a model said, so that a stored chat outlives any client library.

Providers' ids and signatures travel in `opaque`: stored and sent back, never interpreted.
"""

from __future__ import annotations

import json
import re
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from orchestrator.errors import Refused

FORMAT = 1
LONGEST_NAME = 64


@dataclass(frozen=True)
class Part:
    """A piece of a reply. `call_id`, `tool` and `arguments` belong to a tool call."""

    kind: Literal["text", "thinking", "call"]
    text: str = ""
    call_id: str = ""
    tool: str = ""
    arguments: dict[str, Any] = field(default_factory=dict)
    opaque: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Said:
    """A message from the person's side."""

    text: str


@dataclass(frozen=True)
class Replied:
    """A message from the model."""

    parts: tuple[Part, ...]
    provider: str | None = None
    model: str | None = None

    @property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.parts if part.kind == "text").strip()

    @property
    def calls(self) -> list[Part]:
        return [part for part in self.parts if part.kind == "call"]


@dataclass(frozen=True)
class Returned:
    """The result of one tool call."""

    call_id: str
    tool: str
    text: str


Message = Said | Replied | Returned


@dataclass(frozen=True)
class ToolSpec:
    """A tool as the model sees it."""

    name: str
    description: str
    parameters: dict[str, Any]


@dataclass(frozen=True)
class Prompt:
    """Everything that one model call is given."""

    instructions: str
    tools: tuple[ToolSpec, ...]
    messages: tuple[Message, ...]


def wire_name(name: str) -> str:
    """A tool's name or a call's id, in the form that every provider accepts."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)[:LONGEST_NAME]


def dump_reply(reply: Replied) -> str:
    parts = [{name: value for name, value in asdict(part).items() if value} for part in reply.parts]
    document = {"format": FORMAT, "provider": reply.provider, "model": reply.model, "parts": parts}
    return json.dumps(document, ensure_ascii=False, separators=(",", ":"))


def load_reply(stored: str) -> Replied:
    document = json.loads(stored)
    if document["format"] != FORMAT:
        raise Refused(
            f"this chat holds a message in format {document['format']}, and this release reads format {FORMAT}",
            "Upgrade the orchestrator.",
        )
    return Replied(tuple(Part(**part) for part in document["parts"]), document["provider"], document["model"])
