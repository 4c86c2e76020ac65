"""The progress bar of `inventory scan`."""

import os
import pty
import re
import subprocess
import sys

from orchestrator.cli.commands.inventory.output import counts_bytes
from orchestrator.cli.progress import Pace
from tests.inventory.folders import obstacle, write


def test_the_pace_gives_a_rate_and_the_time_left():
    pace = Pace(counts_bytes)
    assert pace.describe(0, 0, None, "0 files") == "0 files"
    assert pace.describe(2, 2**21, 62 * 2**20, "7 files") == "7 files  2.0 MiB of 62.0 MiB  1.0 MiB/s  0:01:00 left"
    assert pace.describe(3, 5, 10, "files interpreted") == "files interpreted  5 of 10"


def test_a_terminal_gets_a_progress_bar(site):
    root = write(site.folder / "folder", {"a": "1"})
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "orchestrator", "inventory", "scan", root]
    environment = {**site.env, "TERM": "xterm", "COLUMNS": "120"}
    with obstacle(root), subprocess.Popen(command, env=environment, stderr=theirs) as process:
        os.close(theirs)
        try:
            seen = b""
            while not re.search(rb"iB of .*iB/s .*\d:\d\d:\d\d left", seen):
                seen += (more := os.read(ours, 4096))
                assert more, seen
        finally:
            process.kill()
            os.close(ours)
