"""Workers as real processes, killed with SIGKILL."""

import signal
import subprocess
import sys

import pytest

from tests.jobs import Jobs, assert_sound, freeze_outside_a_write, kill, outcomes, reach
from tests.support import ROOT, until
from tests.workers.apps import climb, crash_loop, every_wait, forked_step, process_id, three_steps


def test_after_a_kill_only_the_interrupted_step_runs_again(any_site):
    jobs = Jobs(any_site, three_steps)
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
def test_a_crash_repeats_a_step_only_between_its_call_and_its_commit(site, point, marks):
    jobs = Jobs(site, three_steps)
    jobs.open("b")
    run = jobs.submit("three")
    jobs.crash(point)
    jobs.work()
    assert (run.result(0), "".join(jobs.marks)) == ("abc", marks)


def test_a_live_peer_leaves_a_long_silent_step_alone_and_takes_over_after_a_kill(any_site):
    jobs = Jobs(any_site, three_steps)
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
    jobs = Jobs(any_site, process_id)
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
    jobs = Jobs(site, three_steps)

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
    jobs = Jobs(any_site, every_wait)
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
    jobs = Jobs(site, crash_loop)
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


def test_a_step_that_saves_new_state_before_each_crash_is_not_blocked_as_a_crash_loop(site):
    jobs = Jobs(site, climb)
    for _ in range(6):
        site.cli("run", "climb", code=-9)
    assert site.json("run", "climb")["result"] == 6
    assert jobs.marks == []


def test_a_forked_child_does_not_hide_its_workers_death(site):
    jobs = Jobs(site, forked_step)
    run, worker = jobs.submit("forks"), jobs.worker()
    try:
        jobs.reach("forked")
        kill(worker)
        reach(run, "interrupted")
        assert site.json("workers")[0]["state"] == "dead"
    finally:
        jobs.open("end")
