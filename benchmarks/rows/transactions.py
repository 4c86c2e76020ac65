"""Steps that each update a row of the user's own table, with that table and the engine on one PostgreSQL server."""

from collections.abc import Iterator

from benchmarks.bench import Bench, Line, Unavailable, per_second
from benchmarks.subjects.protocol import THREADS
from tests import postgres_server


def transactions(bench: Bench) -> Iterator[Line]:
    if postgres_server.programs() is None:
        raise Unavailable("PostgreSQL's programs are not installed")
    server = postgres_server.PostgresServer()

    def rate(engine: str, runs: int, steps: int) -> float:
        workspace = bench.workspace(engine, server.url(server.new_database()))
        return workspace.call("credits", runs, steps)["rate"]

    try:
        server.start()
        for runs, steps in ((1, bench.scaled(500)), (bench.scaled(80), 10)):
            engines = ("dbos_sql", "orchestrator_sql")
            dbos, ours = bench.medians({each: lambda e=each, n=(runs, steps): rate(e, *n) for each in engines}).values()
            work = f"{runs:,} runs of {steps}, {THREADS} at a time" if runs > 1 else f"one run of {steps:,}"
            comparison = f"{ours / dbos:.2f} times DBOS"
            yield Line(f"Transactions on PostgreSQL: {work}", per_second(ours), per_second(dbos), comparison=comparison)
    finally:
        server.remove()
