"""Steps per second on one throwaway PostgreSQL server, from a client's first submit to its last result."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from benchmarks.bench import OURS, Bench, Line, Unavailable, Workspace, per_second
from benchmarks.subjects.protocol import THREADS
from orchestrator.wording import counted
from tests import postgres_server


def _rate(workspace: Workspace, workers: int, threads: int, runs: int) -> float:
    """An engine's workers run only during its own measurement, because idle ones would poll and use CPU."""
    with ExitStack() as stack:
        for _ in range(workers):
            stack.enter_context(workspace.worker(threads))
        workspace.call("through_workers", runs // 2, 10)  # warm-up
        return workspace.call("through_workers", runs, 10)["rate"]


def postgres(bench: Bench) -> Iterator[Line]:
    if postgres_server.programs() is None:
        raise Unavailable("PostgreSQL's programs are not installed")
    runs, server = bench.scaled(200), postgres_server.PostgresServer()
    try:
        server.start()
        for workers, threads in ((1, THREADS), (2, THREADS), (4, THREADS), (1, 64)):
            workspaces = [bench.workspace(engine, server.url(server.new_database())) for engine in ("dbos", OURS)]
            dbos, ours = bench.medians(
                {each.engine: partial(_rate, each, workers, threads, runs) for each in workspaces}
            ).values()
            work = f"PostgreSQL: {runs:,} runs of 10 steps, {counted(workers, 'worker')} of {threads} threads"
            yield Line(work, per_second(ours), per_second(dbos), comparison=f"{ours / dbos:.2f} times DBOS")
    finally:
        server.remove()
