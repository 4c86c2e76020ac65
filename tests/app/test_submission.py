"""Defining jobs, submitting runs and finding them again."""

import asyncio
import logging
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from orchestrator import App, InvalidInput, RunFailed, RunNotFound, wait_for_signal
from tests.app.apps import forks, one_step
from tests.jobs import Jobs, reach


def adder(app):
    @app.step
    def add(a: int, b: int = 1) -> int:
        return a + b

    return add


def test_making_an_app_opens_nothing(tmp_path):
    adder(App("quiet", home=tmp_path / "home"))
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("args", "kwargs"), [((), {}), (("x",), {}), ((1, 2, 3), {}), ((1,), {"a": 1}), ((1,), {"c": 1})]
)
def test_bad_arguments_store_nothing(site, args, kwargs):
    add = adder(site.app())
    for start in (add.submit, add.run):
        with pytest.raises(InvalidInput):
            start(*args, **kwargs)
    assert not site.home.exists()


@pytest.mark.parametrize(
    "define",
    [
        lambda app: (adder(app), adder(app)),
        lambda app: app.workflow(lambda: 1, name="plain"),
        lambda app: app.effect(lambda: 1, name="no_operation"),
        lambda app: app.step(retry=3),
        lambda app: app.step(3),
        lambda app: app.step(lambda: 1, name="s", retries=-1),
        lambda app: app.step(lambda: 1, name="s", rate=5),
        lambda app: app.step(lambda: 1, name="s", timeout=float("nan")),
        lambda app: app.step(lambda: 1, name="a\nb"),
        lambda app: adder(app).options(key=""),
        lambda app: adder(app).options(delay=-1),
        lambda app: App("a/b"),
    ],
)
def test_a_bad_definition_is_refused_where_it_is_made(site, define):
    with pytest.raises(InvalidInput):
        define(site.app())


def test_submissions_with_the_same_key_share_one_run(any_site):
    add, together = adder(any_site.app()).options(key="k"), threading.Barrier(8)
    with ThreadPoolExecutor(8) as pool:
        (run,) = set(pool.map(lambda _: (together.wait(), add.submit(1))[1], range(8)))
    with pytest.raises(InvalidInput, match="other arguments"):
        add.submit(2)
    assert (add.run(a=1), add.submit(1), any_site.app().runs(key="k")) == (2, run, [run])
    assert adder(any_site.app("other")).options(key="k").submit(2) != run


def test_eight_processes_that_submit_one_key_all_get_its_id(site):
    Jobs(site, one_step)
    clients = [site.spawn("submit", "one", "--key", "k", stdout=subprocess.PIPE) for _ in range(8)]
    (printed,) = {client.communicate()[0] for client in clients}
    assert [run.id for run in site.app("jobs").runs()] == [printed.strip()]


def test_submit_warns_once_when_no_worker_can_serve(site, caplog):
    app = site.app()
    add = adder(app)
    with caplog.at_level(logging.WARNING):
        with app.worker():
            adder(site.app()).submit(1)
        assert caplog.messages == []
        add.submit(1), add.submit(2)
    assert [str(site.home) in message for message in caplog.messages] == [True]


def test_runs_are_found_by_prefix_state_name_and_key(any_site):
    app = any_site.app()
    add = adder(app)

    @app.workflow
    async def waits() -> None:
        await wait_for_signal("go")

    with app.worker():
        done, waiting = add.submit(1), waits.submit()
        done.result(60), reach(waiting, "waiting")
    queued = add.submit(2)
    assert app.runs() == [queued, waiting, done]
    assert [app.runs(state=state) for state in ("queued", "waiting", "succeeded")] == [[queued], [waiting], [done]]
    assert (app.runs(name="add", limit=1), any_site.app("other").runs()) == ([queued], [])
    assert app.get_run(done.id[:12]).result() == 2
    for bad in ("run_zz", "", "%", "run_" + "0" * 20):
        with pytest.raises(RunNotFound):
            app.get_run(bad)
    with pytest.raises(InvalidInput, match="more than one"):
        app.get_run("run_")


def test_the_async_forms_work_inside_an_event_loop(any_site):
    app = any_site.app()
    add = adder(app)
    fail = app.step(lambda: 1 / 0, name="fail")

    async def main():
        assert await asyncio.gather(add.run_async(1), add.run_async(1)) == [2, 2]
        with pytest.raises(RunFailed):
            await fail.run_async()
        run = await add.submit_async(5)
        with pytest.raises(TimeoutError):
            await run.result_async(0)
        with app.worker():
            return await run.result_async(60)

    assert asyncio.run(main()) == 6


def test_an_included_job_uses_this_apps_ledger_and_workers(site, tmp_path):
    library = App("library", home=tmp_path / "elsewhere")
    add, app, stranger = adder(library), site.app(), site.app("stranger")

    @library.workflow
    async def twice(n: int) -> int:
        return await add(await add(n))

    @stranger.workflow
    async def forgot_to_include() -> int:
        return await add(1)

    bound = app.include(twice)
    with app.worker():
        assert bound.submit(1).result(60) == 3
    assert not (tmp_path / "elsewhere").exists()
    with pytest.raises(RunFailed, match=r"app\.include"):
        forgot_to_include.run()


def test_a_ledger_is_usable_on_both_sides_of_a_fork(any_site):
    done = subprocess.run([sys.executable, forks.__file__], env=any_site.env, capture_output=True, text=True)
    assert done.stdout == "child done\n", done.stderr
    assert sorted(run.info().arguments["n"] for run in any_site.app().runs()) == [0, 1, 2, 3]
