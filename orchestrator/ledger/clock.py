"""The steady clock, for the waits that safety depends on: settle times and leases.

The wall clock can be stepped at any moment. The steady clock cannot, but its readings compare only between processes
of one boot of one host, so each stored reading comes with the name of its clock.
"""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from pathlib import Path

from orchestrator import system


def name() -> str:
    """Two processes get the same name only if their `time.monotonic()` is the same clock."""
    return f"{system.host_name()} {_boot()}"


@functools.cache
def _boot() -> str:
    with contextlib.suppress(OSError):
        if sys.platform == "darwin":
            import ctypes

            answer, size = ctypes.create_string_buffer(64), ctypes.c_size_t(64)
            if not ctypes.CDLL(None).sysctlbyname(b"kern.bootsessionuuid", answer, ctypes.byref(size), None, 0):
                return answer.value.decode()
        else:
            offsets = Path("/proc/self/timens_offsets")  # a container may have its own
            shift = offsets.read_text().split()[1:3] if offsets.exists() else []
            return " ".join([Path("/proc/sys/kernel/random/boot_id").read_text().strip(), *shift])
    return os.urandom(16).hex()  # no other process can compare with this one, so waits start over there
