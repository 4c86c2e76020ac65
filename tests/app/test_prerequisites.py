"""`options(after=)` and `--after`: a run starts once other runs have succeeded."""

import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from orchestrator import Fail, InvalidInput, Refused, RunFailed, RunNotFound, wait_for_signal
from orchestrator.maintenance import invariants
from orchestrator.maintenance.backups import back_up
from orchestrator.maintenance.copier import into_postgres
from tests.app.apps import chained
from tests.jobs import Jobs, assert_sound, kill, reach
from tests.support import Site, prune, until


class Chain:
    """Jobs that record their names in `done`. One whose name is in `broken` fails, and one in `gates` waits."""

    def __init__(self, site):
        self.site, self.app = site, site.app()
        self.done, self.broken, self.gates = [], set(), {}

        @self.app.step
        def step(name: str) -> str:
            if name in self.gates:
                self.gates[name].wait(60)
            if name in self.broken:
                raise Fail("it is broken")
            self.done.append(name)
            return name

        @self.app.effect
        def effect(op, name: str) -> str:
            return step.fn(name)

        @self.app.workflow
        async def flow(name: str) -> str:
            return await step(name)

        @self.app.workflow
        async def gated() -> None:
            await wait_for_signal("go")

        self.step, self.effect, self.flow, self.gated = step, effect, flow, gated

    def work_until(self, run, state):
        with self.app.worker(threads=2):
            reach(run, state)


@pytest.fixture
def chain(any_site):
    yield Chain(any_site)
    assert_sound(any_site)


def test_a_run_of_any_kind_starts_only_after_all_its_prerequisites_and_holds_no_thread(chain):
    first, second = chain.gated.submit(), chain.gated.submit()
    after = [first, second.id[:12], first.id]
    waiting = [job.options(after=after).submit(job.name) for job in (chain.step, chain.effect, chain.flow)]
    assert waiting[0].status().waiting_for == "success of " + ", ".join(sorted([first.id, second.id]))
    with chain.app.worker(threads=1):
        first.signal("go")
        first.result(60)
        assert chain.step.submit("other").result(60) == "other"
        assert {(run.state, run.status().waiting_for) for run in waiting} == {("waiting", f"success of {second.id}")}
        assert set(chain.app.runs("waiting")) == {second, *waiting}
        assert_sound(chain.site)
        second.signal("go")
        assert [run.result(60) for run in waiting] == ["step", "effect", "flow"]
    assert chain.step.options(after=first).run("late") == "late"


def test_a_run_that_is_named_while_its_last_step_runs_still_starts_its_dependent(chain):
    chain.gates["a"] = threading.Event()
    with chain.app.worker():
        first = chain.flow.submit("a")
        until(lambda: first.info().steps and first.state == "running")
        second = chain.step.options(after=first).submit("b")
        chain.gates["a"].set()
        second.result(60)
    assert chain.done == ["a", "b"]


def test_no_dependent_is_lost_when_its_prerequisites_end_while_it_is_submitted(chain):
    def submit(number):
        first = [job.submit(f"{job.name} {number}") for job in (chain.flow, chain.step)]
        return chain.step.options(after=first).submit(f"last {number}").result(60)

    with chain.app.worker(threads=4), ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(submit, range(30)))) == 30
    for number in range(30):
        assert {f"flow {number}", f"step {number}"} <= set(chain.done[: chain.done.index(f"last {number}")])


@pytest.mark.parametrize("kind", ["effect", "flow"])
def test_a_failure_passes_down_the_chain_and_each_run_can_then_be_resumed_in_order(chain, kind):
    chain.broken.add("a")
    first = chain.flow.submit("a")
    second = getattr(chain, kind).options(after=first).submit("b")
    third = chain.step.options(after=second).submit("c")
    chain.work_until(third, "failed")
    with pytest.raises(RunFailed, match=f"needs {first.id} to succeed first, and that failed") as raised:
        second.result()
    assert f"`orchestrator resume {first.id}`, and then `orchestrator resume {second.id}`" in raised.value.message
    assert (raised.value.type, second.status().next) == ("NotStarted", [f"orchestrator resume {first.id}"])
    with pytest.raises(Refused, match=first.id):
        second.resume()
    assert_sound(chain.site)

    first.resume(), second.resume()
    assert (second.status().waiting_for, third.state) == (f"success of {first.id}", "failed")
    chain.work_until(second, "failed")
    chain.broken.clear()
    first.resume(), second.resume()
    chain.work_until(second, "succeeded")
    assert (chain.done, third.status().next) == (["a", "b"], [f"orchestrator resume {third.id}"])
    third.resume()
    chain.work_until(third, "succeeded")
    assert chain.done == ["a", "b", "c"]


@pytest.mark.parametrize("kind", ["step", "flow"])
def test_cancelling_a_waiting_run_needs_no_worker_and_fails_only_what_comes_after_it(chain, kind):
    first = chain.step.submit("a")
    second = getattr(chain, kind).options(after=first).submit("b")
    third = chain.step.options(after=[first, second]).submit("c")
    second.cancel()
    late = chain.flow.options(after=second).submit("d")
    chain.work_until(first, "succeeded")
    assert (second.state, chain.done) == ("cancelled", ["a"])
    for run in (third, late):
        assert f"{second.id} to succeed first, and that was cancelled. Start it anew" in run.status().error.message
        assert run.status().next == []
        with pytest.raises(Refused):
            run.resume()


def test_the_advice_names_every_failed_prerequisite_in_an_order_that_works(site):
    chain = Chain(site)
    chain.broken.add("a")
    first = chain.step.submit("a")
    second = chain.step.options(after=first).submit("b")
    third = chain.step.options(after=[second, first]).submit("c")
    assert third.info().steps[0].state == "waiting"
    chain.work_until(third, "failed")
    assert third.status().next == [f"orchestrator resume {first.id}"]
    chain.broken.clear()
    for id in re.findall(r"`orchestrator resume (\w+)`", third.status().error.message):
        chain.app.get_run(id).resume()
    chain.work_until(third, "succeeded")
    assert chain.done == ["a", "b", "c"]


def test_a_chain_that_is_longer_than_the_stack_fails_in_one_commit(site):
    chain, limit = Chain(site), sys.getrecursionlimit()
    first = last = chain.step.submit("first")
    for _ in range(200):
        last = chain.step.options(after=last).submit("next")
    sys.setrecursionlimit(150)
    try:
        first.cancel()
    finally:
        sys.setrecursionlimit(limit)
    assert len(chain.app.runs("failed")) == 200


def test_a_child_run_can_be_a_prerequisite_and_is_resumed_through_its_parent(chain):
    @chain.app.workflow
    async def parent() -> None:
        await chain.flow("a")
        await wait_for_signal("never")

    chain.gates["a"] = threading.Event()
    chain.broken.add("a")
    with chain.app.worker():
        top = parent.submit()
        second = chain.step.options(after=until(lambda: chain.app.runs(name="flow"))).submit("b")
        chain.gates["a"].set()
        reach(top, "failed")
    assert second.status().next == [f"orchestrator resume {top.id}"]
    chain.broken.clear()
    top.resume(), second.resume()
    chain.work_until(second, "succeeded")
    assert chain.done == ["a", "b"]


def test_a_delay_and_an_early_signal_are_kept_while_it_waits(chain):
    first = chain.step.submit("a")
    delayed = chain.step.options(after=first, delay=3600).submit("b")
    signalled = chain.gated.options(after=first).submit()
    signalled.signal("go")
    assert signalled.status().waiting_for == f"success of {first.id}"
    chain.work_until(signalled, "succeeded")
    assert delayed.status().waiting_for.startswith("timer (delay)")


def test_what_is_not_a_run_is_refused_and_nothing_is_stored(site):
    chain = Chain(site)
    first = chain.step.submit("a")
    for start in ("submit", "run"):
        with pytest.raises(RunNotFound, match="run_nothing"):
            getattr(chain.step.options(after=[first, "run_nothing"]), start)("b")
    for wrong in ("", 7, chain.step, [None]):
        with pytest.raises(InvalidInput, match="the run to start after"):
            chain.step.options(after=wrong)
    with pytest.raises(InvalidInput, match="scheduled"):
        chain.app.schedule(chain.gated.options(after=first), "* * * * *")
    assert chain.app.runs() == [first]


def test_a_key_never_gives_a_run_that_does_not_wait_for_what_was_asked(chain):
    first, other = chain.step.submit("a"), chain.gated.submit()
    keyed = chain.step.options(key="k", after=first)
    second = keyed.submit("b")
    assert keyed.submit("b") == second
    with pytest.raises(InvalidInput, match=f"{second.id}, which does not wait for {other.id}"):
        keyed.options(after=other).submit("b")
    chain.work_until(second, "succeeded")
    assert keyed.submit("b") == second


def test_pruning_a_prerequisite_neither_starts_nor_strands_its_dependent(chain):
    chain.broken.add("bad")
    good, bad, slow = chain.step.submit("good"), chain.step.submit("bad"), chain.gated.submit()
    waiting = chain.step.options(after=[good, slow]).submit("waiting")
    with chain.app.worker():
        reach(good, "succeeded"), reach(bad, "failed")
    chain.site.ledger.skew = 7200
    failed = chain.step.options(after=bad).submit("failed")
    assert prune(chain.site.ledger, 3600).runs == 2
    with pytest.raises(Refused, match="has been pruned"):
        failed.resume()
    slow.signal("go")
    chain.work_until(waiting, "succeeded")
    assert (prune(chain.site.ledger, 0).runs, chain.done) == (3, ["good", "waiting"])


def test_a_waiting_run_goes_on_after_a_copy_and_stays_held_in_a_backup(tmp_path, postgres_site, request):
    source, restored = Site(tmp_path / "source"), Site(tmp_path / "restored")
    request.addfinalizer(source.close), request.addfinalizer(restored.close)
    original = Chain(source)
    first = original.step.submit("a")
    second = original.flow.options(after=first).submit("b")
    into_postgres(source.ledger, postgres_site.ledger)
    restored.home.mkdir()
    back_up(postgres_site.ledger, restored.home / "ledger.db")

    copy, backup = Chain(postgres_site), Chain(restored)
    copy.work_until(copy.app.get_run(second.id), "succeeded")
    first, second = backup.app.get_run(first.id), backup.app.get_run(second.id)
    first.resume()
    backup.work_until(first, "succeeded")
    assert (copy.done, backup.done, second.status().held) == (["a", "b"], ["a"], True)
    second.resume()
    backup.work_until(second, "succeeded")
    assert_sound(restored)


def test_check_reports_a_run_that_would_wait_for_ever(site):
    chain = Chain(site)
    first = chain.step.submit("a")
    second = chain.step.options(after=first).submit("b")
    site.ledger.write(lambda tx: tx.execute("UPDATE runs SET awaited = 0"))
    first.cancel()
    [problem] = invariants.problems(site.ledger, [])
    assert problem.startswith(f"{second.id} waits for {first.id}")


def test_a_chain_survives_a_kill_on_each_side_of_the_commit_that_ends_a_prerequisite(any_site):
    jobs = Jobs(any_site, chained)
    first = jobs.submit("work", "name=a")
    second = jobs.submit("flow", "name=b", "--after", first.id)
    jobs.open("a"), jobs.open("b")
    jobs.crash("after_call")
    assert second.status().waiting_for == f"success of {first.id}"
    jobs.crash("after_commit")
    assert first.state == "succeeded"
    jobs.work()
    assert (second.result(0), jobs.marks[:3]) == ("b", ["a", "a", "b"])
    assert_sound(any_site)


def test_a_foreground_command_that_is_stopped_while_it_waits_goes_on_when_it_is_repeated(site):
    jobs = Jobs(site, chained)
    first, other = jobs.submit("work", "name=a"), jobs.submit("work", "name=other")
    words = ["exec", "--after", first.id, "--", "sh", "-c", "echo command >> marks"]

    def waiting():
        process = site.spawn(*words, stderr=subprocess.PIPE)
        assert any(f"Waiting for {first.id} to succeed. No live worker" in line for line in process.stderr)
        return process

    kill(waiting())
    process = waiting()
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert site.json("exec", "--after", other.id, *words[1:], code=2)["error"]["code"] == "after_conflict"
    other.cancel()
    process = waiting()
    jobs.open("a")
    jobs.work()
    assert (process.wait(), jobs.marks) == (0, ["a", "command"])
    assert len(site.app("jobs").runs(name="exec") + site.app("orchestrator").runs()) == 1
