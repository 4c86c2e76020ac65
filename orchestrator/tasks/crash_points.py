"""`ORCHESTRATOR_CRASH_AT=POINT[:NAME][@N]`: the process kills itself the first, or Nth, time that it gets there."""

from __future__ import annotations

import itertools
import os
import re
import signal

from orchestrator.errors import InvalidInput

POINTS = ("before_call", "after_call", "after_commit")
VARIABLE = "ORCHESTRATOR_CRASH_AT"


class CrashPoint:
    def __init__(self, setting: str) -> None:
        match = re.fullmatch(r"(\w+)(?::(.+?))?(?:@([1-9]\d*))?", setting)
        if match is None or match[1] not in POINTS:
            raise InvalidInput(f"{VARIABLE} is {setting!r}", f"Give POINT[:NAME], with one of: {', '.join(POINTS)}.")
        self._point, self._name, self._nth = match[1], match[2], int(match[3] or 1)
        self._arrivals = itertools.count(1)

    def reached(self, point: str, name: str) -> None:
        if point == self._point and self._name in (None, name) and next(self._arrivals) == self._nth:
            os.kill(os.getpid(), signal.SIGKILL)


def from_environment() -> CrashPoint | None:
    setting = os.environ.get(VARIABLE)
    return CrashPoint(setting) if setting else None
