"""Reading what people type: durations, JSON, and a job's arguments."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from orchestrator.errors import InvalidInput, seconds
from orchestrator.values import MAX_BYTES, parse_json
from orchestrator.values.tagged import too_large

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


class _Duration(click.ParamType):  # type: ignore[type-arg]  # not generic before click 8.4
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([smhdw]?)", str(value).strip())
        if match is None:
            self.fail(f"{value!r} is not a duration such as 90, 15m, 12h or 30d.", param, ctx)
        return seconds(float(match[1]) * _UNITS[match[2]], "the duration")


DURATION = _Duration()


def read_input(path: str) -> dict[str, Any]:
    try:
        with sys.stdin.buffer if path == "-" else Path(path).open("rb") as file:
            content = file.read(4 * MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInput(
            f"cannot read {path}: {error.strerror}", "Give --input a JSON file, or - for stdin."
        ) from None
    if len(content) > 4 * MAX_BYTES:
        raise too_large()
    data = parse_json(content, path)
    if not isinstance(data, dict):
        raise InvalidInput(f"{path} does not hold a JSON object", 'Write the arguments by name: {"name": value}.')
    return data


def split_pairs(pairs: Sequence[str]) -> dict[str, str]:
    named: dict[str, str] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not equals or not name:
            raise InvalidInput(f"{pair!r} is not PARAM=VALUE", "Name each argument, as in count=3.")
        if name in named:
            raise InvalidInput(f"{name} is given twice", f"Give it once; a list is JSON, as in {name}='[1, 2]'.")
        named[name] = text
    return named
