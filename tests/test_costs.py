"""The cost of a step, or of reading a run's status, must not grow with the amount of unrelated work.

Cost is counted, not timed: SQLite's instructions, lines of Python, and bytes allocated.
"""

import contextlib
import itertools
import sqlite3
import sys
import threading
import tracemalloc

import pytest

from orchestrator import Operation, gather, now, sleep, wait_for_signal
from tests.jobs import reach
from tests.support import Site, until

UNRELATED = 1000
STEPS = 100


class Meter:
    """Counts lines of Python and hundreds of SQLite's instructions, on the threads that run tasks and on this one."""

    def __init__(self, patch):
        self._lines, self._instructions, self.on = itertools.count(), itertools.count(), False
        connect = sqlite3.connect

        def counting(*args, **kwargs):
            connection = connect(*args, **kwargs)
            connection.set_progress_handler(lambda: self._counts() and next(self._instructions) < 0, 100)
            return connection

        patch.setattr(sqlite3, "connect", counting)

    def _counts(self):
        return self.on and threading.current_thread().name in self.threads

    def _trace(self, frame, event, argument):
        if self._counts():
            next(self._lines)
            return self._trace
        return None

    @contextlib.contextmanager
    def watching(self, *threads):
        self.threads = threads
        threading.settrace(self._trace), sys.settrace(self._trace)
        try:
            yield
        finally:
            threading.settrace(None), sys.settrace(None)

    def reading(self):
        return next(self._lines), next(self._instructions)


def assert_flat(tmp_path, monkeypatch, measure):
    costs = []
    for unrelated in (0, UNRELATED):
        with contextlib.closing(Site(tmp_path / str(unrelated))) as site, monkeypatch.context() as patch:
            meter = Meter(patch)
            measure(site, meter, unrelated)
            costs.append(meter.reading())
    alone, beside = costs
    assert min(alone) > 0
    assert all(more < 2 * less for less, more in zip(alone, beside, strict=True)), costs


def metered_steps(app, meter):
    one = app.step(lambda number: number, name="one")

    async def steps(side_by_side=False):
        await wait_for_signal("go")
        await one(-1)
        meter.on = True
        if side_by_side:
            await gather(*map(one, range(STEPS)))
        for number in range(0 if side_by_side else STEPS):
            await one(number)
        meter.on = False
        await now()

    return steps


def work(app, meter, run):
    with meter.watching("orchestrator-task"), app.worker(threads=1):
        run.signal("go")
        until(lambda: len(steps := run.info().steps) > STEPS and not meter.on and steps[-1].state == "succeeded")


@pytest.mark.parametrize("wait", [lambda _: sleep(86400), lambda n: wait_for_signal(f"s{n}")], ids=["sleep", "signal"])
@pytest.mark.parametrize("side_by_side", [False, True], ids=["in turn", "side by side"])
def test_a_step_costs_the_same_beside_waiting_branches(tmp_path, monkeypatch, wait, side_by_side):
    def measure(site, meter, unrelated):
        app = site.app()
        steps = metered_steps(app, meter)

        @app.workflow
        async def beside() -> None:
            await gather(steps(side_by_side), *map(wait, range(unrelated)))

        work(app, meter, beside.submit())

    assert_flat(tmp_path, monkeypatch, measure)


def test_a_step_costs_the_same_beside_other_step_names(tmp_path, monkeypatch):
    def measure(site, meter, unrelated):
        app = site.app()
        steps = metered_steps(app, meter)
        for number in range(unrelated):
            app.step(lambda: None, name=f"other{number}")

        @app.workflow
        async def wide() -> None:
            await steps(side_by_side=True)

        work(app, meter, wide.submit())

    assert_flat(tmp_path, monkeypatch, measure)


def test_a_step_costs_the_same_after_an_edit_has_dropped_many_calls(tmp_path, monkeypatch):
    def measure(site, meter, unrelated):
        app, dropped = site.app(), [unrelated]
        steps = metered_steps(app, meter)

        @app.workflow
        async def edited() -> None:
            await gather(*(sleep(0) for _ in range(dropped[0])))
            await steps()

        with app.worker():
            run = edited.submit()
            until(lambda: run.status().waiting_for == "signal go")
        dropped[0] = 0
        work(app, meter, run)

    assert_flat(tmp_path, monkeypatch, measure)


def test_a_run_s_status_costs_the_same_beside_blocked_effects(tmp_path, monkeypatch):
    def measure(site, meter, unrelated):
        app = site.app()

        @app.effect
        def post(op: Operation, number: int) -> None:
            raise OSError

        @app.workflow
        async def outage(count: int) -> None:
            await gather(*map(post, range(count)), wait_for_signal("go"))

        def blocked():
            with site.ledger.read() as tx:
                return tx.value("SELECT COUNT(*) FROM tasks WHERE blocked IS NOT NULL")

        with app.worker():
            reach(run := outage.submit(0), "waiting")
            outage.submit(unrelated // 4)
            until(lambda: blocked() == unrelated // 4)
        with meter.watching("MainThread"):
            meter.on = True
            assert {run.state for _ in range(20)} == {"waiting"}
            meter.on = False

    assert_flat(tmp_path, monkeypatch, measure)


@pytest.mark.parametrize("added_step", [False, True], ids=["as it was", "behind an added step"])
def test_a_replay_holds_only_the_results_that_the_workflow_keeps(any_site, added_step):
    app, edited, size = any_site.app(), [], 1 << 20
    page = app.step(lambda number: "x" * size, name="page")
    log = app.step(lambda: None, name="log")

    @app.workflow
    async def total() -> int:
        if edited:
            await log()
        characters = 0
        for number in range(40):
            characters += len(await page(number))
        await wait_for_signal("go")
        return characters

    with app.worker():
        reach(run := total.submit(), "waiting")
    edited += [True] * added_step
    run.signal("go")
    tracemalloc.start()
    try:
        with app.worker():
            assert run.result(60) == 40 * size
        assert tracemalloc.get_traced_memory()[1] < 10 * size
    finally:
        tracemalloc.stop()


def test_a_history_of_several_pages_is_replayed_completely(any_site):
    app = any_site.app()

    @app.workflow
    async def long() -> int:
        moments = await gather(*(sleep(0) for _ in range(2001)))
        await wait_for_signal("go")
        return len(moments)

    with app.worker():
        run = long.submit()
        until(lambda: run.status().waiting_for == "signal go")
    run.signal("go")
    with app.worker():
        assert run.result(60) == 2001
