"""How workers turn a schedule's due times into runs."""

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
