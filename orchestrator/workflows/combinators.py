"""`gather` and `first`, which await several calls, or coroutines made of calls, at once."""

from __future__ import annotations

import inspect
from collections.abc import Awaitable, Coroutine, Iterable
from typing import Any, Literal, TypeVar, overload

from orchestrator.errors import InvalidInput
from orchestrator.workflows.calls import MAX_CALLS, Call, R, Request, Scope, scope_for, too_many_calls
from orchestrator.workflows.definitions import whole_number

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
D = TypeVar("D")
E = TypeVar("E")


class Gather(Request[R]):
    __slots__ = ("arguments", "keep_going", "limit", "return_exceptions")
    name = "gather"

    def __init__(
        self,
        arguments: tuple[Any, ...],
        limit: int | None = None,
        keep_going: bool = False,
        return_exceptions: bool = False,
    ) -> None:
        self._scope = scope_for(self.name, "In a step, use asyncio.gather or asyncio.wait.")
        if len(arguments) > MAX_CALLS:
            raise too_many_calls()
        for argument in arguments:
            if not inspect.isawaitable(argument):
                hint = f"Pass calls one by one, not awaited: {self.name}(a(), b()), or {self.name}(*calls) for a list."
                raise InvalidInput(f"{self.name} was given a {type(argument).__name__}", hint)
        self.arguments = tuple(map(as_branch, arguments))
        self.limit = len(arguments) if limit is None else whole_number(limit, "limit", 1)
        self.keep_going = keep_going or return_exceptions
        self.return_exceptions = return_exceptions


class Race(Gather[R]):
    __slots__ = ()
    name = "first"


def as_branch(awaitable: Awaitable[Any]) -> Any:
    """Wraps what is neither a request nor a coroutine, such as a task."""
    return awaitable if isinstance(awaitable, Request) or inspect.iscoroutine(awaitable) else awaiting(awaitable)


async def awaiting(awaitable: Awaitable[A]) -> A:
    return await awaitable


# fmt: off
@overload
def gather(a: Awaitable[A], /, *, limit: int | None = ..., keep_going: bool = ...,
           return_exceptions: Literal[False] = ...) -> Coroutine[Any, Any, tuple[A]]: ...
@overload
def gather(a: Awaitable[A], b: Awaitable[B], /, *, limit: int | None = ..., keep_going: bool = ...,
           return_exceptions: Literal[False] = ...) -> Coroutine[Any, Any, tuple[A, B]]: ...
@overload
def gather(a: Awaitable[A], b: Awaitable[B], c: Awaitable[C], /, *, limit: int | None = ..., keep_going: bool = ...,
           return_exceptions: Literal[False] = ...) -> Coroutine[Any, Any, tuple[A, B, C]]: ...
@overload
def gather(a: Awaitable[A], b: Awaitable[B], c: Awaitable[C], d: Awaitable[D], /, *, limit: int | None = ...,
           keep_going: bool = ..., return_exceptions: Literal[False] = ...
           ) -> Coroutine[Any, Any, tuple[A, B, C, D]]: ...
@overload
def gather(a: Awaitable[A], b: Awaitable[B], c: Awaitable[C], d: Awaitable[D], e: Awaitable[E], /, *,
           limit: int | None = ..., keep_going: bool = ..., return_exceptions: Literal[False] = ...
           ) -> Coroutine[Any, Any, tuple[A, B, C, D, E]]: ...
@overload
def gather(*calls: Awaitable[A], limit: int | None = ..., keep_going: bool = ...,
           return_exceptions: Literal[False] = ...) -> Coroutine[Any, Any, tuple[A, ...]]: ...
@overload
def gather(*calls: Awaitable[A], limit: int | None = ..., keep_going: bool = ...,
           return_exceptions: bool) -> Coroutine[Any, Any, tuple[A | Exception, ...]]: ...
# fmt: on
def gather(*calls: Any, limit: int | None = None, keep_going: bool = False, return_exceptions: bool = False) -> Any:
    """Runs calls, or coroutines made of calls, concurrently, at most `limit` at once. Results are in argument order.

    After a failure it starts no more calls, waits for the started ones, and raises the first error. With `keep_going`
    it runs them all first, so that `resume` retries only the failures. With `return_exceptions`, errors are results.
    """
    return Gather(calls, limit, keep_going, return_exceptions)


# fmt: off
@overload
def first(a: Awaitable[A], b: Awaitable[B], /) -> Coroutine[Any, Any, tuple[int, A | B]]: ...
@overload
def first(a: Awaitable[A], b: Awaitable[B], c: Awaitable[C], /) -> Coroutine[Any, Any, tuple[int, A | B | C]]: ...
@overload
def first(*calls: Awaitable[A]) -> Coroutine[Any, Any, tuple[int, A]]: ...
# fmt: on
def first(*calls: Any) -> Any:
    """Runs calls, or coroutines made of calls, concurrently. Returns the index and the result of the first to end.

    If that one fails, its error is raised. The others are cancelled: an effect that has begun is awaited and recorded,
    and a signal that a loser took is put back, unless the loser has had an effect since.
    """
    if not calls:
        raise InvalidInput("first was given no calls, so it would never end", "Give it at least one.")
    return Race(calls)


def discard(unstarted: Iterable[Any], scope: Scope) -> None:
    """Gives up calls, gathers and coroutines that will never start, so that none is reported as never awaited."""
    pending = list(unstarted)
    while pending:
        each = pending.pop()
        if isinstance(each, Gather):
            pending += each.arguments
        elif isinstance(each, Call):
            scope.unawaited.pop(each, None)
        elif inspect.iscoroutine(each):
            pending += requests_given_to(each)
            each.close()


def requests_given_to(coroutine: Any) -> list[Request[Any]]:
    """Returns the calls and gathers among the arguments of a coroutine that has not started."""
    frame = getattr(coroutine, "cr_frame", None) or getattr(coroutine, "gi_frame", None)
    return [each for each in frame.f_locals.values() if isinstance(each, Request)] if frame else []
