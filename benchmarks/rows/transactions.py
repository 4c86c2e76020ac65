"""Steps that each update a row of the user's own table, with that table and the engine on one PostgreSQL server."""

from collections.abc import Iterator
from functools import partial

from benchmarks.bench import OURS, Bench, Line, Unavailable, Workspace, per_second
from benchmarks.subjects.protocol import THREADS
from tests import postgres_server


def _rate(workspace: Workspace, runs: int, steps: int) -> float:
    return workspace.call("credits", runs, steps)["rate"]


def transactions(bench: Bench) -> Iterator[Line]:
    if postgres_server.programs() is None:
        raise Unavailable("PostgreSQL's programs are not installed")
    server = postgres_server.PostgresServer()
    try:
        server.start()
        workspaces = [bench.workspace(f"{each}_sql", server.url(server.new_database())) for each in ("dbos", OURS)]
        for runs, steps in ((1, bench.scaled(400)), (bench.scaled(48), 10)):
            dbos, ours = bench.medians({each.engine: partial(_rate, each, runs, steps) for each in workspaces}).values()
            work = f"{runs:,} runs of {steps}, {THREADS} at a time" if runs > 1 else f"one run of {steps:,}"
            comparison = f"{ours / dbos:.2f} times DBOS"
            yield Line(f"Transactions on PostgreSQL: {work}", per_second(ours), per_second(dbos), comparison=comparison)
    finally:
        server.remove()
