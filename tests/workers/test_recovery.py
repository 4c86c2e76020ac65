"""Workers as real processes, killed with SIGKILL."""

import signal
import subprocess
import sys

import pytest

from tests.jobs import Jobs, assert_sound, kill, outcomes, reach
from tests.support import ROOT, until

THREE = """
    @app.step
    def work(name: str) -> str:
        mark(name)
        if name == "b":
            gate("b")
        return name

    @app.workflow
    async def three() -> str:
        return await work("a") + await work("b") + await work("c")
"""


def test_a_killed_worker_s_step_runs_again_and_no_finished_one_does(any_site):
    jobs = Jobs(any_site, THREE)
    run, worker = jobs.submit("three"), jobs.worker()
    jobs.reach("b")
    kill(worker)
    assert any_site.json("runs", "--state", "interrupted")[0]["id"] == run.id
    assert any_site.json("workers")[0]["state"] == "dead"
    jobs.open("b")
    entry_point = [sys.executable, ROOT / "worker.py", "--until-idle"]
    subprocess.run(entry_point, cwd=any_site.folder, env=any_site.env, check=True)
    assert (run.result(0), jobs.marks) == ("abc", ["a", "b", "b", "c"])
    attempts = run.info().steps[1].attempts
    assert [(each.generation, each.outcome) for each in attempts] == [(1, "interrupted"), (2, "succeeded")]
    assert_sound(any_site)


@pytest.mark.parametrize(("point", "marks"), [("before_call", "abc"), ("after_call", "aabc"), ("after_commit", "abc")])
def test_each_crash_point_fires_where_it_says(site, point, marks):
    jobs = Jobs(site, THREE)
    jobs.open("b")
    run = jobs.submit("three")
    jobs.crash(point)
    jobs.work()
    assert (run.result(0), "".join(jobs.marks)) == ("abc", marks)


def test_a_live_peer_leaves_a_long_silent_step_alone_and_takes_over_after_a_kill(any_site):
    jobs = Jobs(any_site, THREE)
    run, first = jobs.submit("three"), jobs.worker("--lease", "3")
    jobs.reach("b")
    jobs.worker("--lease", "3")

    def two_leases_have_passed():
        with any_site.ledger.read() as tx:
            return tx.value("SELECT MIN(heartbeat_at) - MAX(started_at) > 4 AND COUNT(*) > 1 FROM generations")

    until(two_leases_have_passed)
    assert jobs.marks == ["a", "b"]
    kill(first)
    jobs.reach("b", 2)
    jobs.open("b")
    assert run.result(60) == "abc"


def test_a_fenced_workers_late_result_is_refused(any_site):
    from tests.reconcile.test_crashes import freeze_outside_a_write

    jobs = Jobs(any_site, "app.step(lambda: [mark('in'), gate(os.getpid()), mark('out'), os.getpid()][3], name='who')")
    run, frozen = jobs.submit("who"), jobs.worker("--lease", "1")
    jobs.reach("in")
    freeze_outside_a_write(any_site, frozen)
    peer = jobs.worker()
    jobs.reach("in", 2)
    jobs.open(frozen.pid)
    frozen.send_signal(signal.SIGCONT)
    jobs.reach("out")
    frozen.terminate()
    frozen.wait()
    jobs.open(peer.pid)
    assert (run.result(60), outcomes(run)) == (peer.pid, ["interrupted", "succeeded"])


def test_four_workers_boot_at_once_on_an_empty_home_and_after_a_crash(site):
    jobs = Jobs(site, THREE)

    def boot_four():
        assert [each.wait() for each in [jobs.worker("--until-idle") for _ in range(4)]] == [0] * 4

    boot_four()
    assert [each["generation"] for each in site.json("workers")] == [1, 2, 3, 4]
    runs, worker = [jobs.submit("three") for _ in range(3)], jobs.worker()
    jobs.reach("b", 3)
    kill(worker)
    jobs.open("b")
    boot_four()
    assert [outcomes(run, 1) for run in runs] == [["interrupted", "succeeded"]] * 3


def test_timers_retries_limits_signals_children_and_saved_state_all_survive_a_kill(any_site):
    jobs = Jobs(
        any_site,
        """
        @app.step
        def delayed(n: int) -> None:
            mark("delayed")

        @app.step(concurrency=1, rate=(1, 0.2), timeout=600, queue="slow")
        async def long() -> int:
            import asyncio
            if (saved := current_step().restore(int)) is not None:
                return saved
            current_step().save(41)
            mark("long")
            await asyncio.sleep(600)

        @app.step(retries=1, wait=1000)
        def flaky() -> int:
            if current_step().attempt == 1:
                raise OSError
            return 2

        @app.workflow
        async def child() -> int:
            return await long()

        @app.workflow
        async def flow() -> list:
            began, id = await now(), await new_id()
            mark(f"{began} {id}")
            for n in range(50):
                await start_later(n)
            return list(await gather(child(), flaky(), sleep(1000), wait_for_signal("go")))

        app.step(lambda n: delayed.options(delay=1000, key=str(n)).submit(n).id, name="start_later")
        start_later = app._jobs["start_later"]

        if os.environ.get("LATER"):
            app._binding.ledger().skew = 1001
        """,
    )
    run, worker = jobs.submit("flow"), jobs.worker()
    jobs.reach("long")
    until(lambda: outcomes(run, -1) == ["failed"])
    kill(worker)
    run.signal("go", "went")
    any_site.cli("worker", "--until-idle", env={"LATER": "1"})
    assert run.result(0) == [41, 2, None, "went"]
    assert jobs.marks.count("delayed") == 50
    assert len({line for line in jobs.marks if " " in line}) == 1
    assert_sound(any_site)


def test_a_step_that_always_crashes_is_blocked_and_its_neighbours_finish(site):
    jobs = Jobs(
        site,
        """
        @app.step
        def poison() -> None:
            mark("poison")
            time.sleep(0.1)
            if not Path("gate-cure").exists():
                os.kill(os.getpid(), signal.SIGKILL)

        @app.step
        def neighbour() -> None:
            time.sleep(0.3)
        """,
    )
    neighbours, poisoned = [jobs.submit("neighbour")], jobs.submit("poison")
    neighbours.append(jobs.submit("neighbour"))
    codes = [site.cli("worker", "--until-idle", code=None).returncode for _ in range(6)]
    assert codes == [-9] * 5 + [0]
    assert (poisoned.status().reason, jobs.marks) == ("crash_loop", ["poison"] * 5)
    assert [run.state for run in neighbours] == ["succeeded"] * 2
    jobs.open("cure")
    poisoned.resume()
    jobs.work()
    assert poisoned.state == "succeeded"


def test_a_step_that_gets_further_each_time_is_no_crash_loop(site):
    jobs = Jobs(
        site,
        """
        @app.step
        def climb() -> int:
            height = current_step().restore(int) or 0
            if height < 6:
                current_step().save(height + 1)
                os.kill(os.getpid(), signal.SIGKILL)
            return height
        """,
    )
    for _ in range(6):
        site.cli("run", "climb", code=-9)
    assert site.json("run", "climb")["result"] == 6
    assert jobs.marks == []


def test_sigterm_stops_long_steps_lets_effects_finish_and_counts_toward_nothing(any_site):
    source = """
        @app.step
        def long() -> None:
            mark("long")
            gate("long", check=True)

        @app.effect
        def pay(op: Operation) -> None:
            mark("pay")
            gate("pay", check=True)

        @app.workflow(on_interrupt="hold")
        async def flow() -> None:
            await gather(long(), pay())
        """
    jobs = Jobs(any_site, source)
    run, worker = jobs.submit("flow"), jobs.worker()
    jobs.reach("long"), jobs.reach("pay")
    worker.terminate()
    until(lambda: outcomes(run) == ["stopped"])
    jobs.open("pay")
    assert worker.wait() == 0
    assert (run.state, run.status().held) == ("queued", False)
    jobs.edit(
        source + "    await app.added()  # a comment\n        app.added = app.step(lambda: mark('new'), name='n')"
    )
    jobs.open("long")
    jobs.work()
    assert (run.state, sorted(jobs.marks)) == ("succeeded", ["long", "long", "new", "pay"])


def test_a_step_that_outlasts_the_grace_is_given_back(site):
    jobs = Jobs(site, THREE)
    run, worker = jobs.submit("three"), jobs.worker("--grace", "0.1")
    jobs.reach("b")
    worker.send_signal(signal.SIGINT)
    assert worker.wait() == 130
    assert (run.state, outcomes(run, 1), site.json("workers")[0]["state"]) == ("queued", ["stopped"], "stopped")


def test_a_rolling_restart_onto_edited_code_under_load_loses_and_repeats_nothing(any_site):
    source = """
        @app.step
        def read(n: int, i: int) -> int:
            mark(f"read {n} {i}")
            time.sleep(0.01)
            return i

        @app.effect
        def pay(op: Operation, n: int, i: int) -> None:
            mark(f"pay {n} {i}")

        @app.step
        def audit(n: int) -> None: ...

        @app.step
        def is_over(n: int, i: int) -> bool:
            return Path("gate-end").exists()

        @app.workflow
        async def one(n: int) -> int:
            # before
            i = 0
            while not await is_over(n, i):
                await pay(n, await read(n, i))
                i += 1
            return i

        @app.workflow
        async def many() -> list[int]:
            return list(await gather(*map(one, range(6))))
        """
    jobs = Jobs(any_site, source)
    run, old = jobs.submit("many"), [jobs.worker("--threads", "2") for _ in range(2)]
    until(lambda: len(any_site.json("workers")) == 2 and len(jobs.marks) > 30)
    jobs.edit(source.replace("# before", "await audit(n)"))
    for count, worker in enumerate(old, 3):
        jobs.worker("--threads", "2")
        until(lambda count=count: len(any_site.json("workers")) == count)
        worker.terminate()
        assert worker.wait() == 0
    seen = len(jobs.marks)
    until(lambda: len(jobs.marks) > seen + 30)
    jobs.open("end")
    counts = run.result(60)
    assert sorted(jobs.marks) == sorted(
        f"{what} {n} {i}" for n, count in enumerate(counts) for i in range(count) for what in ("read", "pay")
    )
    assert_sound(any_site)


def test_supervised_workers_are_replaced_and_end_with_their_supervisor(site):
    import os

    jobs = Jobs(site, THREE)
    run, supervisor = jobs.submit("three"), jobs.worker("--processes", "2", "--grace", "1")

    def alive():
        return [each for each in site.json("workers") if each["state"] == "alive"]

    jobs.reach("b")
    generation = run.info().steps[1].attempts[0].generation
    os.kill(next(each["pid"] for each in alive() if each["generation"] == generation), signal.SIGKILL)
    jobs.open("b")
    reach(run, "succeeded")
    until(lambda: len(alive()) == 2)
    kill(supervisor)
    until(lambda: not alive())


def test_a_forked_child_does_not_hide_its_workers_death(site):
    jobs = Jobs(site, "app.step(lambda: [os.fork() and mark('forked'), gate('end'), os._exit(0)], name='forks')")
    run, worker = jobs.submit("forks"), jobs.worker()
    try:
        jobs.reach("forked")
        kill(worker)
        reach(run, "interrupted")
        assert site.json("workers")[0]["state"] == "dead"
    finally:
        jobs.open("end")
