"""What a branch has seen fail. Its next calls may be a reaction to that, which matters to `resume`."""

from __future__ import annotations

from collections.abc import Collection

END_OF_RUN = 0  # in place of a position: the workflow has ended, and the tasks that it left are being cancelled


class FailureChain:
    """A failed call or a fired timeout, with the failures before it. A link with no position joins two chains."""

    __slots__ = ("earlier", "latest_timeout", "position")

    def __init__(self, position: int | None, *earlier: FailureChain | None, timeout_order: int | None = None) -> None:
        self.position = position
        self.earlier = tuple(each for each in earlier if each is not None)
        timeouts = [each.latest_timeout for each in self.earlier if each.latest_timeout is not None]
        if timeout_order is not None and position is not None:
            timeouts.append((timeout_order, position))
        self.latest_timeout: tuple[int, int] | None = max(timeouts, default=None)  # as (order, position)

    def includes(self, positions: Collection[int], known: dict[FailureChain, bool]) -> bool:
        """Whether one of these failures is in the chain. `known` keeps the answers, since chains share most links."""
        pending = [self]
        while pending:  # a chain may be longer than Python's stack is deep
            link = pending[-1]
            if unknown := [each for each in link.earlier if each not in known]:
                pending += unknown
            else:
                known[pending.pop()] = link.position in positions or any(known[each] for each in link.earlier)
        return known[self]


def merged(one: FailureChain | None, other: FailureChain | None) -> FailureChain | None:
    if one is None or other is None or one is other:
        return one or other
    return FailureChain(None, one, other)
