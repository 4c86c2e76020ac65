"""Shows a request to the agent: each tool as it runs, a spinner while the model thinks, and the answer."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Self

from orchestrator.cli.terminal import plain

if TYPE_CHECKING:
    from rich.status import Status

    from orchestrator.agent import Event

_STYLES = {"tool": ("  ", "cyan"), "remark": ("    ", "yellow"), "retry": ("", "yellow"), "waiting": ("", "dim")}
_LONGEST_LINE = 300


class Display:
    def __init__(self) -> None:
        self._status: Status | None = None

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from rich.console import Console

            self._status = Console(stderr=True, markup=False, highlight=False, emoji=False).status("Starting")
            self._status.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._status is not None:
            self._status.stop()

    def show(self, event: Event) -> None:
        if self._status is not None:
            self._status.update({"thinking": "Thinking", "tool": "Working"}.get(event.kind, "Waiting"))
        if event.kind == "thinking":
            return
        indent, style = _STYLES[event.kind]
        line = indent + plain(event.text[:_LONGEST_LINE])
        if self._status is None:
            print(line, file=sys.stderr, flush=True)
        else:
            self._status.console.print(line, style=style)

    def answer(self, text: str) -> None:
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
