"""Prints differences, of which there may be millions, as lines or as one JSON document."""

from __future__ import annotations

import json
import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any

from orchestrator import inventory
from orchestrator.cli.commands.inventory import output
from orchestrator.cli.invocation import Invocation
from orchestrator.cli.terminal import ignore_closed_pipe, plain
from orchestrator.inventory.model import CHANGES

_LISTS = (*CHANGES, "suspect", "unicode_normalisation", "not_utf8")


def summary(counts: Counter[str]) -> str:
    changes = ", ".join(f"{counts[change]:,} {change}" for change in CHANGES if counts[change]) or "no differences"
    return f"{changes} ({counts['suspect']:,} suspect)" if counts["suspect"] else changes


def print_differences(
    call: Invocation, differences: Iterable[inventory.Difference], more: dict[str, Any]
) -> Counter[str]:
    counts: Counter[str] = Counter()

    def counted() -> Iterator[inventory.Difference]:
        for difference in differences:
            counts[difference.change] += 1
            counts["suspect"] += difference.suspect
            yield difference

    rest = counted()
    with ignore_closed_pipe():
        if call.json:
            _print_json(rest, more)
        else:
            output.print_lines(map(_line, rest))
    deque(rest, 0)  # if the pipe was closed early, count the rest
    return +counts


def _line(difference: inventory.Difference) -> str:
    origin = "" if difference.previous is None else f"{plain(difference.previous)} -> "
    remark = "  (the names differ only in Unicode normalisation)" if difference.renormalised else ""
    if difference.suspect:
        remark += f"  (suspect: its last good hash is {difference.expected})"
    return f"{difference.change:<10}  {origin}{plain(difference.path)}{remark}"


def _print_json(differences: Iterable[inventory.Difference], more: dict[str, Any]) -> None:
    """Prints one list for each kind of change. They are collected in temporary files, because they may be huge."""
    import shutil
    from tempfile import SpooledTemporaryFile

    with ExitStack() as stack:
        lists = {name: stack.enter_context(SpooledTemporaryFile(1 << 20, "w+")) for name in _LISTS}
        begun: set[str] = set()

        def append(name: str, item: object) -> None:
            lists[name].write((", " if name in begun else "") + json.dumps(item))
            begun.add(name)

        def named(path: str) -> str:
            fields = output.fields(path)
            if "path_base64" in fields:
                append("not_utf8", fields)
            return fields["path"]

        for difference in differences:
            path = named(difference.path)
            pair = difference.previous and {"from": named(difference.previous), "to": path}
            append(difference.change, pair if difference.change == "moved" else path)
            if difference.suspect:
                append("suspect", output.suspect_document(difference.path, difference.expected, difference.hash))
            if difference.renormalised:
                append("unicode_normalisation", pair)
        separator = "{"
        for name, items in lists.items():
            sys.stdout.write(f'{separator}"{name}": [')
            items.seek(0)
            shutil.copyfileobj(items, sys.stdout)
            separator = "], "
    output.print_lines(["]" + "".join(f', "{name}": {json.dumps(value)}' for name, value in more.items()) + "}"])
