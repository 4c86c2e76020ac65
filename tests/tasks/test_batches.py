"""Quick tasks share a thread and their commits, and nothing else that a user can see changes with that."""

import threading

import pytest

from orchestrator import RunCancelled, RunFailed, current_run, gather
from orchestrator.huey import huey
from orchestrator.ledger import events, steps
from orchestrator.tasks import committer, consumer, dispatcher, turns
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
def test_quick_steps_share_commits_but_no_more_are_under_way_than_there_are_threads(
    any_site, monkeypatch, no_takeover, shape
):
    app = any_site.app()
    step = app.step(lambda number: number + 1, name="step")
    chain, fan = adding(app, step)
    runs = {
        "steps": lambda: step.submit_many([{"number": 0}] * 120),
        "chains": lambda: chain.submit_many([{"count": 10}] * 12),
        "a gather": lambda: [fan.submit(120)],
    }[shape]()
    ended = commits_of(any_site, monkeypatch, events.ATTEMPT_ENDED)
    with app.worker(threads=6):
        assert sum(run.result(60) for run in runs) == 120
    assert (sum(ended), max(ended)) == (120, 6)
    assert len(ended) < 60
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


def test_slow_steps_are_claimed_one_at_a_time_so_that_other_workers_get_their_share(site, monkeypatch):
    monkeypatch.setattr(dispatcher, "QUICK", 0)
    runs = (app := site.app()).step(lambda: 1, name="step").submit_many([{}] * 20)
    claimed = []
    commit = committer.Committer.commit

    def counting(*args):
        claimed.append(len((done := commit(*args))[0]))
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
