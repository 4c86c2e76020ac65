"""Each engine is killed just after an effect, before it can record that, and is started again."""

import os
import signal
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.bench import OURS, Bench, Line, Workspace
from benchmarks.subjects.protocol import NOTES


def _extra_notes(workspace: Workspace) -> int:
    workspace.call("note", code=-signal.SIGKILL)
    assert workspace.call("note") == "done"
    return len((workspace.folder / NOTES).read_text().splitlines()) - 1


def duplicates(bench: Bench) -> Iterator[Line]:
    kills = bench.scaled(10)
    with ThreadPoolExecutor(os.cpu_count()) as pool:  # nothing is timed here
        counts = [
            sum(pool.map(_extra_notes, [bench.workspace(engine) for _ in range(kills)]))
            for engine in (OURS, "dbos", "langgraph")
        ]
    advice = "ours asks the effect's reconciler; the peers run the step again, and advise making it idempotent"
    yield Line(f"Duplicates after {kills} kills just after an effect", *map(str, counts), advice)
