"""Exclusion rules, with the meaning that they have in a .gitignore file at the root of the folder."""

from __future__ import annotations

import json
import os
import re
import string
from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from orchestrator.errors import InvalidInput

_MAX_FILE_BYTES = 4 * 2**20
_MAX_PATTERN_BYTES = 4096
_SYNTAX_HINT = "Patterns are gitignore's. Write / between folders, and \\ before a literal [, *, ? or \\."
# A CR inside a pattern is how ignore files name macOS's "Icon\r": as `Icon\r\r\n` or as `Icon[\r]`.
_LINE_END = re.compile(r"\r?\n|\r(?!\r\n|\])")
_GRAPHIC = string.ascii_letters + string.digits + string.punctuation
_CLASSES = {
    b"alnum": string.ascii_letters + string.digits,
    b"alpha": string.ascii_letters,
    b"blank": " \t",
    b"cntrl": "".join(map(chr, [*range(32), 127])),
    b"digit": string.digits,
    b"graph": _GRAPHIC,
    b"lower": string.ascii_lowercase,
    b"print": _GRAPHIC + " ",
    b"punct": string.punctuation,
    b"space": " \t\n\r",
    b"upper": string.ascii_uppercase,
    b"xdigit": string.hexdigits,
}
_STAR = b"*"


class _InvalidPattern(Exception):
    """Says why a pattern can never match. Git silently ignores such patterns."""


class _Rule(NamedTuple):
    excludes: bool
    directories_only: bool
    anchored: bool
    glob: bytes
    expression: bytes


class Patterns:
    """The lines of a .gitignore file. The last matching line decides. An invalid line raises `InvalidInput`."""

    def __init__(self, lines: Iterable[str]) -> None:
        rules = []
        for line in lines:
            try:
                if rule := _parse(line):
                    rules.append(rule)
            except _InvalidPattern as why:
                raise InvalidInput(f"the pattern {line[:80]!r} {why}", _SYNTAX_HINT) from None
        self._for_directories = _groups(rules)
        self._for_files = _groups([rule for rule in rules if not rule.directories_only])

    def __bool__(self) -> bool:
        return bool(self._for_directories)

    def excludes(self, relative_path: bytes, is_directory: bool) -> bool:
        """Returns whether the entry is left out. Parents are not checked, so do not enter an excluded folder."""
        name = relative_path.rpartition(b"/")[2]
        for group in self._for_directories if is_directory else self._for_files:
            if (
                name in group.names
                or name.endswith(group.endings)
                or (group.by_name and group.by_name.fullmatch(name))
                or (group.by_path and group.by_path.fullmatch(relative_path))
            ):
                return group.excludes
        return False


def read_pattern_file(path: str | os.PathLike[str]) -> list[str]:
    """Returns the file's patterns, without comments and blank lines. `InvalidInput` names an invalid line."""
    try:
        with open(path, "rb") as file:
            data = file.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"cannot read the pattern file {path}: {error.strerror}", "Check the path.") from None
    if len(data) > _MAX_FILE_BYTES:
        raise InvalidInput(f"{path} is over the limit of 4 MiB for a pattern file", "Check that it is the right file.")
    text = data.decode(json.detect_encoding(data), "replace").removesuffix("\x1a")
    if "\n" not in text:
        text = text.replace("\r", "\n")
    elif text.count("\r\r\n") == text.count("\n"):
        text = text.replace("\r\r\n", "\n")
    patterns = []
    for number, marked in enumerate(_LINE_END.split(text), 1):
        line = _trimmed(marked.lstrip("\ufeff"))
        if "\ufffd" in line and not line.startswith("#"):
            # A guess at the encoding would give a pattern that matches nothing, and nobody would be told.
            raise InvalidInput(f"{path}, line {number}: {line[:80]!r} is not UTF-8", "Save the file as UTF-8.")
        try:
            if _parse(line):
                patterns.append(line)
        except _InvalidPattern as why:
            raise InvalidInput(f"{path}, line {number}: the pattern {line[:80]!r} {why}", _SYNTAX_HINT) from None
    return patterns


class _RuleGroup:
    """Consecutive rules that all exclude or all include. Their order does not matter, so they are tried together."""

    def __init__(self, excludes: bool, rules: Iterable[_Rule]) -> None:
        self.excludes = excludes
        self.names: set[bytes] = set()
        endings, by_name, by_path = [], [], []
        for rule in rules:
            if rule.anchored:
                by_path.append(rule.expression)
            elif re.search(rb"[*?[\\]", rule.glob.removeprefix(b"*")):
                by_name.append(rule.expression)
            elif rule.glob.startswith(b"*"):
                endings.append(rule.glob[1:])
            else:
                self.names.add(rule.glob)
        self.endings = tuple(endings)
        self.by_name = re.compile(b"|".join(by_name)) if by_name else None
        self.by_path = re.compile(b"|".join(by_path)) if by_path else None


def _groups(rules: list[_Rule]) -> list[_RuleGroup]:
    return [_RuleGroup(excludes, group) for excludes, group in groupby(reversed(rules), lambda rule: rule.excludes)]


def _trimmed(line: str) -> str:
    bare = line.rstrip(" ")
    escaped = (len(bare) - len(bare.rstrip("\\"))) % 2
    return line[: len(bare) + escaped]


def _parse(line: str) -> _Rule | None:
    line = _trimmed(line)
    if not line.strip(" \t") or line.startswith("#"):
        return None
    try:
        glob = line.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        raise _InvalidPattern("is not valid Unicode") from None
    if b"\0" in glob:
        raise _InvalidPattern("holds a NUL, which no name can")
    if len(glob) > _MAX_PATTERN_BYTES:
        raise _InvalidPattern(f"is over the limit of {_MAX_PATTERN_BYTES:,} bytes")
    excludes, directories_only = not glob.startswith(b"!"), glob.endswith(b"/")
    glob = glob.removeprefix(b"!").removesuffix(b"/")
    anchored = b"/" in glob
    # Git matches nothing with "./build". People mean the one at the root.
    glob = glob[2:] if glob.startswith(b"./") else glob.removeprefix(b"/")
    return _Rule(excludes, directories_only, anchored, glob, _path_expression(_segments(glob)))


def _segments(glob: bytes) -> list[list[bytes]]:
    """Splits the pattern at each slash. A segment is a list of stars and of expressions that match one byte."""
    segments: list[list[bytes]] = [[]]
    at = 0
    while at < len(glob):
        byte = glob[at : at + 1]
        if byte == b"[":
            expression, at = _bracket(glob, at + 1)
            segments[-1].append(expression)
        elif byte in b"*?":
            segments[-1].append(_STAR if byte == b"*" else b"[^/]")
            at += 1
        else:
            literal, at = _literal(glob, at)
            if literal == ord("/"):
                segments.append([])
            else:
                segments[-1].append(re.escape(bytes([literal])))
    if any(segment in ([], [rb"\."], [rb"\.", rb"\."]) for segment in segments):
        raise _InvalidPattern("can match nothing: it has an empty name, '.' or '..' in it")
    return segments


def _literal(glob: bytes, at: int) -> tuple[int, int]:
    if glob[at] == ord("\\"):
        at += 1
        if at == len(glob):
            raise _InvalidPattern("ends in a backslash")
    return glob[at], at + 1


def _bracket(glob: bytes, at: int) -> tuple[bytes, int]:
    negated = glob[at : at + 1] in (b"!", b"^")
    at = first = at + negated
    members: set[int] = set()
    previous = None
    while at == first or glob[at : at + 1] != b"]":
        if at >= len(glob):
            raise _InvalidPattern("has a [ that is never closed")
        if named := re.match(rb"\[:([^\]]*):\]", glob[at:]):
            if named[1] not in _CLASSES:
                raise _InvalidPattern("names a character class that does not exist")
            members.update(_CLASSES[named[1]].encode())
            previous, at = None, at + named.end()
        elif glob[at] == ord("-") and previous is not None and glob[at + 1 : at + 2] not in (b"", b"]"):
            last, at = _literal(glob, at + 1)
            members.update(range(previous, last + 1))
            previous = None
        else:
            previous, at = _literal(glob, at)
            members.add(previous)
    listed = b"".join(b"\\x%02x" % member for member in sorted(members))
    return b"(?!/)[%s%s]" % (b"^" if negated else b"", listed), at + 1


def _path_expression(segments: list[list[bytes]]) -> bytes:
    def is_globstar(segment: list[bytes]) -> bool:
        return len(segment) > 1 and set(segment) == {_STAR}

    if is_globstar(segments[-1]):
        segments = [*segments, [_STAR]]  # "a/**" is what is inside a, and not a itself.
    pieces = [b""]
    for index, segment in enumerate(segments, 1):
        if is_globstar(segment):
            pieces.append(b"")
        else:
            pieces[-1] += b"(?>%s%s)" % (_name_expression(segment), b"/" if index < len(segments) else rb"\Z")
    return _joined(pieces, b"(?:[^/]*+/)*")


def _name_expression(segment: list[bytes]) -> bytes:
    pieces = [b""]
    for token in segment:
        if token == _STAR:
            pieces.append(b"")
        else:
            pieces[-1] += token
    return _joined(pieces, b"[^/]*")


def _joined(pieces: list[bytes], gap: bytes) -> bytes:
    """Returns an expression that matches the pieces in order, with a `gap` between each two.

    The earliest place for a middle piece is always as good as a later one, so an atomic group commits to it. That
    keeps `*a*a*a*b` from trying every combination.
    """
    if len(pieces) == 1:
        return pieces[0]
    middle = b"".join(b"(?>%s?%s)" % (gap, piece) for piece in pieces[1:-1] if piece)
    return pieces[0] + middle + gap + pieces[-1]
