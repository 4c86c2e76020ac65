"""Measures the memory and CPU use of another process, on Linux."""

import re
import time
from pathlib import Path


def megabytes(pid: int) -> float:
    """The current resident memory."""
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def percent_of_a_core(pid: int, seconds: float) -> float:
    # This is the id that clock_getcpuclockid(3) returns. The counters in /proc are too coarse for an idle process.
    clock = (~pid << 3) | 2
    used, began = time.clock_gettime(clock), time.perf_counter()
    time.sleep(seconds)
    return 100 * (time.clock_gettime(clock) - used) / (time.perf_counter() - began)
