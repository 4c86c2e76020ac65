"""How soon work starts after a submit, a kill or a typed command, and what an idle worker costs."""

import os
import random
import signal
import statistics
import time
from collections.abc import Callable, Iterator

from benchmarks.bench import OURS, Bench, Line, Workspace, until
from benchmarks.subjects import on_orchestrator as jobs
from benchmarks.usage import megabytes, percent_of_a_core


def _idle(bench: Bench, engine: str) -> dict[str, float]:
    workspace = bench.workspace(engine)
    with workspace.worker() as worker:
        delays = workspace.call("pings", bench.scaled(20) * bench.repeats)
        used = bench.medians({"cpu": lambda: percent_of_a_core(worker.pid, 2), "size": lambda: megabytes(worker.pid)})
    return {"delay": 1000 * statistics.median(delays), **used}


def idle(bench: Bench) -> Iterator[Line]:
    dbos, ours = _idle(bench, "dbos"), _idle(bench, OURS)
    for name, work, form in (
        ("delay", "From a submit in another process to the step's start; DBOS polls every 10 ms", "{:.1f} ms"),
        ("cpu", "That worker's CPU while idle", "{:.2f}% of a core"),
        ("size", "That worker's memory while idle", "{:.0f} MB"),
    ):
        ratio = f"{ours[name] / dbos[name]:.2f} of DBOS's"
        yield Line(work, form.format(ours[name]), form.format(dbos[name]), comparison=ratio)


def _take_over(workspace: Workspace) -> float:
    starts = workspace.folder / jobs.STARTS
    starts.touch()
    with workspace.worker(), workspace.worker():
        run = workspace.app().include(jobs.wait_to_be_killed).submit()
        pid = int(until(starts.read_text).split()[0])
        time.sleep(random.random())  # so that the kill comes at a random point between the peer's sweeps
        killed_at = time.time()
        os.kill(pid, signal.SIGKILL)
        run.result(timeout=60)
    return float(starts.read_text().split()[-1]) - killed_at


def takeover(bench: Bench) -> Iterator[Line]:
    times = [_take_over(bench.workspace()) for _ in range(bench.repeats)]
    work = "From a worker's kill to its step running on a live peer"
    yield Line(work, f"{statistics.median(times):.2f} s", comparison=f"at worst {max(times):.2f} s")


def _whole_process(workspace: Workspace, *words: str) -> Callable[[], float]:
    def measure() -> float:
        began = time.perf_counter()
        workspace.run(*words)
        return 1000 * (time.perf_counter() - began)

    measure()  # makes the ledger, and fills the caches
    return measure


def startup(bench: Bench) -> Iterator[Line]:
    commands = {word: _whole_process(bench.workspace(), "-m", OURS, word) for word in ("--help", "runs")}
    times = bench.medians({"dbos": _whole_process(bench.workspace("dbos"), "-c", "import dbos"), **commands})
    for word in commands:
        work, ratio = f"`orchestrator {word}`, against `import dbos`", f"{times[word] / times['dbos']:.2f} of it"
        yield Line(work, f"{times[word]:.0f} ms", f"{times['dbos']:.0f} ms", comparison=ratio)
