"""Pausing a job or a queue."""

import asyncio
import threading

import pytest

from orchestrator import App, InvalidInput, NotFound, Paused, wait_for_signal
from orchestrator.testing import Harness, Stalled
from tests.app.apps import one_step
from tests.jobs import Jobs, assert_sound, reach
from tests.ledger.test_admission import waits_for


@pytest.mark.parametrize("limits", [{}, {"per": "n", "concurrency": 1}], ids=["plain", "limited"])
def test_a_paused_step_does_not_start_even_in_a_run_that_is_under_way(any_site, limits):
    app, sent, entered, release = any_site.app(), [], threading.Event(), threading.Event()
    send = app.step(lambda n: sent.append(n), name="send", **limits)
    before = app.step(lambda: entered.set() or release.wait(60), name="before")

    @app.workflow
    async def flow(at_once: bool) -> None:
        if not at_once:
            await before()
        await send(1)

    with app.worker():
        paused = [flow.submit(False)]
        assert entered.wait(60)
        assert app.pause(send) == Paused(["test/send"], [])
        release.set()
        paused += [flow.submit(True), send.submit(1)]
        assert [waits_for(run, "unpause") for run in paused] == ["unpause of send"] * 3
        before.submit().result(60)
        assert (sent, len(app.runs(state="waiting")), app.runs(state="queued")) == ([], 3, [])
        assert app.unpause("send") == Paused([], [])
        assert [run.result(60) for run in paused] == [None] * 3


@pytest.mark.parametrize("limits", [{}, {"concurrency": 2}], ids=["plain", "limited"])
def test_a_paused_workflow_starts_no_run_and_finishes_those_that_have_started(any_site, limits):
    app, began = any_site.app(), []
    begin = app.step(lambda n: began.append(n), name="begin")

    @app.workflow(**limits)
    async def flow(n: int) -> None:
        await begin(n)
        if not n:
            await wait_for_signal("go")

    with app.worker():
        started = flow.submit(0)
        waits_for(started, "signal")
        asyncio.run(app.pause_async("flow"))
        cancelled, *new = [flow.options(priority=1).submit(n) for n in range(1, 5)]
        started.signal("go")
        started.result(60)
        cancelled.cancel()
        assert ({run.status().waiting_for for run in new}, began) == ({"unpause of flow"}, [0])
        assert_sound(any_site)
        asyncio.run(app.unpause_async(flow))
        assert [run.result(60) for run in new] == [None] * 3


def test_a_queue_can_be_paused_without_the_code_of_its_steps(any_site):
    app, operator = any_site.app(), any_site.app("operator")
    mail, other = app.step(lambda: 1, name="mail", queue="outgoing"), app.step(lambda: 2, name="other")
    assert operator.pause(queue="outgoing") == Paused([], ["outgoing"])
    run = mail.submit()
    with app.worker():
        assert other.submit().result(60) == 2
        assert waits_for(run, "unpause") == "unpause of queue outgoing"
        app.pause(mail)
        assert operator.unpause(queue="outgoing") == Paused(["test/mail"], [])
        assert run.status().waiting_for == "unpause of mail"
        operator.unpause("mail")
        reach(run, "succeeded")


def test_a_wrong_name_is_refused_and_pauses_nothing(site):
    app = site.app()
    app.step(lambda: 1, name="mail", queue="outgoing").submit()
    site.app("other").step(lambda: 1, name="mail").submit()
    with pytest.raises(NotFound, match="no job called 'mial'"):
        app.pause("mial")
    with pytest.raises(NotFound, match="Its queues are: outgoing"):
        app.pause("mail", queue="outgoign")
    with pytest.raises(InvalidInput, match="neither"):
        app.pause()
    with pytest.raises(InvalidInput, match="other/mail, test/mail"):
        site.app("operator").pause("mail")
    assert asyncio.run(app.paused_async()) == Paused([], [])
    assert site.app("operator").pause("other/mail").jobs == ["other/mail"]


def test_a_worker_is_idle_while_its_work_is_paused(site):
    jobs = Jobs(site, one_step)
    run = jobs.submit("one")
    assert site.json("pause", "--queue", "default") == {"jobs": [], "queues": ["default"]}
    jobs.work()
    assert run.status().waiting_for == "unpause of queue default"
    assert site.cli("unpause", "--queue", "default").stdout == "Nothing is paused.\n"
    assert run.state == "queued"


def test_the_harness_says_that_a_run_waits_for_a_pause():
    app = App("test")
    one = app.step(lambda: 1, name="one")
    with Harness(app) as harness:
        app.pause(one)
        run = harness.start(one)
        with pytest.raises(Stalled, match="unpause of one"):
            harness.finish(run)
        app.unpause(one)
        assert harness.finish(run) == 1
