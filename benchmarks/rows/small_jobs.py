"""Jobs of one step, from the first submit to the last result, beside stock Huey and DBOS."""

from collections.abc import Iterator

from benchmarks.bench import OURS, Bench, Line
from benchmarks.subjects.protocol import THREADS

_OURS = {
    "steps, with `submit_many`": (1, 0),
    "steps, submitted one by one": (0, 0),
    "workflows of one step, with `submit_many`": (1, 1),
    "workflows of one step, submitted one by one": (0, 1),
}


def small_jobs(bench: Bench) -> Iterator[Line]:
    """Each engine is shown at the best of its ways: with a worker in its own process or in the submitter's."""
    count = bench.scaled(3000)

    ways = {
        "huey": [
            bench.rate_with_worker("huey", 1, "jobs", count),
            *(bench.rate("huey", "jobs_in_process", count, n) for n in (1, THREADS)),
        ],
        "dbos": [bench.rate("dbos", way, count, 1) for way in ("in_turn", "side_by_side")],
    }
    for work, numbers in _OURS.items():
        ways[work] = [
            bench.rate_with_worker(OURS, THREADS, "jobs", count, *numbers),
            bench.rate(OURS, "jobs_in_process", count, *numbers),
        ]
    rates = bench.medians({(name, way): way for name in ways for way in ways[name]})
    best = {name: max(rates[name, way] for way in ways[name]) for name in ways}
    for work in _OURS:
        ratio = best[work] / max(best["huey"], best["dbos"])
        comparison = f"{ratio:.2f} times the faster of DBOS and Huey, which does {best['huey']:,.0f} jobs/s"
        yield Line(f"{count:,} {work}", f"{best[work]:,.0f} jobs/s", f"{best['dbos']:,.0f} jobs/s", "-", comparison)
