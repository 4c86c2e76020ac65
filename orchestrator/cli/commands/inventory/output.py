"""What the inventory commands print: progress, paths, and lists that may have millions of items and are streamed."""

import json
import os
import sys
from collections.abc import Iterable
from itertools import islice
from typing import Any, TypeVar

from orchestrator import Run
from orchestrator.cli.invocation import Invocation
from orchestrator.cli.progress import wait_for_run
from orchestrator.inventory.names import path_fields

T = TypeVar("T")

_BYTE_STEPS = ("inventory.acquire", "inventory.compare")  # their progress counts bytes, and that of the others files


def wait_for_result(call: Invocation, run: Run[T]) -> T:
    wait_for_run(call, run, byte_steps=_BYTE_STEPS)
    return run.result()


def fields(path: str) -> dict[str, str]:
    """Returns the JSON field `path`, and also `path_base64` if the path is not UTF-8."""
    return path_fields(os.fsencode(path).rstrip(b"/"))


def bytes_fields(name: str, data: bytes) -> dict[str, str]:
    """Like `fields`, with `name` in place of `path` in the keys."""
    return {key.replace("path", name): value for key, value in path_fields(data).items()}


def error_documents(errors: dict[str, str]) -> list[dict[str, str]]:
    return [{**fields(path), "error": error} for path, error in errors.items()]


def counts(by_kind: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in by_kind.items() if count)


def suspect_document(path: str, expected: str | None, found: str | None) -> dict[str, str | None]:
    return {**fields(path), "expected": expected, "found": found}


def advice_on_suspects(inventory: str) -> str:
    return (
        "A suspect's bytes changed while its size and modification time did not, which is how damage looks."
        f" Restore it from a copy. If the change was meant, run: orchestrator inventory accept {inventory} PATH"
    )


def print_lines(lines: Iterable[str]) -> bool:
    """Returns whether there were any."""
    rest, printed = iter(lines), False
    while page := list(islice(rest, 1000)):
        sys.stdout.write("\n".join(page) + "\n")
        printed = True
    sys.stdout.flush()
    return printed


def print_list(call: Invocation, documents: Iterable[Any], lines: Iterable[str]) -> bool:
    """Streams the documents as one list with --json, and otherwise the lines. Returns whether it printed anything."""
    if call.json:
        rest, separator = iter(documents), "["
        while page := list(islice(rest, 1000)):
            sys.stdout.write(separator + json.dumps(page)[1:-1])
            separator = ",\n"
        lines = ["[]" if separator == "[" else "]"]
    return print_lines(lines)
