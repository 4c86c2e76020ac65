"""A supervisor and the worker processes that it keeps running."""

import os
import signal

from tests.jobs import Jobs, kill, reach
from tests.support import until
from tests.workers.apps import three_steps


def test_supervised_workers_are_replaced_and_end_with_their_supervisor(site):
    jobs = Jobs(site, three_steps)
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
