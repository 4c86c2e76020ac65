"""Scan a folder, and run a step of your own over each file that is new or has changed since the last scan.

    python examples/changed_files.py FOLDER

Kill it at any point and run it again: the scan resumes, and a step that had finished does not run again.
"""

import sys
from itertools import islice
from pathlib import Path

import orchestrator.inventory
from orchestrator import App, gather
from orchestrator.inventory import Difference, Inventories

app = App("changed-files")
scan = app.include(orchestrator.inventory.scan)


@app.step
def next_changes(inventory: str, revision: int, after: str) -> list[Difference]:
    """Returns one page of changes, because a workflow keeps in memory what its steps return."""
    return list(islice(Inventories().differences(inventory, new=revision, after=after), 500))


@app.step(retries=2)
def count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(1 for _ in file)


@app.workflow
async def count_changed(folder: Path) -> dict[str, int]:
    # If other programs scan this folder too, pass name="...", so that their scans do not hide changes from yours.
    report = await scan(folder)
    lines: dict[str, int] = {}
    after = ""
    while page := await next_changes(report.inventory, report.revision, after):
        # A moved file's content has not changed. An entry with no hash was removed, is unreadable, or is not a file.
        paths = [change.path for change in page if change.hash and change.change != "moved"]
        counts = await gather(*(count_lines(Path(report.root, path)) for path in paths), limit=8)
        lines.update(zip(paths, counts, strict=True))
        after = page[-1].path
    return lines


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python examples/changed_files.py FOLDER")
    for name, count in count_changed.run(Path(sys.argv[1]).resolve()).items():
        print(f"{count:>8} {name!r}")
