"""Workers that are told to stop, alone or during a deploy."""

import signal

from tests.jobs import Jobs, assert_sound, outcomes
from tests.support import until
from tests.workers.apps import long_step_and_effect, payment_loops, three_steps


def test_sigterm_stops_long_steps_lets_effects_finish_and_is_not_counted_as_a_crash(any_site):
    jobs = Jobs(any_site, long_step_and_effect)
    run, worker = jobs.submit("flow"), jobs.worker()
    jobs.reach("long"), jobs.reach("pay")
    worker.terminate()
    until(lambda: outcomes(run) == ["stopped"])
    jobs.open("pay")
    assert worker.wait() == 0
    assert (run.state, run.status().held) == ("queued", False)
    jobs.deploy(long_step_and_effect, edited=True)
    jobs.open("long")
    jobs.work()
    assert (run.state, sorted(jobs.marks)) == ("succeeded", ["long", "long", "new", "pay"])


def test_a_step_that_outlasts_the_grace_period_returns_to_the_queue(site):
    jobs = Jobs(site, three_steps)
    run, worker = jobs.submit("three"), jobs.worker("--grace", "0.1")
    jobs.reach("b")
    worker.send_signal(signal.SIGINT)
    assert worker.wait() == 130
    assert (run.state, outcomes(run, 1), site.json("workers")[0]["state"]) == ("queued", ["stopped"], "stopped")


def test_a_rolling_restart_onto_edited_code_under_load_loses_and_repeats_nothing(any_site):
    jobs = Jobs(any_site, payment_loops)
    run, old = jobs.submit("many"), [jobs.worker("--threads", "2") for _ in range(2)]
    until(lambda: len(any_site.json("workers")) == 2 and len(jobs.marks) > 30)
    jobs.deploy(payment_loops, edited=True)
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
