from datetime import datetime

import pytest

from orchestrator import InvalidInput
from orchestrator.workers.cron import Cron
from tests.jobs import Jobs, kill
from tests.support import until


def due_times(expression, tz, start, end):
    cron, found = Cron(expression, tz), []
    after, until_ = datetime.fromisoformat(start).timestamp(), datetime.fromisoformat(end).timestamp()
    while (due := cron.latest(after, until_)) is not None:
        found.insert(0, datetime.fromtimestamp(due, cron._zone).strftime("%d %H:%M%z"))
        until_ = due - 1
    return found


def test_a_time_that_the_clocks_skip_is_due_when_they_have_jumped():
    assert due_times("30 2 * * *", "Europe/Rome", "2026-03-28T00:00Z", "2026-03-30T12:00Z") == [
        "28 02:30+0100",
        "29 03:00+0200",
        "30 02:30+0200",
    ]


def test_a_time_that_the_clocks_repeat_is_due_once_unless_it_is_hourly():
    night = ("Europe/Rome", "2026-10-24T23:00Z", "2026-10-25T02:00Z")
    assert due_times("30 2 * * *", *night) == ["25 02:30+0200"]
    assert due_times("30 * * * *", *night) == ["25 01:30+0200", "25 02:30+0200", "25 02:30+0100"]


@pytest.mark.parametrize(
    ("expression", "days"),
    [
        ("0 0 13 * fri", [6, 13]),
        ("0 0 3 * FRI", [3, 6, 13]),
        ("0 0 * nov sat-sun", [1, 7, 8, 14]),
        ("0 0 * * 7", [1, 8]),
        ("0 0 2-10/4 * *", [2, 6, 10]),
        ("0 0 */5 * *", [1, 6, 11]),
        ("@monthly", [1]),
    ],
)
def test_expressions_mean_what_they_do_in_cron(expression, days):
    found = due_times(expression, "UTC", "2026-10-31T12:00Z", "2026-11-14T12:00Z")
    assert [int(each[:2]) for each in found] == days


@pytest.mark.parametrize(
    ("expression", "tz"),
    [("* * * *", "UTC"), ("60 * * * *", "UTC"), ("*/0 * * * *", "UTC"), ("0 0 30 2 *", "UTC"), ("@daily", "Mars/Base")],
)
def test_a_schedule_that_makes_no_sense_is_refused(expression, tz):
    with pytest.raises(InvalidInput):
        Cron(expression, tz)


def test_a_due_time_makes_one_run_however_many_workers_and_kills(any_site):
    jobs = Jobs(
        any_site,
        """
        @app.step
        def report(name: str) -> None:
            mark(name)
            gate("end")

        app.schedule(report, "0 0 1 1 *", args=["yearly"])
        app._binding.ledger().skew = float(os.environ.get("YEARS", 0)) * 366 * 86400
        """,
    )
    jobs.work()
    assert any_site.app("jobs").runs() == []
    workers = [jobs.worker(env={"YEARS": "3"}) for _ in range(2)]
    jobs.reach("yearly")
    until(lambda: len(any_site.json("workers")) == 3)
    for worker in workers:
        kill(worker)
    jobs.open("end")
    any_site.cli("worker", "--until-idle", env={"YEARS": "3"})
    assert [run.state for run in any_site.app("jobs").runs()] == ["succeeded"]
