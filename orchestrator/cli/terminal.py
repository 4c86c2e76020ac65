"""Text for a terminal. Whatever a user or a file named, it must not move the cursor or change the colours."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from orchestrator.wording import spelled

_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\u2028\u2029\ud800-\udfff]")
_COLOURS = {
    **dict.fromkeys(("succeeded", "confirmed", "alive"), "32"),
    **dict.fromkeys(("failed", "dead"), "31"),
    **dict.fromkeys(("blocked", "uncertain", "interrupted", "silent", "held"), "33"),
}


def plain(text: object, lines: bool = False) -> str:
    """`text` with control characters escaped. With `lines`, line breaks and tabs are kept."""
    return _UNSAFE.sub(lambda match: match[0] if lines and match[0] in "\n\t" else spelled(match), str(text))


def coloured(state: str) -> str:
    """A state, in its colour if stdout is a terminal that wants one."""
    colour = _COLOURS.get(state.partition(" ")[0])
    if colour is None or os.environ.get("NO_COLOR") or not sys.stdout.isatty():
        return state
    return f"\x1b[{colour}m{state}\x1b[0m"


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    """Aligned lines. The column headed STATE is coloured."""
    cells = [list(header), *([plain("-" if cell is None else cell) for cell in row] for row in rows)]
    widths = [max(len(row[column]) for row in cells) for column in range(len(header))]
    return [
        "  ".join(
            coloured(cell.ljust(width)) if title == "STATE" else cell.ljust(width)
            for cell, width, title in zip(row, widths, header, strict=True)
        ).rstrip()
        for row in cells
    ]


def clock(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def drop_output() -> None:
    """Once stdout cannot be written. Or Python would try what is still buffered again as it exits, and complain."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@contextlib.contextmanager
def even_if_unread() -> Iterator[None]:
    """Around a verdict's output. A reader that leaves early, as `head` does, must not turn a failure into exit 0."""
    try:
        yield
        sys.stdout.flush()
    except BrokenPipeError:
        drop_output()
