"""Runs stored per second by `submit_many`, beside one `submit` for each."""

import logging
import time
from collections.abc import Iterator

from benchmarks.bench import Bench, Line, Unavailable, Workspace
from benchmarks.subjects import on_orchestrator as jobs
from tests import postgres_server


def _line(bench: Bench, database: str, workspace: Workspace) -> Line:
    job, count, few = workspace.app().include(jobs.chain), bench.scaled(10_000), bench.scaled(300)
    job.submit(1)  # makes the ledger

    def together() -> float:
        began = time.perf_counter()
        return len(job.submit_many({"steps": steps} for steps in range(count))) / (time.perf_counter() - began)

    def singly() -> float:
        began = time.perf_counter()
        return len([job.submit(steps) for steps in range(few)]) / (time.perf_counter() - began)

    many, one = bench.medians({"together": together, "singly": singly}).values()
    work = f"`submit_many` of {count:,} runs, on {database}"
    return Line(work, f"{many:,.0f} runs/s", comparison=f"{many / one:.1f} times one `submit` for each")


def batches(bench: Bench) -> Iterator[Line]:
    logging.getLogger("orchestrator").setLevel(logging.ERROR)  # no worker serves these runs
    yield _line(bench, "SQLite", bench.workspace())
    if postgres_server.programs() is None:
        raise Unavailable("PostgreSQL's programs are not installed")
    server = postgres_server.PostgresServer()
    try:
        server.start()
        yield _line(bench, "PostgreSQL", bench.workspace(postgres=server.url(server.new_database())))
    finally:
        server.remove()
