"""The `_async` twins of methods that read or write the ledger."""

from __future__ import annotations

import functools
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

from orchestrator.app.binding import refuse_in_workflow

P = ParamSpec("P")
T = TypeVar("T")


def async_twin(method: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Returns a method that runs `method` on a thread."""

    @functools.wraps(method)
    async def twin(*args: P.args, **kwargs: P.kwargs) -> T:
        import asyncio

        refuse_in_workflow(f"{twin.__name__}()")
        return await asyncio.to_thread(method, *args, **kwargs)

    twin.__name__, twin.__qualname__ = f"{method.__name__}_async", f"{method.__qualname__}_async"
    twin.__doc__ = f"Does what `{method.__name__}` does, without blocking the event loop."
    return twin
