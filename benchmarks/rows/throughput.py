"""Steps per second on SQLite, and the syncs that they cost."""

import dataclasses
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import OURS, Bench, Line, Unavailable, first_release, per_second
from benchmarks.subjects.protocol import THREADS

PEERS = ("dbos", "langgraph")


def _beside_peers(work: str, rates: dict[str, float]) -> Line:
    ratio = rates[OURS] / max(rates[peer] for peer in PEERS)
    return Line(work, *(per_second(rates[each]) for each in (OURS, *PEERS)), f"{ratio:.2f} times the faster peer")


def chain(bench: Bench) -> Iterator[Line]:
    steps = bench.scaled(1000)
    others = {each: bench.rate(each, "in_turn", 1, steps) for each in ("sqlite", *PEERS)}
    rates = bench.medians({OURS: bench.rate(OURS, "side_by_side", 1, steps), **others})
    yield _beside_peers(f"One run of {steps:,} steps", rates)
    share = f"of {rates['sqlite']:,.0f} commits/s"
    yield Line(
        "The same, as a share of bare SQLite's commits",
        *(f"{rates[each] / rates['sqlite']:.0%}" for each in (OURS, *PEERS)),
        share,
    )


def timeouts(bench: Bench) -> Iterator[Line]:
    steps = bench.scaled(1000)
    try:
        source = first_release(Path(tempfile.mkdtemp(dir=bench.scratch)))
    except subprocess.CalledProcessError:
        raise Unavailable("git does not have the first release here") from None
    ours = {
        f"One run of {steps:,} steps": bench.rate(OURS, "side_by_side", 1, steps),
        "The same, inside `asyncio.timeout`": bench.rate(OURS, "with_timeouts", steps, 0),
        "The same, with a timeout for each step": bench.rate(OURS, "with_timeouts", steps, 1),
    }

    def released() -> float:
        return dataclasses.replace(bench.workspace(), source=source).call("side_by_side", 1, steps)["rate"]

    rates = bench.medians({"released": released, **ours})
    for work in ours:
        ratio = f"{rates[work] / rates['released']:.2f} of release 0.1's {per_second(rates['released'])}"
        yield Line(work, per_second(rates[work]), comparison=ratio)


def many(bench: Bench) -> Iterator[Line]:
    runs, ways = bench.scaled(200), ("in_turn", "side_by_side")
    measures = {(peer, way): bench.rate(peer, way, runs, 10) for peer in PEERS for way in ways}
    ours = {
        "submitted one by one": bench.rate(OURS, "side_by_side", runs, 10),
        "submitted one by one to a worker in its own process": bench.rate_with_worker(
            OURS, THREADS, "through_workers", runs, 10
        ),
        "with `submit_many`": bench.rate(OURS, "submitted_together", runs, 10),
    }
    rates = bench.medians({**ours, **measures})
    best = {peer: max(rates[peer, way] for way in ways) for peer in PEERS}
    for how in ours:
        yield _beside_peers(f"{runs:,} runs of 10 steps, {how}", {OURS: rates[how], **best})


def syncs(bench: Bench) -> Iterator[Line]:
    if not shutil.which("strace"):
        raise Unavailable("strace is not installed")
    steps = bench.scaled(1000)

    def for_each_step(engine: str, action: str) -> str:
        workspace = bench.workspace(engine)
        strace = ["strace", "-f", "--seccomp-bpf", "-ttt", "-e", "trace=fsync,fdatasync", "-o", "trace"]
        timing = workspace.call(action, 1, steps, prefix=strace)
        moments = re.findall(r"(\d+\.\d+) f(?:data)?sync\(", (workspace.folder / "trace").read_text())
        return f"{sum(0 <= float(at) - timing['began'] <= timing['seconds'] for at in moments) / steps:.2f}"

    counts = [for_each_step(OURS, "side_by_side"), *(for_each_step(peer, "in_turn") for peer in PEERS)]
    yield Line(f"Syncs for each step of a run of {steps:,}", *counts, "counted with strace, once")
