"""Exponential back-off, for callers that keep their own timer. Tenacity computes it, and is imported on first use."""

from __future__ import annotations


def delay(earlier_tries: int, first: float, longest: float) -> float:
    import tenacity

    state = tenacity.RetryCallState(None, None, (), {})  # type: ignore[arg-type]  # the strategy reads only the number
    state.attempt_number = earlier_tries + 1
    return tenacity.wait_exponential(first, max=longest)(state)
