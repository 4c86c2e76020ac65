"""Paths and long lists for people and for JSON. Lists may have millions of items, so they are streamed."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable
from itertools import islice
from typing import Any

from orchestrator.inventory.names import path_fields


def fields(path: str) -> dict[str, str]:
    """`path`, and `path_base64` if need be, for a path inside a folder."""
    return path_fields(os.fsencode(path).rstrip(b"/"))


def print_lines(lines: Iterable[str]) -> None:
    rest = iter(lines)
    while page := list(islice(rest, 1000)):
        sys.stdout.write("\n".join(page) + "\n")
    sys.stdout.flush()


def print_json_list(documents: Iterable[Any]) -> None:
    rest, separator = iter(documents), "["
    while page := list(islice(rest, 1000)):
        sys.stdout.write(separator + json.dumps(page)[1:-1])
        separator = ",\n"
    print_lines(["[]" if separator == "[" else "]"])
