"""Reads the list that `exec --each` is given."""

from __future__ import annotations

import codecs
import itertools
import os
import re
import sys

from orchestrator.errors import InvalidInput

MAX_LINES = 100_000
MAX_BYTES = 32 * 2**20

_SPLIT_IT = "Split it, for example with `split -l`, and give each part to an `exec` of its own."


def read_lines(path: str, null: bool) -> list[str]:
    """Returns the lines of a file, or of stdin for "-", without the blank ones. With `null`, a NUL ends each."""
    name = "the standard input" if path == "-" else path
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"cannot read {name}: {error.strerror}", "Give --each a file, or - for stdin.") from None
    if len(content) > MAX_BYTES:
        raise InvalidInput(f"{name} has more than {MAX_BYTES // 2**20} MiB, which is the limit of --each", _SPLIT_IT)
    _require_separators(name, content, null)
    found = re.finditer("[^\0]+" if null else "[^\r\n]+", os.fsdecode(content.removeprefix(codecs.BOM_UTF8)))
    lines = list(itertools.islice((each[0] for each in found if null or each[0].strip()), MAX_LINES + 1))
    if len(lines) > MAX_LINES:
        raise InvalidInput(f"{name} has more than {MAX_LINES:,} lines, which is the limit of --each", _SPLIT_IT)
    return lines


def _require_separators(name: str, content: bytes, null: bool) -> None:
    """Refuses a list that would be split in the wrong places."""
    as_utf_8 = "save it as UTF-8: in PowerShell, with `Set-Content -Encoding utf8`."
    if b"\0" in content and content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InvalidInput(f"{name} is in UTF-16", f"First {as_utf_8}")
    if b"\0" in content and not null:
        hint = f"If it comes from `find -print0`, add -0. If it is in UTF-16, {as_utf_8}"
        raise InvalidInput(f"{name} has NUL bytes, which no argument can hold", hint)
    if b"\0" not in content and b"\n" in content and null:
        raise InvalidInput(f"{name} has line breaks, but no NUL byte", "Leave out -0, or make it with `find -print0`.")
