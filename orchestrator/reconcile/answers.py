"""What a reconciler may answer."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Generic, TypeVar

from orchestrator.errors import Fail

T = TypeVar("T", covariant=True)


@dataclass(frozen=True)
class Found(Generic[T]):
    """It happened, and `value` is what the effect would have returned."""

    value: T


@dataclass(frozen=True)
class Absent:
    """The destination was searched, and the operation's key is not there."""


@dataclass(frozen=True)
class NeverStarted(Absent):
    """No request can be on its way, so there is no settle time to wait for. It is not for users' reconcilers."""


@dataclass(frozen=True)
class Unknown:
    """The destination cannot say now. It is asked again later."""

    why: str = ""


@dataclass(frozen=True)
class Failed:
    """It ran and failed, and `error` is what the effect would have raised. Only built-in jobs give this answer."""

    error: Fail
