"""Apps for tests with real processes: their steps leave marks in a file, and wait at gates that the test opens."""

import textwrap

from orchestrator import built_in
from orchestrator.maintenance import invariants
from tests.support import until

PRELUDE = """
import logging, os, signal, sys, time
from pathlib import Path
from orchestrator import *

app = App("jobs")

def mark(text):
    with open("marks", "a") as file:
        file.write(f"{text}\\n")

def marks():
    return Path("marks").read_text().splitlines() if Path("marks").exists() else []

def gate(name, check=False):
    while not Path(f"gate-{name}").exists():
        if check:
            current_step().check()
        time.sleep(0.01)

def look_for(text, value=None):
    return Found(value) if text in marks() else Absent()
"""


class Jobs:
    """A site with an app in `jobs.py`."""

    def __init__(self, site, source):
        self.site = site
        self.edit(source)
        site.env["ORCHESTRATOR_APP"] = "jobs"

    def edit(self, source):
        self.site.write("jobs.py", PRELUDE + textwrap.dedent(source))

    def submit(self, *words):
        return self.site.app("jobs").get_run(self.site.json("submit", *words)["id"])

    def worker(self, *flags, **options):
        return self.site.spawn("worker", *flags, **options)

    def work(self, *flags):
        return self.site.cli("worker", "--until-idle", *flags)

    def crash(self, point, *flags):
        self.site.cli("worker", "--until-idle", *flags, env={"ORCHESTRATOR_CRASH_AT": point}, code=-9)

    @property
    def marks(self):
        path = self.site.folder / "marks"
        return path.read_text().splitlines() if path.exists() else []

    def reach(self, text, times=1):
        until(lambda: self.marks.count(text) >= times, what=f"the mark {text!r}")

    def open(self, gate):
        (self.site.folder / f"gate-{gate}").touch()


def kill(process):
    process.kill()
    process.wait()


def outcomes(run, step=0):
    return [attempt.outcome for attempt in run.info().steps[step].attempts]


def operation(run):
    (only,) = run.info().operations
    return only


def reach(run, state):
    until(lambda: run.state == state, what=f"the state {state}")


def assert_sound(site):
    assert invariants.problems(site.ledger, built_in.hooks()) == []
