"""Whether a claim costs more behind one customer's backlog, or beside many customers, on both databases."""

import contextlib
import json
import statistics
import time
from collections.abc import Callable, Iterator, Sequence

from benchmarks.bench import Bench, Line, Unavailable
from orchestrator.extension import ledger_of
from orchestrator.ledger import Transaction, claims, lanes, submission
from orchestrator.storage import schema
from orchestrator.workers.generation import Generation
from tests import postgres_server

_CLAIMS = 300


class _Undo(Exception):
    pass


def _repeat_last_run(tx: Transaction, times: int) -> None:
    """Stores the rows that so many more equal submissions would, in far less time."""
    last = tx.value("SELECT MAX(n) FROM runs")
    same = ", ".join(f'"{column.name}"' for column in schema.runs.c if column.name not in ("n", "id"))
    copies = f"""INSERT INTO runs (id, {same}) SELECT id || value, {same}
        FROM runs, (SELECT value FROM NUMBERS(:numbers) AS l) AS numbers WHERE n = :last"""
    tx.execute(copies, numbers=json.dumps([*range(times)]), last=last)
    same = ", ".join(f't."{column.name}"' for column in schema.tasks.c if column.name not in ("id", "run", "root"))
    copies = f"""INSERT INTO tasks (run, root, {same.replace("t.", "")}) SELECT n, n, {same} FROM tasks t, runs
        WHERE t.run = :last AND n > :last"""
    tx.execute(copies, last=last)


def _claim_timer(bench: Bench, postgres: str, customers: Sequence[str], full: bool, more: int) -> Callable[[], float]:
    """Stores a run for each of `customers` and `more` for the last, and times a claim. `full` takes their slots."""
    app = bench.workspace(postgres=postgres).app()

    @app.workflow(per="customer", concurrency=1)
    async def job(customer: str) -> None: ...

    ledger, policies = ledger_of(app), {"benchmark/job": job._definition.claim_policy}
    claimer = claims.Claimer(Generation(ledger, 30, policies, False).id, [lanes.pin()], policies, lambda _: None)

    def submit(names: Sequence[str]) -> None:
        new = {name: job._submission((name,), {}, for_worker=True) for name in set(names)}
        for start in range(0, len(names), 1000):
            ledger.write(lambda tx, start=start: [submission.create(tx, new[n]) for n in names[start : start + 1000]])

    submit(customers)
    if more:
        ledger.write(lambda tx: _repeat_last_run(tx, more))
    while full and ledger.write(lambda tx: claims.claim_batch(tx, claimer, 1000, bool)):
        pass
    submit(["one more"])

    def measure() -> float:
        times = []

        def claim_and_undo(tx: Transaction) -> None:
            began = time.perf_counter()
            claim = claims.claim_next(tx, claimer)
            times.append(time.perf_counter() - began)
            assert claim is not None
            raise _Undo

        for _ in range(_CLAIMS):
            with contextlib.suppress(_Undo):
                ledger.write(claim_and_undo)
        return 1e6 * statistics.median(times)

    return measure


def _lines(bench: Bench, name: str, database: Callable[[], str], wanted: str) -> Iterator[Line]:
    runs, customers = bench.scaled(100_000), bench.scaled(10_000)
    cases = {
        f"behind {runs:,} runs of one customer": (["big"] * 2, True, runs - 2),
        f"beside {customers:,} customers at their limit": ([str(n // 2) for n in range(2 * customers)], True, 0),
        f"among {customers:,} customers with room": ([str(n) for n in range(customers)], False, 0),
    }
    cases = {work: case for work, case in cases.items() if wanted in work}
    timers = {work: _claim_timer(bench, database(), *case) for work, case in {"": ([], False, 0), **cases}.items()}
    times = bench.medians(timers)
    for work in cases:
        comparison = f"{times[work] / times['']:.2f} times the {times['']:.0f} µs of an empty ledger"
        yield Line(f"{name}: a claim, without its commit, {work}", f"{times[work]:.0f} µs", comparison=comparison)


def _on_postgres(bench: Bench, wanted: str) -> Iterator[Line]:
    if postgres_server.programs() is None:
        raise Unavailable("PostgreSQL's programs are not installed")
    server = postgres_server.PostgresServer()
    try:
        server.start()
        yield from _lines(bench, "PostgreSQL", lambda: server.url(server.new_database()), wanted)
    finally:
        server.remove()


def per(bench: Bench) -> Iterator[Line]:
    return _lines(bench, "SQLite", str, "customer")


def per_backlog_postgres(bench: Bench) -> Iterator[Line]:
    return _on_postgres(bench, "one customer")


def per_customers_postgres(bench: Bench) -> Iterator[Line]:
    return _on_postgres(bench, "customers")
