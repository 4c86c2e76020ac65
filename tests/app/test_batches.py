"""`submit_many`, and jobs that are submitted without their code."""

import asyncio
from datetime import date

import pytest
from pydantic import BaseModel

from orchestrator import InvalidInput, Operation, RunFailed, now
from tests.jobs import assert_sound
from tests.support import until


class Order(BaseModel):
    number: int
    due: date


def test_submit_many_stores_its_runs_in_order_with_their_options(any_site):
    app, started = any_site.app(), []
    gate = app.step(lambda: None, name="gate")

    @app.step
    def measure(text: str) -> int:
        started.append(len(text))
        return len(text)

    @app.workflow
    async def double(number: int) -> int:
        return 2 * number

    lengths = [3, 2000, 1, 5]
    steps = measure.submit_many({"text": "x" * length} for length in lengths)
    before = gate.submit()
    flows = asyncio.run(double.options(after=before).submit_many_async([{"number": 1}, {"number": 2}]))
    assert [run.status().waiting_for for run in flows] == [f"success of {before.id}"] * 2
    assert double.submit_many([]) == []
    assert_sound(any_site)
    with app.worker(threads=1):
        assert [run.result(60) for run in steps + flows] == [*lengths, 2, 4]
    assert started == lengths


def test_one_bad_call_stores_nothing_and_is_named_by_its_index(site):
    app = site.app()

    @app.step
    def square(number: int) -> int:
        return number**2

    for bad in ({"number": "many"}, {}, {"other": 1}, 7, {1: 1}):
        with pytest.raises(InvalidInput, match="index 2"):
            square.submit_many([{"number": 1}, {"number": 2}, bad, {"number": 3}])
    with pytest.raises(InvalidInput, match="a list of dicts"):
        square.submit_many({"number": 1})
    with pytest.raises(InvalidInput, match="cannot take a key"):
        square.options(key="k").submit_many([{"number": 1}])
    assert app.runs() == []


def test_each_kind_of_job_can_be_submitted_without_its_code(any_site):
    app, client = any_site.app(), any_site.app()

    @app.step
    def describe(order: Order, **notes: str) -> str:
        return f"{order.number} on {order.due.year} {len(notes['note'])}"

    @app.effect
    def post(op: Operation, data: bytes) -> int:
        return len(data)

    @app.workflow
    async def fulfil(order: Order) -> str:
        return await describe(order, note="")

    order = Order(number=7, due=date(2030, 1, 2))
    runs = [
        client.remote("describe").submit(order=order, note="x" * 2000),
        client.remote("post").options(key="once").submit(data=b"\xff\x00"),
        *client.remote("fulfil").submit_many([{"order": {"number": 8, "due": "2031-01-02"}}]),
    ]
    assert post.options(key="once").submit(b"\xff\x00") == runs[1]
    assert client._binding.definitions() == {}
    with app.worker():
        assert [run.result(60) for run in runs] == ["7 on 2030 2000", 2, "8 on 2031 0"]
    assert [each.state for each in runs[1].info().operations] == ["confirmed"]
    assert_sound(any_site)


def test_arguments_that_a_remote_job_cannot_take_fail_its_run_with_the_cause(site, caplog):
    app, remote = site.app(), site.app().remote("square")

    @app.step
    def square(number: int) -> int:
        return number**2

    causes = {"`number` of square": {"number": "many"}, "missing a required": {}, "no parameter 'n'": {"n": 1}}
    runs = remote.submit_many(causes.values())
    assert "no live worker serves square" in caplog.text
    with app.worker():
        for run, cause in zip(runs, causes, strict=True):
            with pytest.raises(RunFailed, match=cause):
                run.result(60)
    for misuse in (lambda: remote.submit(2), lambda: remote.run(number=2), lambda: remote(number=2)):
        with pytest.raises(InvalidInput, match="square is remote"):
            misuse()
    assert_sound(site)


def test_batches_remote_runs_and_reruns_keep_to_limits_and_pauses(any_site):
    app, order = any_site.app(), []

    @app.step(concurrency=1, per="customer", queue="slow")
    async def serve(customer: int, number: int) -> None:
        order.append(number)
        await asyncio.sleep(0)
        order.append(number)

    @app.workflow(concurrency=1, per="customer")
    async def visit(customer: int) -> None:
        await now()
        await serve(customer, 9)

    app.pause(queue="slow")
    runs = app.remote("serve").submit_many({"customer": "1", "number": number} for number in range(3))
    runs += serve.submit_many({"customer": 1, "number": number} for number in range(3, 6))
    with app.worker():
        until(lambda: runs[0].info().steps)
        assert (runs[0].status().waiting_for, order) == ("unpause of queue slow", [])
        app.unpause(queue="slow")
        runs.append(app.remote("visit").submit(customer=1))
        assert [run.result(60) for run in runs] == [None] * 7
        app.pause("visit")
        again = runs[-1].rerun("serve")
        until(lambda: again.status().waiting_for == "unpause of visit")
        assert [event.name for event in again.events(follow=False)] == ["queued"]
        app.unpause("visit")
        again.result(60)
    assert order[::2] == order[1::2]
    assert sorted(order[::2]) == [0, 1, 2, 3, 4, 5, 9, 9]
    assert_sound(any_site)
