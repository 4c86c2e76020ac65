"""How workers turn a schedule's due times into runs."""

import pytest

from orchestrator import InvalidInput
from orchestrator.workers.scheduler import Scheduler
from tests.jobs import Jobs, kill
from tests.support import until
from tests.workers.apps import yearly_report


def test_a_due_time_makes_one_run_even_with_several_workers_and_kills(any_site):
    jobs = Jobs(any_site, yearly_report)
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


@pytest.mark.parametrize(("overlap", "counts"), [("allow", [1, 2, 2, 3]), ("skip", [1, 1, 1, 2])])
def test_a_schedule_can_skip_the_times_at_which_its_last_run_is_unfinished(any_site, overlap, counts):
    app, ledger = any_site.app(), any_site.ledger
    app.schedule(app.step(lambda: None, name="report"), "0 0 1 1 *", overlap=overlap)

    def runs_after(years):
        ledger.skew = years * 366 * 86400
        Scheduler(ledger, app._binding.schedules).fire_due(ledger.now())
        return len(app.runs())

    assert runs_after(0) == 0
    seen = [runs_after(1), runs_after(2)]
    app.runs()[0].cancel()
    assert [*seen, runs_after(2), runs_after(3)] == counts


def test_an_unknown_overlap_is_refused(site):
    app = site.app()
    with pytest.raises(InvalidInput, match="overlap is 'queue'"):
        app.schedule(app.step(lambda: None, name="report"), "* * * * *", overlap="queue")
