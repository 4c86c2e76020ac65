"""Steps per second on one throwaway PostgreSQL server, from a client's first submit to its last result."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial

from benchmarks.bench import OURS, Bench, Line, Unavailable, Workspace, per_second
from tests import postgres_server


def _rate(workspace: Workspace, workers: int, runs: int) -> float:
    """An engine's workers run only during its own measurement, because idle ones would poll and use CPU."""
    with ExitStack() as stack:
        for _ in range(workers):
            stack.enter_context(workspace.worker())
        workspace.call("through_workers", runs // 2, 10)  # warm-up
        return workspace.call("through_workers", runs, 10)["rate"]


def postgres(bench: Bench) -> Iterator[Line]:
    if postgres_server.programs() is None:
        raise Unavailable("PostgreSQL's programs are not installed")
    runs, server = bench.scaled(200), postgres_server.PostgresServer()
    try:
        server.start()
        for workers in (1, 2, 4):
            workspaces = [bench.workspace(engine, server.url(server.new_database())) for engine in ("dbos", OURS)]
            dbos, ours = bench.medians(
                {each.engine: partial(_rate, each, workers, runs) for each in workspaces}
            ).values()
            work = f"PostgreSQL: {runs:,} runs of 10 steps, {workers} worker{'s' * (workers > 1)} of 8 threads"
            yield Line(work, per_second(ours), per_second(dbos), comparison=f"{ours / dbos:.2f} times DBOS")
    finally:
        server.remove()
