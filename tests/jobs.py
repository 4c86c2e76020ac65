"""Runs a test's app in real processes, and inspects its runs."""

import json
import signal
import subprocess

from orchestrator import built_in
from orchestrator.maintenance import invariants
from orchestrator.system import is_locked
from tests.support import until


class Jobs:
    """A site whose commands and workers load one app, which is a module in the `apps/` folder beside the test:

        # tests/workers/apps/payments.py
        from orchestrator import App
        from tests.marks import gate, mark, setting

        app = App("jobs")

        @app.effect(idempotent=setting("idempotent", False))
        def pay(op) -> None:
            mark("paid")
            gate("end")

        # tests/workers/test_payments.py
        from tests.workers.apps import payments

        jobs = Jobs(site, payments)
        run = jobs.submit("pay")
        jobs.worker()
        jobs.reach("paid")
        jobs.open("end")
        jobs.deploy(payments, idempotent=True)  # a second version: the same module with a setting, or another module

    The module is copied to `jobs.py` in the site's folder, and its app must be named "jobs". Pass the module's path if
    the test's own process must not import it.
    """

    def __init__(self, site, module, **settings):
        self.site = site
        self.deploy(module, **settings)
        site.env["ORCHESTRATOR_APP"] = "jobs"

    def deploy(self, module, **settings):
        """Replaces the app, and all of its settings, for the processes that start from now on."""
        self.site.write("jobs-settings.json", json.dumps(settings))
        self.site.copy(module, "jobs.py")

    def submit(self, *words):
        return self.site.app("jobs").get_run(self.site.json("submit", *words)["id"])

    def worker(self, *flags, **options):
        return self.site.spawn("worker", *flags, **options)

    def work(self, *flags):
        """Runs a worker until it has nothing left to do."""
        return self.site.cli("worker", "--until-idle", *flags)

    def crash(self, point, *flags):
        """Runs a worker that kills itself at the crash point, such as "after_call:pay"."""
        self.site.cli("worker", "--until-idle", *flags, env={"ORCHESTRATOR_CRASH_AT": point}, code=-9)

    @property
    def marks(self):
        path = self.site.folder / "marks"
        return path.read_text().splitlines() if path.exists() else []

    def reach(self, text, times=1):
        """Waits until the app has left the mark `text` that many times."""
        until(lambda: self.marks.count(text) >= times, what=f"the mark {text!r}")

    def open(self, gate):
        (self.site.folder / f"gate-{gate}").touch()


def kill(process):
    process.kill()
    process.wait()


def freeze_outside_a_write(site, process):
    """Stops the process with SIGSTOP at a moment when it does not hold the ledger's write lock."""

    def is_stopped():
        return subprocess.check_output(["ps", "-o", "stat=", "-p", str(process.pid)], text=True).strip().startswith("T")

    while True:
        process.send_signal(signal.SIGSTOP)
        until(is_stopped)
        if not is_locked(site.home / "ledger.db-lock"):
            return
        process.send_signal(signal.SIGCONT)


def outcomes(run, step=0):
    return [attempt.outcome for attempt in run.info().steps[step].attempts]


def operation(run):
    (only,) = run.info().operations
    return only


def reach(run, state):
    """Waits until the run is in that state."""
    until(lambda: run.state == state, what=f"the state {state}")


def assert_sound(site):
    """The ledger must satisfy every invariant that `orchestrator check` verifies."""
    assert invariants.problems(site.ledger, built_in.hooks()) == []
