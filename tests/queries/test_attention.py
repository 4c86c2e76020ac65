import asyncio
import contextlib
import hashlib
import re
import runpy
import threading

import pytest
from pydantic import create_model

from orchestrator import Fail, Hold, InvalidInput, NotFound, Refused, RunFailed, StepFailed, gather, wait_for_signal
from orchestrator.app import attention
from orchestrator.inventory import Inventories, fixity, scan, verify
from tests.inventory.folders import edit, rot, write
from tests.jobs import Jobs, assert_sound, reach
from tests.queries.apps import billing
from tests.reconcile.apps import notes
from tests.support import prune, until


def kinds(app):
    """Also checks that the counts agree with the list."""
    with attention.survey(app._binding.ledger()) as found:
        listed, counts = [item.kind for item in found.items()], found.counts()
    assert counts == {kind: listed.count(kind) for kind in counts}
    return listed


def failing(app):
    @app.step
    def fail(why: str = "no") -> None:
        raise Fail(why)

    return fail


def test_an_operation_whose_worker_died_is_one_item_before_and_after_the_next_worker(any_site):
    jobs, app = Jobs(any_site, notes, reconciler=False, on_interrupt="hold"), any_site.app()
    run = jobs.submit("flow")
    jobs.crash("after_call:create")
    (item,) = app.attention()
    assert (item.kind, item.run, item.operation) == ("uncertain", run.id, run.info().operations[0].id)
    jobs.work()
    (later,) = any_site.json("attention", code=3)
    assert list(later) == ["id", "kind", "summary", "since", "run", "operation", "inventory", "next"]
    assert (later["id"], later["next"]) == (item.id, run.status().next)
    with pytest.raises(Refused, match="only when its cause does"):
        app.dismiss(item)
    app.resolve(item.operation, applied=True, result="made")
    assert kinds(app) == ["held"]
    run.resume()
    assert kinds(app) == ["no_worker"]
    jobs.work()
    assert any_site.json("attention") == []


def test_the_first_command_of_an_operation_whose_worker_died_decides_it(site):
    app, module = site.app(), billing.__file__
    site.cli(
        "run", "charge", 'bill={"cents": 1}', "--app", module, env={"ORCHESTRATOR_CRASH_AT": "after_call"}, code=-9
    )
    (item,) = app.attention()
    site.cli(*(module if word == "MODULE" else word for word in item.next[0].split()[1:]))
    assert [operation.state for operation in app.get_run(item.run).info().operations] == ["confirmed"]


def test_a_hold_is_listed_before_any_worker_has_recorded_it(site):
    jobs, app = Jobs(site, notes, on_interrupt="hold"), site.app()
    run = jobs.submit("flow")
    jobs.crash("after_call:clean")
    (item,) = app.attention()
    assert (item.kind, item.next) == ("held", [f"orchestrator resume {run.id}"])
    jobs.work()
    assert [each.id for each in app.attention()] == [item.id]


def test_each_new_failure_or_hold_of_a_run_is_a_new_item(any_site):
    app = any_site.app()
    fail = failing(app)

    @app.step
    def stop() -> None:
        raise Hold("the disk is full")

    seen = set()
    with app.worker():
        runs = {"failed": fail.submit(), "interrupted": stop.submit()}
        for _ in range(2):
            for state, run in runs.items():
                reach(run, state)
            held, failed = app.attention()
            assert (held.summary, failed.summary) == ("stop is held: the disk is full", "fail failed: Fail: no")
            seen |= {held.id, failed.id}
            assert app.dismiss(failed.id[:12]) == failed
            assert kinds(app) == ["held"]
            with pytest.raises(NotFound):
                app.dismiss(failed)
            for run in runs.values():
                run.resume()
    assert len(seen) == 4
    assert_sound(any_site)


def test_one_failure_is_one_item_and_a_handled_one_is_none(any_site):
    app = any_site.app()
    fail = failing(app)

    @app.workflow
    async def child() -> None:
        await fail()

    @app.workflow
    async def parent(handles: bool) -> None:
        with contextlib.suppress(*[StepFailed, RunFailed] * handles):
            await child()

    with app.worker():
        parent.submit(True).result(60)
        first = parent.submit(False)
        reach(child.options(after=[first]).submit(), "failed")
        assert [item.run for item in app.attention()] == [first.id]
        again = first.rerun("child")
        reach(again, "failed")
        assert [item.run for item in app.attention()] == [again.id]
    app.dismiss(*app.attention())
    assert prune(any_site.ledger, 0).undismissed == 2


def test_a_cycle_of_waits_is_one_item_whose_command_ends_it(any_site):
    app = any_site.app()

    @app.workflow(per="account", concurrency=1)
    async def transfer(account: str, to: str | None = None) -> None:
        if to:
            await wait_for_signal("go")
            await transfer(to)

    with app.worker():
        cycle = [transfer.submit(*pair) for pair in ["ab", "ba"]]
        for run in cycle:
            until(lambda run=run: run.status().waiting_for == "signal go")
        assert kinds(app) == []
        for run in cycle:
            run.signal("go")
        reach(cycle[0], "blocked")
        (item,) = app.attention()
        assert (item.kind, "deadlock" in item.summary) == ("blocked", True)
        app.get_run(item.next[0].removeprefix("orchestrator cancel ")).cancel()
        until(lambda: not app.attention())


def test_open_work_is_an_item_while_no_live_worker_serves_it_unless_it_is_paused(any_site):
    app = any_site.app()

    @app.step(queue="gpu")
    def draw() -> None: ...

    @app.step(queue="gpu")
    def paint() -> None: ...

    @app.workflow
    async def picture() -> None:
        await gather(draw(), paint())
        await wait_for_signal("seen")

    runs = [picture.submit() for _ in range(3)]
    (unstarted,) = app.attention()
    assert (unstarted.run, unstarted.summary) == (runs[0].id, "3 runs wait, because no live worker serves picture")
    app.pause(picture)
    assert kinds(app) == []
    app.unpause(picture)
    with app.worker(queues=["default"]):
        until(
            lambda: (
                [item.summary for item in app.attention()] == ["3 runs wait, because no live worker serves draw, paint"]
            )
        )
        app.pause(queue="gpu")
        assert kinds(app) == []
        app.unpause(queue="gpu")
    with app.worker():
        until(lambda: all(run.status().waiting_for == "signal seen" for run in runs))
        assert kinds(app) == []
    (waiting,) = app.attention()
    assert (waiting.summary, waiting.id == unstarted.id) == (unstarted.summary, False)


def version(site, **fields):
    """Returns an app and its jobs, whose bill has these fields."""
    app, bill_type = site.app(), create_model("Bill", cents=(int, ...), **fields)

    @app.step(retries=1, wait=3600)
    def send(bill: bill_type) -> None:
        raise ConnectionError

    @app.workflow
    async def remind(bill: bill_type) -> None:
        await asyncio.sleep(3600)

    return app, (send, remind)


def test_a_run_that_needs_newer_code_is_an_item_only_until_such_code_has_taken_it(any_site):
    (old, _), (new, jobs) = version(any_site), version(any_site, discount=(int, 0))
    with old.worker():
        runs = [job.submit({"cents": 1000, "discount": 300}) for job in jobs]
        until(lambda: all(run.status().waiting_for == "newer code" for run in runs))
        items = old.attention()
        assert {(item.kind, item.run) for item in items} == {("no_worker", run.id) for run in runs}
        assert all("newer code" in item.summary and "`discount`" in item.summary for item in items)
        with attention.survey(old._binding.ledger()) as found:  # a deploy may be under way
            assert found.too_early() == {item.id for item in items}
        with new.worker():
            until(lambda: all(re.match("retry|sleep|timer", run.status().waiting_for or "") for run in runs))
            assert kinds(old) == []
    assert kinds(old) == ["no_worker"] * 2


@contextlib.contextmanager
def busy_worker(app):
    began, finish = threading.Event(), threading.Event()

    @app.step
    def occupy() -> None:
        began.set()
        finish.wait(60)

    occupy.options(priority=1).submit()
    with app.worker(threads=1), contextlib.ExitStack() as stack:
        stack.callback(finish.set)
        assert began.wait(60)
        yield


def test_a_run_that_needs_newer_code_is_no_item_while_a_worker_with_that_code_is_only_busy(any_site):
    (old, _), (new, (send, _)) = version(any_site), version(any_site, discount=(int, 0))
    with old.worker():
        run = send.submit({"cents": 1000, "discount": 300})
        until(lambda: run.status().waiting_for == "newer code")
        with busy_worker(new):
            assert (kinds(old), run.status().waiting_for) == ([], "newer code")


def test_newer_code_counts_only_in_a_worker_that_would_take_the_task(any_site):
    (old, _), (new, (send, _)) = version(any_site), version(any_site, discount=(int, 0))
    with old.worker():
        run = send.submit({"cents": 1000, "discount": 300})
        until(lambda: run.status().waiting_for == "newer code")
        new.step(name="idle", queue="other")(lambda: None)
        with new.worker(queues=["other"]):
            assert [item.run for item in old.attention()] == [run.id]


def test_an_operation_that_only_newer_code_can_ask_about_is_uncertain_after_a_rollback(site, monkeypatch):
    app, module, newer = site.app(), ("--app", billing.__file__), {"DISCOUNTS": "1"}
    site.cli("worker", *module, "--until-idle")
    site.cli("submit", "charge", 'bill={"cents": 1000, "discount": 300}', *module, env=newer)
    site.cli("worker", *module, env=newer | {"ORCHESTRATOR_CRASH_AT": "after_call"}, code=-9)
    (before,) = app.attention()
    app.include(billing.charge)
    with app.worker():
        until(lambda: app.get_run(before.run).status().waiting_for == "newer code")
        (item,) = app.attention()
        assert (item.id, item.kind) == (before.id, "uncertain") and "newer code" in item.summary
        monkeypatch.setenv("DISCOUNTS", "1")
        (new := site.app()).include(runpy.run_path(billing.__file__)["charge"])
        with busy_worker(new):
            assert (kinds(app), app.get_run(before.run).status().waiting_for) == ([], "newer code")
        site.cli("worker", *module, "--until-idle", env=newer)
        until(lambda: kinds(app) == [])


def test_a_killed_foreground_run_is_an_item_until_a_worker_takes_it(site):
    jobs, app = Jobs(site, notes), site.app()
    site.cli("run", "flow", env={"ORCHESTRATOR_CRASH_AT": "before_call:clean"}, code=-9)
    assert [item.summary for item in app.attention()] == ["flow waits, because no live worker serves clean"]
    jobs.work()
    assert kinds(app) == []


def test_a_worker_on_another_host_does_not_count_for_a_local_run(postgres_site, monkeypatch):
    app = postgres_site.app()
    read = app.step(lambda: None, name="read", local=True)
    with monkeypatch.context() as patch:
        patch.setenv("ORCHESTRATOR_HOST", "laptop")
        read.submit()
    with app.worker():
        assert [item.summary for item in app.attention()] == [
            "read waits, because no live worker on laptop serves read"
        ]


def test_pages_follow_each_other_across_kinds(site):
    app = site.app()
    fail = failing(app)
    with app.worker():
        for number in range(4):
            reach(fail.submit(f"\x1b[2J{number}\nmore"), "failed")
    fail.submit()
    whole = app.attention()
    assert [item.summary[-6:] for item in whole[1:]] == ["3 more", "2 more", "1 more", "0 more"]
    assert [item for start in (0, 2, 4) for item in attention.items(site.ledger, None, start, 2)] == whole
    assert asyncio.run(app.attention_async("failed", limit=1)) == whole[1:2]
    with pytest.raises(InvalidInput, match="no kind"):
        app.attention("broken")
    printed = site.cli("attention", "--limit", 2, code=3)
    assert "\\x1b[2J3 more" in printed.stdout
    assert "2 of 1 no_worker, 4 failed" in printed.stderr
    assert site.json("attention", "dismiss", whole[1].id, whole[0].id, code=2)["error"]["code"] == "not_dismissible"
    assert len(site.json("attention", "dismiss", "--kind", "failed")) == 4
    assert kinds(app) == ["no_worker"]


@pytest.fixture
def archive(any_site):
    app = any_site.app()
    root = write(any_site.folder.resolve() / "archive", {"a.tif": "AAAA", "b.txt": "BBBB", "c.txt": "CCCC"})
    app.include(scan).run(root)
    return app, root


def test_damage_stands_until_it_is_put_right_and_only_new_damage_undoes_a_dismissal(archive, any_site):
    app, root = archive
    check = app.include(verify)
    write(root, {"new.txt": "an added file is no damage"})
    check.run(root)
    assert kinds(app) == []
    rot(root / "a.tif")
    (root / "b.txt").unlink()
    check.run(root)
    (item,) = app.attention()
    assert item.summary == f"{root} has 2 damaged files (1 suspect, 1 missing): a.tif, b.txt"
    assert item.inventory == Inventories(app).get(root).id
    check.run(root)
    prune(any_site.ledger, 0)
    assert app.attention() == [item]
    app.dismiss(item)
    check.run(root)
    assert kinds(app) == []
    assert len(list(Inventories(app).damage(root))) == 3
    edit(root / "c.txt", "edited")
    check.run(root)
    (other,) = app.attention()
    assert (other.summary.endswith("(1 changed): c.txt"), other.id == item.id) == (True, False)
    Inventories(app).accept(root, "c.txt")
    assert kinds(app) == []


def test_a_suspect_in_a_revision_that_was_never_examined_is_listed(archive, monkeypatch):
    app, root = archive
    rot(root / "a.tif")
    with monkeypatch.context() as patch:
        patch.setattr(fixity, "_next_to_examine", lambda tx, key: None)
        app.include(scan).run(root)
    assert kinds(app) == ["damage"]


def test_damage_found_against_a_manifest_outlasts_a_prune_until_those_files_are_found_intact(
    archive, any_site, monkeypatch
):
    app, root = archive
    manifest = root.parent / "SHA256SUMS"
    manifest.write_text("".join(f"{hashlib.sha256(p.read_bytes()).hexdigest()}  {p.name}\n" for p in root.iterdir()))
    check = app.include(verify)
    rot(root / "a.tif")
    check.run(root, manifest=manifest)
    check.run(root, manifest=manifest)
    (item,) = app.attention()
    assert (item.kind, item.summary.endswith("file: a.tif")) == ("damage", True)
    check.run(root, manifest=manifest, paths=["b.txt"])
    prune(any_site.ledger, 0)
    assert (app.attention(), app.get_run(item.run).state) == ([item], "succeeded")
    write(root, {"a.tif": "AAAA"})
    if any_site.database:
        with monkeypatch.context() as patch:
            patch.setenv("ORCHESTRATOR_HOST", "another")
            check.run(root, manifest=manifest)
        assert app.attention() == [item]
    check.run(root, manifest=manifest, paths=["a.tif"])
    assert kinds(app) == []
    (root / "c.txt").unlink()
    check.run(root, manifest=manifest)
    app.dismiss(*app.attention())
    assert kinds(app) == []
