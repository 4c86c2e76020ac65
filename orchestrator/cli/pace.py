"""The words beside a progress bar."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from datetime import timedelta

from orchestrator.wording import figure, size

_RATE_OVER = 20.0


class Pace:
    """The rate of late, and the time left at that rate. `counts_bytes` tells a report's unit by its message."""

    def __init__(self, counts_bytes: Callable[[str], bool] = lambda _: False) -> None:
        self._counts_bytes = counts_bytes
        self._samples: deque[tuple[float, float]] = deque()
        self._in_bytes = True

    def describe(self, now: float, done: float, total: float | None, message: str) -> str:
        in_bytes = self._counts_bytes(message)
        if in_bytes != self._in_bytes or (self._samples and done < self._samples[-1][1]):
            self._samples.clear()
        self._in_bytes = in_bytes
        self._samples.append((now, done))
        while len(self._samples) > 2 and now - self._samples[0][0] > _RATE_OVER:
            self._samples.popleft()
        then, done_then = self._samples[0]
        rate = (done - done_then) / (now - then) if now > then else 0
        amount = size if in_bytes else figure
        parts = [message]
        if done or total:
            parts.append(f"{amount(done)} of {amount(total)}" if total else amount(done))
        if rate:
            parts.append(f"{amount(round(rate) if rate >= 10 else rate)}/s")
        if rate and total:
            parts.append(f"{timedelta(seconds=round(min((total - done) / rate, 10**9)))} left")
        return "  ".join(parts)
