"""A run's events: what it publishes, the changes of its state, and following both."""

import asyncio
import subprocess
import threading
from datetime import UTC, datetime

import pytest

from orchestrator import (
    Hold,
    InvalidInput,
    Operation,
    RunFailed,
    RunNotFound,
    continue_as_new,
    current_step,
    gather,
    publish,
    wait_for_signal,
)
from orchestrator.ledger import run_events
from tests.app.apps import publishing
from tests.jobs import Jobs, assert_sound, operation, reach
from tests.support import prune, until


def names(run):
    return [event.name for event in run.events(follow=False)]


def values(run):
    return [event.value for event in run.events(follow=False) if event.kind == "published"]


def test_a_follower_gets_each_event_once_with_the_number_that_it_keeps(any_site):
    app, moment = any_site.app(), datetime(2030, 1, 2, tzinfo=UTC)

    @app.step
    def plain() -> None:
        current_step().publish("from", "a step")

    @app.step
    async def on_loop() -> None:
        await current_step().publish_async("from", moment)

    @app.workflow
    async def flow() -> None:
        await publish("phase", {"number": 1})
        await plain()
        await wait_for_signal("go")
        await on_loop()

    run, followed = flow.submit(), []
    assert names(run) == ["queued"]
    with app.worker():
        for event in run.events():
            followed.append(event)
            if event.name == "waiting":
                run.signal("go")
    assert [(event.number, event.kind, event.name, event.value) for event in followed] == [
        (1, "state", "queued", "queued"),
        (2, "state", "running", "running"),
        (3, "published", "phase", {"number": 1}),
        (4, "published", "from", "a step"),
        (5, "state", "waiting", "waiting"),
        (6, "state", "running", "running"),
        (7, "published", "from", moment),
        (8, "state", "succeeded", "succeeded"),
    ]
    assert list(run.events()) == followed
    assert list(run.events(after=6)) == followed[6:]
    assert list(run.events(after=8)) == []
    assert (run.published("from"), run.published("other", 5)) == (moment, 5)
    assert_sound(any_site)
    assert prune(any_site.ledger, 0).runs == 1
    with pytest.raises(RunNotFound):
        run.published("from")


def test_a_replay_after_a_kill_adds_no_event_and_another_process_follows(site):
    jobs = Jobs(site, publishing)
    run = jobs.submit("report")
    follower = site.spawn("events", run.id, "--follow", stdout=subprocess.PIPE)
    assert follower.stdout.readline().split()[-2:] == ["state", "queued"]
    jobs.crash("after_call:work@2")
    jobs.work()
    assert [line.split("  ")[-1] for line in follower.stdout.read().splitlines()] == [
        "running",
        *(f"at = {number}" for number in range(3)),
        "succeeded",
    ]
    assert follower.wait() == 0
    (last,) = site.json("events", run.id, "--after", "5")
    assert last == {"number": 6, "at": last["at"], "kind": "state", "name": "succeeded", "value": "succeeded"}


def test_many_async_followers_share_one_thread_and_steps_that_publish_at_once_lose_nothing(any_site):
    app = any_site.app()

    @app.step
    def say(number: int) -> None:
        for each in range(30):
            current_step().publish("said", 30 * number + each)

    @app.workflow
    async def chorus() -> None:
        await gather(*map(say, range(8)))

    async def follow(run):
        return [event async for event in run.events_async()]

    async def main():
        run = await chorus.submit_async()
        followers = asyncio.gather(*(follow(run) for _ in range(5)))
        async with app.worker():
            return await followers, await follow(run), await run.published_async("said")

    followed, afterwards, latest = asyncio.run(main())
    assert all(each == afterwards for each in followed)
    assert [event.number for event in afterwards] == list(range(1, 244))
    assert sorted(event.value for event in afterwards[2:-1]) == list(range(240))
    assert latest == afterwards[-2].value
    until(lambda: "orchestrator-events" not in [thread.name for thread in threading.enumerate()])


def test_a_run_that_only_takes_steps_stores_no_event(site):
    app = site.app()
    one = app.step(lambda number: number, name="one")

    @app.workflow
    async def flow() -> None:
        await gather(one(1), one(await one(2)))

    with app.worker():
        for run in (flow.submit(), one.submit(3)):
            assert [event.name for event in run.events()] == ["queued", "running", "succeeded"]
    with site.ledger.read() as tx:
        assert tx.value("SELECT COUNT(*) FROM run_events") == 0


def test_failing_holding_blocking_and_cancelling_are_events(any_site):
    app, troubles = any_site.app(), [Hold("look at me"), ValueError()]

    @app.step
    def troubled() -> None:
        if troubles:
            raise troubles.pop()

    @app.effect
    def post(op: Operation) -> None:
        raise OSError

    @app.workflow
    async def child() -> None:
        await post()

    @app.workflow
    async def flow() -> None:
        await troubled()
        await child()
        await wait_for_signal("never")

    with app.worker():
        run = flow.submit()
        before = list(run.events())
        run.resume()
        reach(run, "interrupted")
        run.resume()
        reach(run, "blocked")
        app.resolve(operation(run).id, applied=True)
        until(lambda: run.status().waiting_for == "signal never")
        run.cancel()
        after = list(run.events())
    assert after[:3] == before
    assert " ".join(event.name for event in after) == (
        "queued running failed running interrupted running blocked running waiting cancelling cancelled"
    )


def test_events_outlast_continue_as_new_up_to_the_limit_and_a_name_keeps_its_latest_value(any_site, monkeypatch):
    monkeypatch.setattr(run_events, "MAX_EVENTS", 10)
    monkeypatch.setattr(run_events, "TRIM_EVERY", 5)
    app = any_site.app()

    @app.workflow
    async def count(number: int) -> None:
        await publish("early" if number < 2 else "count", number)
        if number < 22:
            await continue_as_new(number + 1)

    with app.worker():
        (run := count.submit(0)).result(60)
    assert values(run) == [1, *range(13, 23)]
    assert run.published("early") == 1
    assert_sound(any_site)


def test_bad_input_is_refused_with_its_cause(site):
    app = site.app()

    @app.workflow
    async def flow(name: str, size: int) -> None:
        await publish(name, "x" * size)

    with app.worker():
        for arguments, cause in ((("", 1), "the event's name"), (("big", 2**20), "limit of 1 MiB")):
            with pytest.raises(RunFailed, match=cause):
                (run := flow.submit(*arguments)).result(60)
    with pytest.raises(InvalidInput, match="after is '3'"):
        run.events(after="3")
    with pytest.raises(InvalidInput, match=r"current_step\(\).publish"):
        publish("name", 1)
