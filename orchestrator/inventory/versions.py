"""What a path held at one time, and how two such versions differ."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from orchestrator.inventory.model import Change


class Version(NamedTuple):
    """These are an entry's columns of the same names. Where a path holds nothing, there is None and no version."""

    kind: int
    size: Any = None
    digest: Any = None
    stamp: Any = None


UNREADABLE = Version(-1)


def version_of(row: Sequence[Any]) -> Version | None:
    """Takes a row that begins with the columns of an `Entry`. A directory has a version only if it is unreadable."""
    _, kind, size, digest, stamp, child, error = row[:7]
    if error is not None:
        return UNREADABLE
    return tuple.__new__(Version, (kind, size, digest, stamp)) if child is None else None  # faster than `Version(...)`


def change_between(old: Version | None, new: Version | None) -> Change | None:
    if old == UNREADABLE or new == UNREADABLE:
        return "unreadable"
    if old is None or new is None:
        return "removed" if old else "added" if new else None
    return None if old.kind == new.kind and (old.digest or old.stamp) == (new.digest or new.stamp) else "changed"


def digest_of(version: Version | None) -> bytes | None:
    return version.digest if version else None
