"""Steps a second on one throwaway PostgreSQL server, from a client's first submit to its last result."""

from collections.abc import Iterator
from contextlib import ExitStack

from benchmarks.bench import OURS, Bench, Line, Place, Unavailable, per_second
from tests import postgres_server


def _rate(bench: Bench, place: Place, workers: int, runs: int) -> float:
    """One engine at a time: the other's idle workers would poll meanwhile."""
    with ExitStack() as stack:
        for _ in range(workers):
            stack.enter_context(place.worker())
        return bench.medians({"rate": lambda: place.act("through_workers", runs, 10)["rate"]})["rate"]


def postgres(bench: Bench) -> Iterator[Line]:
    if postgres_server.programs() is None:
        raise Unavailable("PostgreSQL's programs are not installed")
    runs, server = bench.scaled(200), postgres_server.PostgresServer()
    try:
        server.start()
        for workers in (1, 2, 4):
            dbos, ours = (
                _rate(bench, bench.place(engine, server.url(server.new_database())), workers, runs)
                for engine in ("dbos", OURS)
            )
            work = f"PostgreSQL: {runs:,} runs of 10 steps, {workers} worker{'s' * (workers > 1)} of 8 threads"
            yield Line(work, per_second(ours), per_second(dbos), comparison=f"{ours / dbos:.2f} times DBOS")
    finally:
        server.remove()
