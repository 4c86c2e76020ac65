"""Measures `exec --each` beside GNU parallel with `--joblog`, and prints a Markdown table of medians.

    python -m benchmarks.each --data /var/tmp/trees
    python -m benchmarks.each --data /var/tmp/trees --lines 1000 --repeats 1

Both run `true` for each line, with the same number at once. Times are of whole processes, and each run has a new ledger
or a new log. We sync each line's start and outcome to disk, and parallel syncs nothing. Linux only.
"""

import argparse
import functools
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.inventories import against, ours, row, timed
from benchmarks.steal_time import undisturbed_rounds


def with_exec(listed: Path, lines: int, jobs: int) -> float:
    home = Path(tempfile.mkdtemp(dir=listed.parent))
    seconds, out = timed(ours(home, "--json", "exec", "--each", listed, "--jobs", jobs, "--", "true", "{}"))
    assert json.loads(out)["succeeded"] == lines, out
    return seconds


def with_parallel(listed: Path, lines: int, jobs: int) -> float:
    log = Path(tempfile.mkdtemp(dir=listed.parent)) / "joblog"
    options = ["--plain", "--jobs", str(jobs), "--joblog", str(log), "--arg-file", str(listed)]
    seconds, _ = timed(["parallel", *options, "true", "{}"])
    assert len(log.read_text().splitlines()) == 1 + lines
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="a folder on the disk to be measured")
    parser.add_argument("--lines", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if not shutil.which("parallel"):
        sys.exit("GNU parallel is not installed. On Debian: apt-get install parallel")
    options.data.mkdir(parents=True, exist_ok=True)
    os.environ.pop("ORCHESTRATOR_DATABASE", None)
    lines = options.lines
    print(row(f"{lines:,} lines of `true`", "`exec --each`", "GNU parallel", "Ratio"), "|---" * 4 + "|", sep="\n")
    with tempfile.TemporaryDirectory(dir=options.data.resolve()) as scratch:
        listed = Path(scratch) / "list"
        listed.write_text("".join(f"{number}\n" for number in range(lines)))
        for jobs in sorted({1, len(os.sched_getaffinity(0)), 8}):
            measures = {way: functools.partial(way, listed, lines, jobs) for way in (with_exec, with_parallel)}
            rounds = undisturbed_rounds(measures, options.repeats)
            print(against(f"`--jobs {jobs}`", *([each[way] for each in rounds] for way in measures)), flush=True)


if __name__ == "__main__":
    main()
