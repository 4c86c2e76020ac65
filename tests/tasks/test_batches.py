"""Quick tasks share a thread and their commits, and nothing else that a user can see changes with that."""

import asyncio
import contextlib
import random
import threading
import time

import pytest

from orchestrator import RunCancelled, RunFailed, current_run, current_step, gather
from orchestrator.errors import LedgerUnavailable
from orchestrator.huey import huey
from orchestrator.ledger import claims, events, steps
from orchestrator.tasks import committer, consumer, dispatcher, turns
from orchestrator.tasks.capacity import PREFETCH
from tests.jobs import assert_sound, outcomes
from tests.support import until


@pytest.fixture(autouse=True)
def all_are_quick(monkeypatch):
    """Whether a task counts as quick must not depend on how busy this machine is."""
    monkeypatch.setattr(dispatcher, "QUICK", 600)
    monkeypatch.setattr(committer, "_SLICE", 600)


@pytest.fixture
def no_takeover(monkeypatch):
    monkeypatch.setattr(turns, "LOOK_EVERY", 5)


def commits_of(site, monkeypatch, event):
    """Returns a list that gets, for each commit with such events, their number."""
    counts = []

    def note(tx):
        if count := sum(type is event for type, _, _ in tx.events):
            counts.append(count)

    monkeypatch.setitem(site.ledger.observers, "test", note)
    return counts


def adding(app, step):
    @app.workflow
    async def chain(count: int) -> int:
        number = 0
        for _ in range(count):
            number = await step(number)
        return number

    @app.workflow
    async def fan(count: int) -> int:
        return sum(await gather(*(step(0) for _ in range(count))))

    return chain, fan


@pytest.mark.parametrize("shape", ["steps", "chains", "a gather"])
def test_quick_steps_share_commits_up_to_the_threads_and_their_prefetch(any_site, monkeypatch, no_takeover, shape):
    app = any_site.app()
    step = app.step(lambda number: number + 1, name="step")
    chain, fan = adding(app, step)
    runs = {
        "steps": lambda: step.submit_many([{"number": 0}] * 120),
        "chains": lambda: chain.submit_many([{"count": 5}] * 24),
        "a gather": lambda: [fan.submit(120)],
    }[shape]()
    ended = commits_of(any_site, monkeypatch, events.ATTEMPT_ENDED)
    with app.worker(threads=3):
        assert sum(run.result(60) for run in runs) == 120
    assert (sum(ended), max(ended)) == (120, 3 + 2 * PREFETCH)
    assert len(ended) < 40
    assert_sound(any_site)


def test_a_quick_step_that_turns_slow_holds_up_no_other(any_site):
    app, barrier = any_site.app(), threading.Barrier(4)

    @app.step
    def lookup(is_cached: bool) -> bool:
        if not is_cached:
            barrier.wait(60)
        return is_cached

    with app.worker(threads=4):
        assert lookup.submit(True).result(60)
        slow = lookup.submit_many([{"is_cached": False}] * 3)
        assert all(run.result(60) for run in lookup.submit_many([{"is_cached": True}] * 20))
        assert [run.result(60) for run in [lookup.submit(False), *slow]] == [False] * 4


@pytest.mark.parametrize("kind", ["one thread", "concurrency", "rate", "per"])
def test_nothing_is_prefetched_by_one_thread_or_under_a_limit(site, monkeypatch, no_takeover, kind):
    limits = {"concurrency": {"concurrency": 50}, "rate": {"rate": (500, 1)}, "per": {"concurrency": 50, "per": "n"}}
    app, threads = site.app(), 1 if kind == "one thread" else 3
    runs = app.step(lambda n: n, name="step", **limits.get(kind, {})).submit_many({"n": n} for n in range(40))
    claimed = commits_of(site, monkeypatch, events.TASK_CLAIMED)
    with app.worker(threads=threads):
        assert [run.result(60) for run in runs] == list(range(40))
    assert max(claimed) == threads


class Lookups:
    """A step that is quick until it is asked for what is not cached. That takes until `finish` is set."""

    def __init__(self, app, in_workflow, has_async_step=False):
        self.begun, self.finish = [], threading.Event()

        @app.step
        def lookup(number: int, is_cached: bool) -> int:
            if not is_cached:
                self.begun.append(number)
                self.finish.wait(60)
            return current_step().attempt

        @app.workflow
        async def wrapped(number: int, is_cached: bool) -> int:
            return await lookup(number, is_cached)

        if has_async_step:  # which gives the worker more spare threads
            app.step(asyncio.sleep, name="sleep")
        self.job = wrapped if in_workflow else lookup

    def turn_slow(self, site, monkeypatch, threads):
        """Returns 20 slow runs, once all of the worker's threads are in such a step, and it holds no other."""
        assert self.job.submit(-1, True).result(60) == 1
        claimed = commits_of(site, monkeypatch, events.TASK_CLAIMED)
        runs = self.job.submit_many({"number": number, "is_cached": False} for number in range(20))
        count = "SELECT COUNT(*) FROM tasks WHERE state = 'claimed'"
        until(lambda: len(self.begun) == site.ledger.query(lambda tx: tx.value(count)) == threads)
        assert max(claimed) > threads
        return runs


@pytest.mark.parametrize(("in_workflow", "has_async_step"), [(False, False), (True, False), (False, True)])
def test_prefetched_steps_that_get_no_thread_go_to_other_workers_and_use_up_no_attempt(
    any_site, monkeypatch, in_workflow, has_async_step
):
    app = any_site.app()
    lookups = Lookups(app, in_workflow, has_async_step)
    with app.worker(threads=3), contextlib.ExitStack() as stack:
        stack.callback(lookups.finish.set)
        runs = lookups.turn_slow(any_site, monkeypatch, threads=3)
        with app.worker(threads=17):
            until(lambda: len(lookups.begun) == 20)
            lookups.finish.set()
            assert [(run.result(60), outcomes(run)) for run in runs] == [(1, ["succeeded"])] * 20
    assert sorted(lookups.begun) == list(range(20))
    assert_sound(any_site)


def test_a_run_that_was_given_back_keeps_the_numbers_of_its_events(site, monkeypatch):
    lookups = Lookups(app := site.app(), in_workflow=False)
    with app.worker(threads=3), contextlib.ExitStack() as stack:
        stack.callback(lookups.finish.set)
        runs = lookups.turn_slow(site, monkeypatch, threads=3)
        run = next(run for number, run in enumerate(runs) if number not in lookups.begun)
        assert (run.state, outcomes(run)) == ("queued", [])
        run.cancel()
        states = [event.value for event in run.events()]
    assert states[:2] == ["queued", "running"] and states[-1] == "cancelled"


def test_a_worker_that_stops_gives_back_what_it_has_prefetched(site, no_takeover):
    app, is_stopping = site.app(), threading.Event()

    @app.step
    def step(number: int) -> int:
        if number == 20 and not is_stopping.is_set():
            is_stopping.set()
            until(lambda: current_step().stop_reason)
        return current_step().attempt

    runs = step.submit_many({"number": number} for number in range(60))
    with app.worker(threads=4):
        assert is_stopping.wait(60)
    assert runs[-1].state == "queued"
    with app.worker():
        attempts = [run.result(60) for run in runs]
    assert attempts.count(1) >= 60 - 4, "only a step that had a thread's place may have been stopped"


@pytest.mark.parametrize("threads", [2, 5])
def test_a_random_mix_of_quick_and_slow_runs_each_step_once_and_no_more_at_once_than_threads(any_site, threads):
    app, chance, running, seen, calls = any_site.app(), random.Random(threads), set(), [], []

    def work(tag: str, seconds: float) -> int:
        running.add(tag)
        seen.append(len(running))
        calls.append(tag)
        if seconds:
            time.sleep(seconds)
        running.remove(tag)
        return current_step().attempt

    free, limited = app.step(work, name="free"), app.step(work, name="limited", concurrency=3)

    @app.workflow
    async def chain(tag: str, plan: list[tuple[bool, float]]) -> list[int]:
        return [await (limited if is_limited else free)(f"{tag}.{n}", s) for n, (is_limited, s) in enumerate(plan)]

    def plan():
        return [(chance.random() < 0.1, 0.03 * (chance.random() < 0.15)) for _ in range(4)]

    runs = chain.submit_many({"tag": str(number), "plan": plan()} for number in range(40))
    with app.worker(threads=threads):
        assert [run.result(60) for run in runs] == [[1] * 4] * 40
    assert len(calls) == len(set(calls)) == 160
    assert max(seen) <= threads
    assert_sound(any_site)


def test_a_suspect_whose_claim_cannot_be_committed_takes_no_place_for_good(site, monkeypatch):
    app, claim, failures = site.app(), claims.claim_quarantined, [LedgerUnavailable("the disk is full", "Free some.")]
    run = app.step(lambda: 1, name="step").submit()
    site.ledger.write(lambda tx: tx.execute("UPDATE tasks SET state = 'suspect', interruptions = 2"))

    def failing_once(*args):
        made = claim(*args)
        if failures:
            raise failures.pop()
        return made

    monkeypatch.setattr(claims, "claim_quarantined", failing_once)
    with app.worker(threads=1):
        assert (run.result(10), failures) == (1, [])


def test_slow_steps_are_claimed_one_at_a_time_so_that_other_workers_get_their_share(site, monkeypatch):
    monkeypatch.setattr(dispatcher, "QUICK", 0)
    runs = (app := site.app()).step(lambda: 1, name="step").submit_many([{}] * 20)
    claimed = []
    commit = committer.Committer.commit

    def counting(*args, **kwargs):
        claimed.append(len((done := commit(*args, **kwargs))[0]))
        return done

    monkeypatch.setattr(committer.Committer, "commit", counting)
    with app.worker():
        assert [run.result(60) for run in runs] == [1] * 20
    assert max(claimed) == 1


@pytest.mark.parametrize("in_workflow", [False, True])
def test_a_run_that_changes_or_fails_in_a_batch_costs_its_neighbours_nothing(any_site, no_takeover, in_workflow):
    app, calls = any_site.app(), []

    @app.step
    def step(number: int) -> int:
        calls.append(number)
        if number % 5 == 3:
            app.get_run(current_run().id).cancel(force=True)
        if number % 5 == 4:
            raise KeyError(number)
        return number

    @app.workflow
    async def wrapped(number: int) -> int:
        return await step(number)

    runs = (wrapped if in_workflow else step).submit_many({"number": number} for number in range(30))
    with app.worker():
        for number, run in enumerate(runs):
            if number % 5 < 3:
                assert (run.result(60), outcomes(run)) == (number, ["succeeded"])
            else:
                with pytest.raises(RunCancelled if number % 5 == 3 else RunFailed):
                    run.result(60)
    assert sorted(calls) == list(range(30))
    assert_sound(any_site)


def test_a_fault_in_one_write_of_a_batch_counts_only_against_its_own_step(any_site, monkeypatch, no_takeover):
    app, end = any_site.app(), steps.end
    runs = app.step(lambda number: number, name="step").submit_many({"number": number} for number in range(20))

    def faulty(tx, run, position, order, state, outcome, *rest):
        if outcome == "13" and outcomes(runs[13]) in ([], [None]):
            raise RuntimeError("a bug")
        end(tx, run, position, order, state, outcome, *rest)

    monkeypatch.setattr(steps, "end", faulty)
    with app.worker():
        assert [run.result(60) for run in runs] == list(range(20))
    assert [outcomes(run) for run in runs] == [["interrupted"] * (n == 13) + ["succeeded"] for n in range(20)]


def test_a_batch_of_claims_keeps_the_order_of_priority_and_age_across_jobs(any_site, no_takeover):
    app, started = any_site.app(), []
    jobs = [app.step(lambda number: started.append(number), name=name) for name in "ab"]
    with app.worker():
        for job in jobs:
            job.submit(-1).result(60)
        chosen = [(number, jobs[number % 7 > 2], int(number % 11 == 0)) for number in range(60)]
        app.pause(queue="default")
        runs = [job.options(priority=priority).submit(number) for number, job, priority in chosen]
        app.unpause(queue="default")
        for run in runs:
            run.result(60)
    assert started[2:] == [number for number, _, _ in sorted(chosen, key=lambda each: -each[2])]


def test_huey_hears_of_a_quick_steps_end_once_and_after_its_commit(site, monkeypatch, no_takeover):
    app, heard = site.app(), []
    runs = app.step(lambda: 1, name="step").submit_many([{}] * 30)
    ended = commits_of(site, monkeypatch, events.ATTEMPT_ENDED)

    @huey.signal()
    def listen(signal, task):
        heard.append((signal, app.get_run(task.id.partition("/")[0]).state))

    try:
        with app.worker():
            until(lambda: len(heard) == 60)
    finally:
        huey.disconnect_signal(listen)
    assert sorted(heard) == [("complete", "succeeded")] * len(runs) + [("executing", "running")] * len(runs)
    assert max(ended) > 1


def test_a_hook_after_a_quick_step_runs_after_its_commit_until_it_is_unregistered(site, no_takeover):
    app, heard = site.app(), []
    app.step(lambda: 1, name="step").submit_many([{}] * 30)

    @huey.post_execute()
    def after(task, value, error):
        heard.append(app.get_run(task.id.partition("/")[0]).state)

    try:
        with app.worker():
            until(lambda: len(heard) == 30)
    finally:
        assert huey.unregister_post_execute(after)
    assert heard == ["succeeded"] * 30
    assert not consumer._listeners, "with no listener, Huey executes a quick task only once"
