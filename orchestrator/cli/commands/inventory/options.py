"""The options and arguments that several inventory commands take."""

import os
import re
from collections.abc import Callable
from typing import Any, TypeVar

import click

from orchestrator.errors import InvalidInput

F = TypeVar("F", bound=Callable[..., Any])


def parse_size(text: str, flag: str) -> int:
    size = re.fullmatch(r"([0-9]{1,19})(?:\.([0-9]{1,2})(?= ?[KMGT]))? ?(?:([KMGT])(I?B)?|B)?", text.strip().upper())
    if not size:
        raise InvalidInput(f"{flag} {text!r} is not a size", "Give bytes, or a number such as 500K, 1.5G or 20MB.")
    unit: int = (1000 if size[4] == "B" else 1024) ** " KMGT".index(size[3] or " ")
    return int(size[1] + (size[2] or "").ljust(2, "0")) * unit // 100


def throttle_options(function: F) -> F:
    def rate(context: click.Context, option: click.Parameter, text: str | None) -> int | None:
        return None if text is None else parse_size(text.removesuffix("/s"), "--limit-rate")

    limit = click.option("--limit-rate", metavar="N", callback=rate, help="Read at most N bytes a second, such as 50M.")
    readers = click.option("--readers", type=int, metavar="N", help="Read N files at once. 1 suits a disk that seeks.")
    return limit(readers(function))


def inside(root: str, path: str) -> str:
    """A path is relative to the inventory's folder, or else to the working folder, as a shell completes it."""
    from_here = not os.path.lexists(os.path.join(root, path)) and os.path.lexists(path)
    return os.path.abspath(path) if from_here and os.path.realpath(path).startswith(root) else path
