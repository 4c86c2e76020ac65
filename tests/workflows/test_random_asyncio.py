"""Runs random asyncio programs through failures, `resume`, cache eviction and crashes.

For a longer search: PROGRAM_SEEDS=1000:3000 pytest tests/workflows/test_random_asyncio.py --timeout 0
"""

import pytest

from orchestrator.ledger import advances, large_values, waits
from orchestrator.values import tagged
from orchestrator.workflows.driver import Driver
from tests.workflows import asyncio_programs
from tests.workflows.test_random_programs import Trial, search, seeds

pytestmark = pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")


class AsyncioTrial(Trial):
    generator_class = asyncio_programs.Generator

    def __init__(self, site, patch, seed, edited):
        super().__init__(site, patch, seed, edited)
        self.paths = {}  # what the code had seen when it made each recorded call, and the run's epoch then
        self.strays = []
        record, wait = advances._record_calls, Driver._wait

        def noting(tx, run, decision):
            paths = {(run.n, call.position): (run.epoch, call.details.get("path")) for call in decision.calls}
            vars(tx).setdefault("paths", {}).update(paths)
            return record(tx, run, decision)

        def comparing(driver, branch, call, position, identity):
            place, is_new = (driver.run.n, position), position == driver.calls and branch.path in driver._new
            epoch, path = self.paths.get(place, (None, None))
            if not is_new and epoch == driver.run.epoch and path != call.details.get("path"):
                self.strays.append(place)
            wait(driver, branch, call, position, identity)

        patch.setitem(self.ledger.observers, "paths", lambda tx: self.paths.update(vars(tx).get("paths", {})))
        patch.setattr(advances, "_record_calls", noting)
        patch.setattr(Driver, "_wait", comparing)

    async def execute(self, block, jobs):
        execution = asyncio_programs.Execution(jobs)
        await execution.block(block)
        return execution.got

    def may_be_blocked(self):
        """After a `resume`, a race may have another winner, and the code may then make other calls."""
        return self.ledger.query(lambda tx: tx.exists("SELECT 1 FROM runs WHERE resumed_after IS NOT NULL"))

    def verify(self, status):
        assert self.strays == [], "a replay left the recorded path"
        super().verify(status)
        if status.state != "succeeded":
            return
        with self.ledger.read() as tx:
            assert not tx.exists("SELECT 1 FROM operations WHERE state IN ('prepared', 'uncertain')"), "no outcome"
            for n, result, epoch in tx.all("SELECT n, result, epoch FROM runs WHERE state = 'succeeded'"):
                self.verify_signals(tx, n, tagged.loads(large_values.whole(tx, result)), is_resumed=epoch > 0)

    def verify_signals(self, tx, n, got, is_resumed):
        """After a `resume`, the code may no longer reach a wait that had taken a signal before."""
        positions = tx.column("SELECT position FROM steps WHERE run = :n AND kind = 'signal'", n=n)
        received = [got[site] for site in {str(self.sites[n, each]) for each in positions} if site in got]
        taken = set(map(int, tx.column("SELECT value FROM signals WHERE run = :n AND state = 'delivered'", n=n)))
        assert len(set(received)) == len(received) and taken >= set(received), "a signal came twice"
        assert is_resumed or taken == set(received), "a signal was lost"


def test_in_random_asyncio_programs_every_replay_takes_the_recorded_path(any_site):
    endings = search(any_site, seeds("100:103" if any_site.database else "0:20"), False, AsyncioTrial)
    assert endings["succeeded"] >= 10 * endings["blocked"]


def ignoring_signals(tx, run, positions):
    return False


def dropping_early(driver, branch, real=Driver.on_cancel):
    """Frees a branch at once if its call is not recorded yet, so its path depends on when the commits came."""
    if driver._new.pop(branch.path, None):
        driver._runner.resume_cancelled(branch)
    else:
        real(driver, branch)


@pytest.mark.parametrize(
    ("target", "name", "fault", "message"),
    [
        (waits, "put_back", ignoring_signals, "a signal was lost"),
        (Driver, "on_cancel", dropping_early, "left the recorded path|another's outcome|blocked with no edit"),
    ],
    ids=["a loser keeps its signal", "a cancelled call is not recorded"],
)
def test_random_asyncio_programs_notice_a_fault(site, monkeypatch, target, name, fault, message):
    monkeypatch.setattr(target, name, fault)
    with pytest.raises(AssertionError, match=message):
        search(site, range(300), False, AsyncioTrial)
