"""Which step runs next: priorities, delays, queues, and limits on concurrency and rate."""

import itertools
import threading

from orchestrator import gather
from tests.jobs import reach
from tests.support import until


def test_higher_priority_goes_first_then_the_older_run(any_site):
    app, order = any_site.app(), []
    note = app.step(lambda name: order.append(name), name="note")
    runs = [note.options(priority=p).submit(name) for name, p in [("a", 0), ("b", -1), ("c", 5), ("d", 0)]]
    with app.worker(threads=1):
        for run in runs:
            run.result(60)
    assert order == ["c", "a", "d", "b"]


def test_an_urgent_run_does_not_wait_for_a_long_chain_to_end(site):
    app, urgent_ran = site.app(), threading.Event()
    look = app.step(lambda n: urgent_ran.is_set(), name="look")
    urgent = app.step(lambda: urgent_ran.set(), name="urgent")

    @app.workflow
    async def chain() -> None:
        for n in itertools.count():
            if await look(n):
                return

    with app.worker(threads=1):
        run = chain.submit()
        reach(run, "running")
        urgent.options(priority=1).submit()
        assert run.result(60) is None


def test_a_delayed_run_waits_for_its_time(any_site):
    app = any_site.app()
    one = app.step(lambda: 1, name="one")
    with app.worker():
        later = one.options(delay=3600).submit()
        one.submit().result(60)
        assert later.state == "waiting"
        assert later.status().waiting_for.startswith("timer")
        any_site.ledger.skew = 3600
        assert later.result(60) == 1


def test_a_worker_takes_only_its_queues_and_the_names_that_it_knows(any_site):
    app, other_project, older_code = any_site.app(), any_site.app("other"), any_site.app()
    gpu, cpu = app.step(lambda: "gpu", name="gpu", queue="gpu"), app.step(lambda: "cpu", name="cpu")
    same_name = other_project.step(lambda: "theirs", name="gpu")
    known = older_code.step(lambda: "old", name="known")
    waiting = [gpu.submit(), same_name.submit()]
    with app.worker(queues=["default"]), older_code.worker():
        assert (cpu.submit().result(60), known.submit().result(60)) == ("cpu", "old")
        assert [run.state for run in waiting] == ["queued", "queued"]
    with app.worker(queues=["gpu"]):
        assert waiting[0].result(60) == "gpu"
    assert waiting[1].state == "queued"


def test_a_worker_on_a_queue_that_no_step_uses_says_so_and_serves_the_built_in_jobs(site):
    run = site.cli("exec", "--detach", "--", "true").stdout.split()[0]
    assert "Its queues are: default" in site.cli("worker", "--queue", "spare", "--until-idle").stderr
    assert site.json("show", run)["state"] == "succeeded"


def test_a_concurrency_limit_applies_across_workers(any_site):
    app, release, entered = any_site.app(), threading.Semaphore(0), []
    free = app.step(lambda: None, name="free")

    @app.step(concurrency=2)
    def limited(n: int) -> None:
        entered.append(n)
        assert release.acquire(timeout=60)

    @app.workflow
    async def flow() -> None:
        await gather(*map(limited, range(5)))

    with app.worker(threads=3), app.worker(threads=3):
        run = flow.submit()
        for expected in (2, 3, 4, 5):
            until(lambda expected=expected: len(entered) >= expected)
            free.submit().result(60)
            assert len(entered) == expected
            release.release()
        release.release()
        run.result(60)


def test_a_rate_limit_applies_across_workers(any_site):
    app, started = any_site.app(), []
    tick = app.step(lambda: started.append(1), name="tick", rate=(3, 1000))
    free = app.step(lambda: None, name="free")
    runs = [tick.submit() for _ in range(7)]
    with app.worker(), app.worker():
        for window, expected in enumerate((3, 6, 7)):
            any_site.ledger.skew = window * 1001
            until(lambda expected=expected: len(started) >= expected)
            free.submit().result(60)
            assert len(started) == expected
        assert [run.result(60) for run in runs] == [None] * 7
