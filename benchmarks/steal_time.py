"""Repeats a round of measurements if the hypervisor took CPU time away during it.

Stolen time slows whichever program happens to be running, which distorts a comparison. A round is rejected only because
of the kernel's count of stolen time, never because of its results.
"""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
MAX_STEAL = 0.05  # the share of CPU time that may be stolen during one measurement
MAX_TRIES = 3  # at most this many rounds are run for each one that is wanted


def undisturbed_rounds(measures: Mapping[T, Callable[[], float]], wanted: int) -> list[dict[T, float]]:
    """Returns `wanted` rounds. If the host stays busy, it warns and returns the least disturbed ones."""
    rounds: list[tuple[float, dict[T, float]]] = []
    while sum(stolen <= MAX_STEAL for stolen, _ in rounds) < wanted and len(rounds) < wanted * MAX_TRIES:
        rounds.append(_round(measures))
    kept = sorted(rounds, key=lambda each: each[0])[:wanted]
    if (worst := kept[-1][0]) > MAX_STEAL:
        print(f"The hypervisor took up to {worst:.0%} of the cores; measure the next row again.", file=sys.stderr)
    elif len(rounds) > wanted:
        print(f"The hypervisor disturbed {len(rounds) - wanted} of the next row's rounds.", file=sys.stderr)
    return [figures for _, figures in kept]


def _round(measures: Mapping[T, Callable[[], float]]) -> tuple[float, dict[T, float]]:
    worst, figures = 0.0, {}
    for name, measure in measures.items():
        before = _ticks()
        figures[name] = measure()
        spent = [now - then for then, now in zip(before, _ticks(), strict=True)]
        worst = max(worst, spent[-1] / max(sum(spent), 1))
    return worst, figures


def _ticks() -> list[int]:
    """The first eight CPU time counters of /proc/stat. The last of them is stolen time."""
    return [int(field) for field in Path("/proc/stat").read_text().split(maxsplit=9)[1:9]]
