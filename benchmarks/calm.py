"""Keeps a busy hypervisor out of the figures. What it takes, it takes from whichever contestant happens to be running.

A round is judged by the kernel's count of stolen time alone, never by what it measured.
"""

import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
TOLERATED = 0.05  # of the cores' time, during any one measure
PATIENCE = 3  # rounds run, at most, for each one wanted


def calm_rounds(measures: Mapping[T, Callable[[], float]], wanted: int) -> list[dict[T, float]]:
    """That many rounds of every measure. On a host that stays busy, the least disturbed ones, with a warning."""
    rounds: list[tuple[float, dict[T, float]]] = []
    while sum(stolen <= TOLERATED for stolen, _ in rounds) < wanted and len(rounds) < wanted * PATIENCE:
        rounds.append(_round(measures))
    kept = sorted(rounds, key=lambda each: each[0])[:wanted]
    if (worst := kept[-1][0]) > TOLERATED:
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
    """All cores' time by its use. The eighth, and last here, is steal."""
    return [int(field) for field in Path("/proc/stat").read_text().split(maxsplit=9)[1:9]]
