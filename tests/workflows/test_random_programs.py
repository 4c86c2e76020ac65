"""Runs random programs through failures, `resume`, cache eviction, crashes and an edit of their code.

For a longer search: PROGRAM_SEEDS=1000:3000 pytest tests/workflows/test_random_programs.py --timeout 0
"""

import collections
import contextlib
import gc
import itertools
import logging
import os
import random

import pytest

from orchestrator import Absent, Fail, Found, Operation, built_in, current_run
from orchestrator.ledger import advances, large_values
from orchestrator.maintenance import invariants
from orchestrator.tasks import driver_cache
from orchestrator.values import tagged
from orchestrator.workflows import matcher
from tests.ledger.simulation import Simulation
from tests.ledger.test_model import TABLES, Errors
from tests.workflows.programs import Generator, execute

pytestmark = pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")


def seeds(usual):
    return range(*map(int, os.environ.get("PROGRAM_SEEDS", usual).split(":")))


class Trial:
    """Runs one program on simulated workers, until it succeeds or is blocked by a history mismatch."""

    generator_class = Generator

    def __init__(self, site, patch, seed, edited):
        self.site, self.ledger, self.rng = site, site.ledger, random.Random(seed)
        self.ledger.write(lambda tx: [tx.execute(f"DELETE FROM {table}") for table in TABLES.split()])
        patch.setattr(os, "fsync", lambda _: None)  # a simulated kill loses nothing that was written
        if not self.ledger.shared:
            self.ledger._writer.execute("PRAGMA synchronous=OFF")
        patch.setattr(driver_cache, "CAPACITY", self.rng.choice([0, 1, 1000]))
        self.simulation = Simulation(self.ledger, patch)
        self.simulation.chance.seed(seed)
        self.simulation.calm = True
        self.errors = []
        patch.setattr(logging.getLogger("orchestrator"), "handlers", [Errors(self.errors)])
        patch.setattr(logging.getLogger("orchestrator"), "propagate", False)
        self.generator = self.generator_class(self.rng)
        self.program = self.generator.program()
        self.edit = None
        self.edit_at = self.rng.choice([100, 250, 500, "a failure"]) if edited else None
        self.odds_of_failure = self.rng.choice([0.1, 0.25])
        self.serials = itertools.count()
        self.paid = collections.defaultdict(list)  # by the operation's key
        self.sites = {}  # which site each call was recorded for, by run and position
        self.forced = False
        self.workers = []
        self._record_sites(patch)

    def _record_sites(self, patch):
        record = advances._record_calls

        def noting(tx, run, decision):
            sites = {(run.n, call.position): call.details.get("site") for call in decision.calls}
            vars(tx).setdefault("sites", {}).update(sites)
            return record(tx, run, decision)

        # A write that is rolled back may have given the same positions to other calls.
        patch.setitem(self.ledger.observers, self, lambda tx: self.sites.update(vars(tx).get("sites", {})))
        patch.setattr(advances, "_record_calls", noting)

    def act(self):
        self.simulation.sleep(self.rng.choice([0, 0, 0.02, 0.2]))
        if self.rng.random() < self.odds_of_failure:
            raise Fail("a random failure")
        return next(self.serials)

    def deploy(self):
        app, program, jobs = self.site.app(), self.program, {}
        for name in ("read", "check", "audit"):
            jobs[name] = app.step(lambda text: self.act(), name=name)

        @app.effect(settle=0)
        def pay(op: Operation, text: str) -> int:
            self.paid[op.key].append(serial := self.act())
            self.simulation.sleep(0.01)
            return serial

        pay.reconciler(lambda op, text: Found(self.paid[op.key][0]) if self.paid[op.key] else Absent())

        @app.workflow
        async def child(name: str) -> dict:
            got = await self.execute(program.main if name == "main" else program.children[name], jobs)
            return {"run": current_run().id, **got}

        jobs.update(pay=pay, child=child)
        self.app, self.job = app, child
        self.restart()

    async def execute(self, block, jobs):
        await execute(block, jobs, got := {})
        return got

    def restart(self):
        self.close()
        for _ in range(self.rng.choice([1, 1, 2])):
            self.simulation.start(self.boot)

    def boot(self, _):
        self.workers.append(worker := self.app._binding.worker(3, [], 30))
        worker.start()

    def deploy_edit(self):
        self.program, self.edit = self.generator.edit(self.program)
        self.edit_at = None
        self.deploy()

    def run(self):
        """Returns the state in which the run was left."""
        self.deploy()
        run = self.job.submit("main")
        for ticks in range(0, 200_000, 50):
            for _ in range(50):
                self.simulation.tick()
            status = run.status()
            if status.reason == "history_mismatch" and self.answer_mismatch(status):
                continue
            if status.state == "succeeded" or status.reason == "history_mismatch":
                return status
            if self.edit_at == ("a failure" if status.state == "failed" else ticks):
                self.deploy_edit()
            elif self.rng.random() < 0.04:
                self.restart()
            if status.state == "failed" or status.reason == "crash_loop":
                self.resume(run)
            elif self.rng.random() < 0.7:
                self.send_signals()
        raise AssertionError(f"it never ends: {status}")

    def answer_mismatch(self, status):
        """After `resume`, a person must allow a cancelled child that has had an effect to start again."""
        if is_asked := "child(" in status.detail and "no longer cancels it" in status.detail:
            self.app.get_run(status.id).resume(treat_as="new")
        return is_asked

    def resume(self, run):
        self.odds_of_failure /= 2
        try:
            run.resume()
        except Exception as error:
            assert error.code == "effect_after_failure"
            self.forced = True
            run.resume(force=True)

    def send_signals(self):
        with self.ledger.read() as tx:
            waiting = tx.all("SELECT id FROM waits JOIN runs ON n = run WHERE signal IS NOT NULL ORDER BY n")
        for (id,) in waiting:
            self.app.get_run(id).signal("go", next(self.serials))

    def verify(self, status):
        assert self.errors == []
        assert invariants.problems(self.ledger, built_in.hooks()) == []
        assert [serials for serials in self.paid.values() if len(serials) > 1] == [], "an operation happened twice"
        with self.ledger.read() as tx:
            done = tx.all(
                "SELECT run, position, kind, outcome FROM steps WHERE state = 'succeeded' AND kind <> 'sleep'"
            )
            # A handler's call that had failed too, and ran only after the resume, may have run for an equal call.
            retried = tx.all(
                """SELECT run, position, outcome FROM steps JOIN runs ON n = run
                WHERE matching = 'optional' AND steps.state = 'succeeded' AND ended_order > resumed_after"""
            )
            results = tx.all("SELECT n, result FROM runs WHERE state = 'succeeded'")
            own = {(n, self.sites[n, at]): tagged.loads(large_values.whole(tx, text)) for n, at, _, text in done}
            got = {n: tagged.loads(large_values.whole(tx, text)) for n, text in results}
        times = collections.Counter((n, self.sites[n, position]) for n, position, _, _ in done)
        assert [site for site, count in times.items() if count > 1] == [], "a call was made again"
        for n, outcomes in got.items():
            del outcomes["run"]
            spare = [
                tagged.loads(text) for run, at, text in retried if run == n and str(self.sites[n, at]) not in outcomes
            ]
            for site, outcome in outcomes.items():
                if (n, int(site)) not in own and outcome in spare:
                    own[n, int(site)] = spare.pop(spare.index(outcome))
            assert outcomes == {site: own.get((n, int(site))) for site in outcomes}, "a call got another's outcome"
        assert status.state == "succeeded" or self.may_be_blocked(), f"blocked with no edit: {status.detail}"

    def may_be_blocked(self):
        return self.edit or self.forced

    def close(self):
        for process in list(self.simulation.processes):
            self.simulation.kill(process)
        while self.workers:  # a real kill would leave no coroutines for the garbage collector to close
            self.workers.pop()._advancer.drivers.close()


def search(site, chosen, edited, trial_class=Trial):
    """Returns how the runs ended."""
    endings = collections.Counter()
    for seed in chosen:
        with pytest.MonkeyPatch.context() as patch, contextlib.closing(trial_class(site, patch, seed, edited)) as trial:
            try:
                status = trial.run()
                trial.verify(status)
            except AssertionError as error:
                raise AssertionError(f"seed {seed}, edit {trial.edit!r}: {error}") from error
            endings[status.state] += 1
    gc.collect()
    return endings


@pytest.mark.parametrize("edited", [False, True], ids=["one version", "two versions"])
def test_in_random_programs_every_call_gets_its_own_outcome_and_no_effect_happens_twice(any_site, edited):
    endings = search(any_site, seeds("100:103" if any_site.database else "0:20"), edited)
    assert endings["succeeded"] >= 2 * endings["blocked"]


def test_random_programs_notice_when_equal_calls_go_to_whoever_comes_first(site, monkeypatch):
    def first_come(self, key, call, branch):
        if (row := next(self.unmatched.equal_to(key), None)) is not None:
            self.unmatched.remove(row, branch)
        return row

    monkeypatch.setattr(matcher.Matcher, "take", first_come)
    with pytest.raises(AssertionError, match=r"another's outcome|made again|blocked with no edit"):
        search(site, range(200), edited=False)
