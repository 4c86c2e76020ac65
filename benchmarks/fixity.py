"""Measures fixity checks and the catalogue on a large inventory, and prints Markdown tables of medians.

    python -m benchmarks.fixity --data /var/tmp/trees
    python -m benchmarks.fixity --data /tmp/trees --files 20000 --repeats 1

The peer for a scan and a verification is the first release, which is taken from git. The peer for a look-up is grep on
the same inventory's export. The method is that of `inventories.py`. Linux only.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.bench import ROOT, first_release
from benchmarks.inventories import against, cached, ledger_bytes, one_folder, peak_memory, row, timed, tree


class Ledger:
    """An empty ledger for the code in the folder `source`."""

    def __init__(self, source: Path, scratch: Path) -> None:
        self.home = Path(tempfile.mkdtemp(dir=scratch))
        self._prefix = ["env", f"PYTHONPATH={source}", sys.executable, "-P", "-m", "orchestrator"]
        self.time("list")

    def command(self, *words: object) -> list[str]:
        return [*self._prefix, "--home", str(self.home), "inventory", *map(str, words), "--json"]

    def time(self, *words: object) -> tuple[float, object]:
        seconds, out = timed(self.command(*words))
        return seconds, json.loads(out)


def read_twice(ledger: Ledger, root: Path, files: int) -> dict[str, float]:
    """Scans, verifies and scans again. Returns the times, and how much each of the last two grew the ledger."""
    figures = {}
    for name, word in (("scan", "scan"), ("verify", "verify"), ("rescan", "scan")):
        before = ledger_bytes(ledger.home)
        figures[name], result = ledger.time(word, cached(root))
        assert result["files"] == files and result["bytes_read"] == result["bytes"], result
        figures[f"{name} growth"] = 100 * (ledger_bytes(ledger.home) / before - 1)
    return figures


def look_up(ledger: Ledger, root: Path, files: int) -> dict[str, float]:
    sums = ledger.home / "sums"
    ledger.time("export", root, "--output", sums)
    name = f"file{files // 2:07}.dat"
    figures = {}
    figures["name"], [found] = ledger.time("find", name)
    for kind, pattern in (("glob", f"*{name[4:10]}?.dat"), ("hash", found["hash"])):
        figures[kind], matches = ledger.time("find", pattern)
        assert found in matches and len(matches) <= 10, matches
    figures["grep"] = timed(["grep", "-F", name, str(sums)])[0]
    figures["duplicates memory"] = peak_memory(ledger.command("duplicates"))
    figures["verify memory"] = peak_memory(ledger.command("verify", root))
    figures["night memory"] = peak_memory(ledger.command("verify", root, "--for", "1h"))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", type=Path, required=True, help="where the generated trees are kept between runs")
    parser.add_argument("--files", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    data, files = options.data.resolve(), options.files
    data.mkdir(parents=True, exist_ok=True)
    os.environ.pop("ORCHESTRATOR_DATABASE", None)
    root, ours, theirs = tree(data, files, None), defaultdict(list), defaultdict(list)
    with tempfile.TemporaryDirectory(dir=data) as folder:
        scratch = Path(folder)
        released = first_release(scratch)
        for _ in range(options.repeats):
            for name, value in read_twice(Ledger(released, scratch), root, files).items():
                theirs[name].append(value)
            ledger = Ledger(ROOT, scratch)
            for name, value in (read_twice(ledger, root, files) | look_up(ledger, root, files)).items():
                ours[name].append(value)
        copies = Ledger(ROOT, scratch)
        copies.time("scan", one_folder(data, files))
        all_copies = peak_memory(copies.command("duplicates"))
    report(files, ours, theirs, all_copies)


def report(files: int, ours: dict[str, list[float]], theirs: dict[str, list[float]], all_copies: float) -> None:
    our, their = ({name: statistics.median(values) for name, values in side.items()} for side in (ours, theirs))
    print(row(f"{files:,} files", "Time", "Peer", "Ratio"), "|---" * 4 + "|", sep="\n")
    for name, work in {"scan": "First scan", "verify": "Verification", "rescan": "Second scan"}.items():
        print(against(f"{work}, against the first release", ours[name], theirs[name]))
    for name in ("name", "glob", "hash"):
        print(against(f"`find` by {name}, against grep", ours[name], ours["grep"]))
    print("", row(f"{files:,} files", "Measured", "First release"), "|---" * 3 + "|", sep="\n")
    for name, work in {"verify growth": "a verification", "rescan growth": "a second revision"}.items():
        print(row(f"The ledger's growth by {work}", f"{our[name]:.2f}%", f"{their[name]:.2f}%"))
    memory = {
        "`verify`": our["verify memory"],
        "`verify --for`": our["night memory"],
        "`duplicates`, with none": our["duplicates memory"],
        "`duplicates`, when every file is a copy": all_copies,
    }
    for work, peak in memory.items():
        print(row(f"Peak memory: {work}", f"{peak:.0f} MB", "-"))


if __name__ == "__main__":
    main()
