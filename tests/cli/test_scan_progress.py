"""The progress bar of `inventory scan` and `inventory verify`."""

import os
import pty
import re
import subprocess
import sys

import pytest

from orchestrator.cli.progress import Pace
from tests.inventory.folders import write


def test_the_pace_gives_a_rate_and_the_time_left():
    pace = Pace()
    assert pace.describe(0, 0, None, "0 files", in_bytes=True) == "0 files"
    reading = pace.describe(2, 2**21, 62 * 2**20, "7 files", in_bytes=True)
    assert reading == "7 files  2.0 MiB of 62.0 MiB  1.0 MiB/s  0:01:00 left"
    assert pace.describe(3, 5, 10, "7 files") == "7 files  5 of 10"


@pytest.mark.parametrize("verb", ["scan", "verify"])
def test_a_terminal_gets_a_progress_bar_that_counts_bytes(site, verb):
    root = write(site.folder / "folder", {"a": bytes(2**23)})
    if verb == "verify":
        site.cli("inventory", "scan", root)
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "orchestrator", "inventory", verb, root, "--limit-rate", "500K"]
    environment = {**site.env, "TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen(command, env=environment, stderr=theirs) as process:
        os.close(theirs)
        try:
            seen = b""
            while not re.search(rb"iB of .*iB/s .*\d:\d\d:\d\d left", seen):
                seen += (more := os.read(ours, 4096))
                assert more, seen
        finally:
            process.kill()
            os.close(ours)
