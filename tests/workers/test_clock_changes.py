"""The wall clock is set forward or back, while the monotonic clock keeps running."""

import time

import pytest

from orchestrator import Absent, Found, Operation, current_step
from orchestrator.ledger import Transaction, clock
from tests.jobs import operation
from tests.support import until

DAY = 86400


class WallClock:
    error = 0.0


@pytest.fixture
def wall(monkeypatch):
    """Adds `wall.error` seconds to the ledger's wall clock, which on PostgreSQL is the server's clock."""
    wall, begin = WallClock(), Transaction.__init__
    monkeypatch.setattr(Transaction, "__init__", lambda tx, now, *rest: begin(tx, now + wall.error, *rest))
    return wall


def posting(app, settle):
    """Returns an effect whose first request times out, the times of its requests, and the destination's records."""
    sent, landed = [], []

    @app.effect(settle=settle, retries=1, wait=0)
    def post(op: Operation) -> str:
        sent.append(time.monotonic())
        if current_step().attempt == 1:
            raise TimeoutError
        return "sent again"

    post.reconciler(lambda op: Found("landed") if landed else Absent())
    return post, sent, landed


def absences(run):
    return sum(each.verdict == "absent" for operation in run.info().operations for each in operation.evidence)


def test_setting_the_clock_forward_does_not_shorten_the_settle_time(any_site, wall):
    app = any_site.app()
    post, sent, landed = posting(app, settle=1000)
    with app.worker():
        run = post.submit()
        until(lambda: absences(run) == 1)
        wall.error = DAY
        until(lambda: absences(run) == 2)
        assert (operation(run).state, len(sent)) == ("prepared", 1)
        landed.append(True)
        app.reconcile()
        assert run.result(60) == "landed"


def test_setting_the_clock_back_does_not_delay_a_settle_time_a_retry_or_a_rate(any_site, wall):
    app = any_site.app()
    post, sent, _ = posting(app, settle=1)
    limited = app.step(lambda: "in", name="limited", rate=(1, 0.5))
    retried = app.step(lambda: 1 // (current_step().attempt - 1), name="retried", retries=1, wait=1)
    wall.error = DAY
    with app.worker():
        limited.submit().result(60)
        runs = [post.submit(), retried.submit()]
        until(lambda: absences(runs[0]) and runs[1].info().steps[0].attempts)
        wall.error = 0
        assert [run.result(20) for run in (*runs, limited.submit())] == ["sent again", 1, "in"]
    assert sent[1] - sent[0] >= 1


def test_after_a_reboot_the_settle_time_starts_over(any_site, wall, monkeypatch):
    app = any_site.app()
    post, sent, _ = posting(app, settle=1000)
    with app.worker():
        run = post.submit()
        until(lambda: absences(run) == 1)
    monkeypatch.setattr(clock, "_boot", lambda: "another boot")
    wall.error = DAY
    assert app.reconcile(wait=False)[0].state == "prepared"
    any_site.ledger.skew = 1001
    assert (app.reconcile(wait=False)[0].state, len(sent)) == ("not_applied", 1)


def test_another_host_measures_the_settle_time_by_the_first_host_s_heartbeats(postgres_site, wall, monkeypatch):
    app = postgres_site.app()
    post, _, _ = posting(app, settle=1000)
    with app.worker():
        run = post.submit()
        until(lambda: absences(run) == 1)
    postgres_site.spawn("worker", "--lease", "600")  # on the first host, and without the effect's code
    until(lambda: postgres_site.json("workers")[-1]["state"] == "alive")
    monkeypatch.setenv("ORCHESTRATOR_HOST", "second")
    wall.error = 100
    assert app.reconcile(wait=False)[0].state == "prepared"
    postgres_site.ledger.write(
        lambda tx: tx.execute("UPDATE operations SET powerless_steady = powerless_steady - 1000")
    )
    assert app.reconcile(wait=False)[0].state == "not_applied"


@pytest.mark.parametrize("host", ["this", "another"])
def test_setting_the_clock_forward_does_not_fence_a_live_worker(any_site, wall, host):
    any_site.spawn("worker", "--lease", "20", env={"ORCHESTRATOR_HOST": "another"} if host == "another" else None)
    (peer,) = until(lambda: any_site.json("workers"))
    wall.error = DAY
    worker, sweeps = any_site.app()._binding.worker(1, [], 30), []
    worker.each_sweep = sweeps.append
    worker.start()
    until(lambda: len(sweeps) > 6)  # a new worker waits two seconds before it fences any peer
    worker.stop()
    with any_site.ledger.read() as tx:
        assert tx.value("SELECT state FROM generations WHERE id = :id", id=peer["generation"]) == "alive"


def test_a_schedule_continues_after_the_clock_was_ahead_and_repeats_no_due_time(any_site, wall):
    app = any_site.app()
    app.schedule(app.step(lambda: None, name="tick"), "0 * * * *")
    worker = app._binding.worker(1, [], 1e9)
    start = -time.time() % 3600 + 1800  # half past the next hour

    def runs_at(hours):
        wall.error = start + hours * 3600
        worker.poll(everything=True)
        return len(app.runs())

    wall.error = start
    worker.start()
    try:
        counts = [runs_at(hours) for hours in (0, 1, 24, 1, 2, 0, 1, 2, 3, 23, 24, 25)]
        assert counts == [0, 1, 2, 2, 3, 3, 3, 3, 4, 5, 5, 6]
    finally:
        worker.stop()
