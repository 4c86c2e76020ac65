"""Workflows: replay, `gather`, child runs, and the mistakes that users make in them."""

import dataclasses
import datetime as dt
import math
import os
import threading

import pytest

from orchestrator import (
    InvalidInput,
    RunFailed,
    StepFailed,
    current_run,
    gather,
    new_id,
    now,
    sleep,
    wait_for_signal,
)
from orchestrator.tasks import driver_cache
from orchestrator.workflows import calls
from tests.jobs import assert_sound


@dataclasses.dataclass
class Odd:
    when: dt.datetime
    raw: bytes
    big: int
    name: str
    ratio: float


def test_odd_values_are_the_same_on_first_execution_and_on_replay(any_site, always_replaying):
    app, seen = any_site.app(), []
    odd = Odd(dt.datetime(2026, 1, 1, tzinfo=dt.UTC), b"\xff\0" * 500, 2**70, os.fsdecode(b"\0\xe9"), math.nan)

    @app.step
    def echo(value: Odd) -> Odd:
        return value

    @app.workflow
    async def twice(value: Odd) -> Odd:
        seen.append(first := await echo(value))
        return await echo(first)

    assert repr(twice.run(odd)) == repr(odd)
    assert [repr(each) for each in seen] == [repr(odd)] * 2


def test_time_ids_and_failures_are_the_same_on_every_replay(any_site, always_replaying):
    app, seen = any_site.app(), []

    @app.step
    def broken() -> None:
        raise KeyError("k")

    @app.workflow
    async def flow() -> str:
        values = (await now(), await new_id(), await new_id(), current_run().id)
        try:
            await broken()
        except StepFailed as error:
            seen.append((*values, error.type, error.message, error.traceback))
        await sleep(0)
        return current_run().id

    run_id = flow.run()
    assert len(seen) == 2
    assert seen[0] == seen[1]
    assert seen[0][1] != seen[0][2]
    assert seen[0][3:6] == (run_id, "KeyError", "'k'")
    assert 'raise KeyError("k")' in seen[0][6]


def test_a_cached_workflow_is_not_replayed_and_gets_copies(site):
    app, starts = site.app(), []

    @app.step
    def size(items: list[int]) -> int:
        return len(items)

    @app.workflow
    async def flow() -> list[int]:
        starts.append(1)
        items = [1]
        call = size(items)
        items.append(2)
        return [await call, *[await size(items) for _ in range(20)]]

    assert flow.run() == [1] + [2] * 20
    assert starts == [1]


@pytest.mark.parametrize("replaying", [False, True])
def test_gather_runs_side_by_side_within_its_limit_and_keeps_argument_order(any_site, replaying, monkeypatch):
    monkeypatch.setattr(driver_cache, "CAPACITY", 0 if replaying else 10)
    app, barrier, running, peak = any_site.app(), threading.Barrier(3, timeout=60), set(), []

    @app.step
    def meet(n: int) -> int:
        running.add(n)
        barrier.wait()
        peak.append(len(running))
        barrier.wait()
        running.discard(n)
        return n

    @app.step
    def double(n: int) -> int:
        return 2 * n

    async def branch(n):
        return await double(await meet(n))

    @app.workflow
    async def flow() -> tuple[tuple[int, ...], tuple[()], int]:
        return await gather(gather(*map(branch, range(6)), limit=3), gather(), double(50))

    assert flow.run() == ((0, 2, 4, 6, 8, 10), (), 100)
    assert max(peak) == 3
    assert_sound(any_site)


@pytest.mark.parametrize(
    ("options", "ran"),
    [({}, [0, 1]), ({"keep_going": True}, [0, 1, 2, 3]), ({"return_exceptions": True}, [0, 1, 2, 3])],
)
def test_after_a_failure_gather_starts_more_branches_only_if_it_is_told_to(site, options, ran):
    app, started = site.app(), []

    @app.step
    def work(n: int) -> int:
        started.append(n)
        if n % 2:
            raise ValueError(n)
        return n

    @app.workflow
    async def flow() -> list[str]:
        return [str(each) for each in await gather(*map(work, range(4)), limit=1, **options)]

    if "return_exceptions" in options:
        assert flow.run() == ["0", "ValueError: 1", "2", "ValueError: 3"]
    else:
        with pytest.raises(RunFailed, match="ValueError: 1"):
            flow.run()
    assert started == ran


def test_gather_lets_started_branches_end_before_it_raises(site):
    app, failed, ended = site.app(), threading.Event(), []

    @app.step
    def fail() -> None:
        failed.set()
        raise ValueError

    @app.step
    def slow(n: int) -> None:
        assert failed.wait(60)
        ended.append(n)

    async def branch():
        await slow(1)
        await slow(2)

    @app.workflow
    async def flow() -> None:
        await gather(fail(), branch())

    with pytest.raises(RunFailed):
        flow.run()
    assert ended == [1, 2]


def test_a_child_is_a_run_of_its_own_and_its_failure_is_a_step_failure(any_site):
    app = any_site.app()

    @app.workflow
    async def child(n: int) -> int:
        return int(10 / n)

    @app.workflow
    async def parent() -> list[str]:
        return [str(each) for each in await gather(child(5), child(0), return_exceptions=True)]

    assert parent.run() == ["2", "ZeroDivisionError: division by zero"]
    (run,) = app.runs(name="parent")
    assert [app.get_run(step.child).status().parent for step in run.info().steps] == [run.id] * 2
    assert_sound(any_site)


async def forgets(step):
    step()


async def awaits_twice(step):
    call = step()
    await call
    await call


async def gathers_a_list(step):
    await gather([step()])


async def submits(step):
    step.submit()


async def exits(step):
    raise SystemExit(3)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (forgets, r"nothing\(...\) was called but never awaited"),
        (awaits_twice, "awaited twice"),
        (gathers_a_list, r"gather\(\*calls\)"),
        (submits, "every replay would repeat it"),
        (exits, r"sys.exit\(3\)"),
    ],
)
def test_a_mistake_in_a_workflow_fails_its_run_with_advice(site, body, message):
    app = site.app()
    step = app.step(lambda: None, name="nothing")

    @app.workflow
    async def flow() -> None:
        await body(step)

    with pytest.raises(RunFailed, match=message):
        flow.run()


def test_a_run_is_refused_past_its_limit_of_steps(site, monkeypatch):
    monkeypatch.setattr(calls, "MAX_CALLS", 3)
    app = site.app()
    step = app.step(lambda: None, name="nothing")

    @app.workflow
    async def flow(count: int) -> None:
        for _ in range(count):
            await step()

    flow.run(3)
    with pytest.raises(RunFailed, match="limit of 3 steps"):
        flow.run(4)


def test_evicting_a_coroutine_does_not_run_its_clean_up(site, always_replaying):
    app, cleaned = site.app(), []
    clean = app.step(lambda: cleaned.append(1), name="clean")

    @app.workflow
    async def flow() -> int:
        try:
            await gather(sleep(0), sleep(0.01))
            return len(cleaned)
        finally:
            await clean()

    with flow.foreground() as run:
        run.result()
    assert cleaned == [1]


def test_a_call_outside_a_workflow_names_the_ways_to_run_it(site):
    step = site.app().step(lambda: 1, name="one")
    with pytest.raises(InvalidInput, match=r"one\.run.*one\.submit.*one\.fn"):
        step()
    assert step.fn() == 1


def test_a_wait_whose_deadline_has_passed_ends_at_once(site):
    @site.app().workflow
    async def flow(deadline: dt.datetime) -> str:
        await sleep(deadline - await now())
        try:
            return await wait_for_signal("answer", timeout=-1)
        except TimeoutError:
            return "too late"

    assert flow.run(dt.datetime(2001, 1, 1, tzinfo=dt.UTC)) == "too late"


@pytest.mark.parametrize("name", ["Shot at 9.41\u202fAM.png", "山田\u3000花子", "a\xa0b", "👩\u200d🔧"])
def test_keys_and_labels_accept_unicode_spaces_and_joiners(site, name):
    app = site.app()
    step = app.step(lambda: 1, name="one")

    @app.workflow
    async def flow() -> int:
        return await step().named(name)

    assert flow.options(key=name).run() == 1
    (run,) = app.runs(key=name)
    assert [each.label for each in run.info().steps] == [name]
    with pytest.raises(InvalidInput, match="no control codes"):
        flow.options(key=name + "\0")
