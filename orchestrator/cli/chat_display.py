"""Shows a request to the agent: each tool as it runs, a spinner while the model thinks, and the answer."""

from __future__ import annotations

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from orchestrator.cli.terminal import plain

if TYPE_CHECKING:
    from rich.status import Status

    from orchestrator.agent import Event

_STYLES = {"tool": ("  ", "cyan"), "remark": ("    ", "yellow"), "retry": ("", "yellow"), "waiting": ("", "dim")}
_LONGEST_LINE = 300


def spinner() -> AbstractContextManager[Status | None]:
    """Gives None if stderr is not a terminal."""
    if not sys.stderr.isatty():
        return nullcontext()
    from rich.console import Console

    return Console(stderr=True, markup=False, highlight=False, emoji=False).status("Starting")


def show_event(status: Status | None, event: Event) -> None:
    if status is not None:
        status.update({"thinking": "Thinking", "tool": "Working"}.get(event.kind, "Waiting"))
    if event.kind == "thinking":
        return
    indent, style = _STYLES[event.kind]
    line = indent + plain(event.text[:_LONGEST_LINE])
    if status is None:
        print(line, file=sys.stderr, flush=True)
    else:
        status.console.print(line, style=style)


def show_answer(text: str) -> None:
    """A terminal gets rendered Markdown. A pipe gets the model's text with only control characters escaped."""
    text = plain(text.replace("\r\n", "\n"), lines=True)
    if not sys.stdout.isatty():
        print(text, flush=True)
        return
    from markdown_it import MarkdownIt
    from rich.console import Console
    from rich.markdown import Markdown

    # Show each link's address, and keep text that looks like an HTML tag, which rich would otherwise drop.
    markdown = Markdown("", hyperlinks=False)
    markdown.parsed = MarkdownIt("commonmark", {"html": False}).enable(["strikethrough", "table"]).parse(text)
    for token in (inner for outer in markdown.parsed for inner in outer.children or ()):
        token.content = plain(token.content, lines=True)  # the parser has decoded entities such as &#x202e;
    Console().print(markdown)
