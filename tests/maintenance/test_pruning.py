"""`prune` deletes whole trees and keeps what is needed. A partly deleted run cannot be resumed."""

import contextlib
import logging
import threading

import pytest

from orchestrator import (
    Fail,
    Operation,
    Refused,
    RunFailed,
    RunNotFound,
    built_in,
    current_step,
    gather,
    wait_for_signal,
)
from orchestrator.maintenance import pruner
from orchestrator.maintenance.hooks import Hooks
from tests.jobs import assert_sound, reach
from tests.support import prune, until

DAY = 86400
TABLES = ["runs", "steps", "attempts", "signals", "waits", "logs", "operations", "evidence", "checkpoints", "tasks"]
TABLES += ["large_values", "large_value_uses", "generations"]


class Shop:
    def __init__(self, site):
        self.app = app = site.app()
        self.ledger = site.ledger
        self.declines = True

        @app.step
        def describe(text: str) -> str:
            current_step().save({"at": 1})
            logging.getLogger("shop").warning("describing")
            return text * 1000

        @app.effect
        def charge(op: Operation, text: str) -> None:
            if text == "lost":
                raise ConnectionError
            if text == "declined" and self.declines:
                raise Fail(text)

        @app.workflow
        async def line(text: str) -> int:
            return len(await describe(text))

        @app.workflow
        async def order(text: str, approve: bool = False) -> int:
            sizes = await gather(line(text), line(text + "s"))
            if approve:
                await wait_for_signal("go")
            await charge(text)
            return sum(sizes)

        self.describe, self.order = describe, order

    def declined(self):
        with pytest.raises(RunFailed), self.order.options(fresh=True).foreground("declined") as run:
            run.result()
        return run

    def rows(self):
        with self.ledger.read() as tx:
            return {table: tx.value(f"SELECT COUNT(*) FROM {table}") for table in TABLES}


@pytest.fixture
def shop(any_site):
    return Shop(any_site)


def test_an_old_tree_is_deleted_with_all_its_rows_and_its_key_is_freed(shop):
    with shop.order.options(key="k").foreground("tea", True) as run:
        run.signal("go")
        run.result(timeout=60)
    before = shop.rows()
    assert {table for table, count in before.items() if not count} <= {"waits", "tasks", "checkpoints"}
    assert prune(shop.ledger, DAY).runs == 0
    shop.ledger.skew = 2 * DAY
    predicted = prune(shop.ledger, DAY, dry_run=True)
    assert shop.rows() == before
    assert prune(shop.ledger, DAY) == predicted == pruner.Pruned(runs=3, calls=6, operations=1, generations=1)
    assert shop.rows() == dict.fromkeys(TABLES, 0)
    with pytest.raises(RunNotFound):
        run.result()
    assert shop.order.options(key="k").run("milk") == 9000


def test_the_saved_state_of_a_failed_step_is_deleted_with_its_run(shop):
    @shop.app.step
    def halfway() -> None:
        current_step().save(1)
        raise ValueError

    with pytest.raises(RunFailed):
        halfway.run()
    assert shop.rows()["checkpoints"] == 1
    prune(shop.ledger, 0)
    assert shop.rows()["checkpoints"] == 0


def test_ended_children_of_an_unfinished_run_and_values_in_use_stay(any_site, shop):
    shop.order.run("tea")
    with shop.app.worker():
        run = shop.order.submit("tea", True)
        until(lambda: run.status().waiting_for == "signal go")
        assert prune(shop.ledger, 0).runs == 3
    assert_sound(any_site)
    assert [child.result() for child in shop.app.runs(name="line")] == [4000, 3000]
    assert shop.app.runs(name="line")[1].info().steps[0].result == "tea" * 1000
    run.signal("go")
    with shop.app.worker():
        assert run.result(timeout=60) == 7000


def test_a_tree_stays_until_its_open_operation_is_decided(shop):
    with shop.app.worker():
        run = shop.order.submit("lost")
        reach(run, "blocked")
    run.cancel(force=True)
    pruned = prune(shop.ledger, 0)
    assert (pruned.runs, pruned.kept) == (0, 1)
    shop.app.resolve(run.info().operations[0].id, applied=True)
    assert prune(shop.ledger, 0).runs == 3


def test_a_tree_stays_if_a_hook_names_any_of_its_runs(shop, monkeypatch):
    shop.order.run("tea")
    child = shop.app.runs(name="line")[0]
    shop.describe.run("other")
    monkeypatch.setattr(built_in, "hooks", lambda: [Hooks(keep=lambda tx: [child.id])])
    assert prune(shop.ledger, 0).runs == 1
    assert sorted(run.status().name for run in shop.app.runs()) == ["line", "line", "order"]


def test_a_run_stays_while_its_caller_has_yet_to_take_the_result(shop):
    with shop.order.foreground("tea") as run:
        reach(run, "succeeded")
        assert prune(shop.ledger, 0).runs == 0
        assert run.result() == 7000


def test_a_prune_that_stops_after_any_commit_leaves_a_sound_ledger_and_nothing_to_resume(any_site, shop, monkeypatch):
    monkeypatch.setattr(pruner, "_CALLS_AT_ONCE", 1)
    run, write, left = shop.declined(), shop.ledger.write, []

    def write_and_check(work):
        result = write(work)
        assert_sound(any_site)
        left.append(shop.rows()["steps"])
        with monkeypatch.context() as undone, pytest.raises((Refused, RunNotFound)):
            undone.setattr(shop.ledger, "write", write)
            run.resume()
        return result

    monkeypatch.setattr(shop.ledger, "write", write_and_check)
    prune(shop.ledger, 0)
    assert sorted(set(left)) == [0, 1, 2, 3, 4, 5]


def test_prunes_that_race_with_resume_and_a_worker_delete_all_of_a_run_or_none_of_it(any_site, shop, monkeypatch):
    monkeypatch.setattr(pruner, "_RUNS_AT_ONCE", 2)
    with shop.app.worker():
        failed = [shop.order.submit("declined") for _ in range(12)]
        until(lambda: all(run.state == "failed" for run in failed))
        with shop.ledger.read() as tx:
            failed_by = tx.now
        shop.declines, shop.ledger.skew = False, DAY
        with shop.ledger.read() as tx:
            age = tx.now - failed_by - 60
        pruners = [threading.Thread(target=prune, args=(shop.ledger, age)) for _ in range(2)]
        resumed = [failed[-1]]
        failed[-1].resume()
        for thread in pruners:
            thread.start()
        for run in failed[-2::-1]:
            with contextlib.suppress(Refused, RunNotFound):
                run.resume()
                resumed.append(run)
        for thread in pruners:
            thread.join()
        assert [run.result(timeout=60) for run in resumed] == [17000] * len(resumed)
    assert set(shop.app.runs(name="order")) == set(resumed)
    assert_sound(any_site)


def test_the_command_drops_what_exec_kept_in_the_home(site):
    site.cli("exec", "--", "echo", "kept")
    site.cli("cancel", site.json("exec", "--detach", "--env", "TOKEN=secret", "--", "true")["id"])
    kept = sorted(site.home.glob("commands/*"))
    assert kept
    assert site.json("prune", "--older-than", "30d")["runs"] == 0
    assert site.json("prune", "--older-than", "0", "--dry-run")["runs"] == 2
    assert sorted(site.home.glob("commands/*")) == kept
    assert "Dropped 2 runs" in site.cli("prune", "--older-than", "0").stdout
    assert [*site.home.glob("commands/*"), *site.home.glob("locks/*")] == []


@pytest.mark.parametrize("words", [(), ("--older-than", "-1d"), ("--older-than", "a month")])
def test_the_command_needs_an_age(site, words):
    assert "--older-than" in site.cli("prune", *words, code=2).stderr
