"""How soon an event that a worker publishes reaches a follower in another process."""

import statistics
import time
from collections.abc import Iterator

from benchmarks.bench import Bench, Line, Unavailable, Workspace
from benchmarks.subjects import on_orchestrator as jobs
from tests import postgres_server


def _line(database: str, workspace: Workspace, count: int) -> Line:
    with workspace.worker():
        run = workspace.app().include(jobs.announce).submit(count)
        delays = [1000 * (time.time() - event.value) for event in run.events() if event.kind == "published"]
    return Line(
        f"From `publish` in a step to a follower in another process, on {database}",
        f"{statistics.median(delays):.0f} ms",
        comparison=f"at worst {max(delays):.0f} ms of {len(delays)}",
    )


def events(bench: Bench) -> Iterator[Line]:
    count = bench.scaled(60) * bench.repeats
    yield _line("SQLite", bench.workspace(), count)
    if postgres_server.programs() is None:
        raise Unavailable("PostgreSQL's programs are not installed")
    server = postgres_server.PostgresServer()
    try:
        server.start()
        yield _line("PostgreSQL", bench.workspace(postgres=server.url(server.new_database())), count)
    finally:
        server.remove()
