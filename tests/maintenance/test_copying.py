"""`copy` moves a ledger from SQLite to PostgreSQL, and a backup of PostgreSQL copies it back."""

import contextlib
import sqlite3

import pytest

import orchestrator.inventory
from orchestrator import LedgerError, Refused
from orchestrator.agent import Agent
from orchestrator.maintenance.backups import back_up
from orchestrator.maintenance.copier import into_postgres
from tests.agent.provider import Provider
from tests.jobs import Jobs, assert_sound, kill
from tests.maintenance.apps import awkward_values
from tests.support import Site, prune


@pytest.fixture
def target(postgres_site):
    return postgres_site


@pytest.fixture
def source(tmp_path, target):
    """A SQLite ledger with the target's home and working folder, as on a machine that changes one setting."""
    site = Site(tmp_path)
    yield site
    site.close()


def echo_of(site):
    @site.app().step
    def echo(text: str) -> str:
        return text

    return echo


def contents(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        tables = database.execute("SELECT name FROM pragma_table_list WHERE type = 'table' AND name NOT LIKE 'sqlite%'")
        return {name: sorted(database.execute(f"SELECT * FROM {name}"), key=repr) for (name,) in tables.fetchall()}


def test_unfinished_runs_go_on_in_postgresql_and_not_in_the_source(source, target):
    jobs = Jobs(source, awkward_values)
    crashed, worker = jobs.submit("note", "n=1"), jobs.worker()
    jobs.reach("published 1")
    assert source.json("copy", target.database, code=2)["error"]["code"] == "worker_alive"
    kill(worker)
    jobs.open("publish")
    queued = jobs.submit("note", "n=2", "--key", "k")

    copied = source.json("copy", target.database)
    assert (copied["runs"], copied["unfinished"]) == (2, 2)
    jobs.work()
    assert (crashed.status().held, queued.status().held) == (True, True)
    assert jobs.marks == ["drafted 1", "published 1"]

    moved = Jobs(target, awkward_values)
    assert moved.submit("note", "n=2", "--key", "k") == queued
    new = moved.submit("note", "n=3")
    moved.work()
    assert [target.app("jobs").get_run(run.id).result() for run in (crashed, queued, new)] == ["found", "done", "done"]
    assert sorted(jobs.marks) == [f"{what} {n}" for what in ("drafted", "published") for n in (1, 2, 3)]
    assert target.cli("logs", crashed.id).stdout == source.cli("logs", crashed.id).stdout
    assert_sound(target)


def test_inventories_and_chats_are_the_same_after_a_copy_and_a_backup(source, target):
    folder = source.folder / "papers"
    folder.mkdir()
    (folder / "café\n.txt").write_text("the walrus sleeps")
    source.cli("inventory", "scan", folder, "--interpret", "text")
    with Provider() as provider:

        def send(site, text):
            provider.script("Noted.")
            return Agent(site.app(), model="scripted", base_url=provider.url).chat("work").send(text)

        send(source, "first")
        send(source, "second")
        before = contents(back_up(source.ledger, source.folder / "before.db").file)
        assert before["inventory_entries"] and before["chat_turns"]
        into_postgres(source.ledger, target.ledger)
        assert contents(back_up(target.ledger, source.folder / "after.db").file) == before
        assert send(target, "third").state == "succeeded"
        assert "first" in provider.requests[-1].text

    assert len(source.json("inventory", "search", folder, "walrus", "--database", "after.db")) == 1
    (folder / "new.txt").write_text("another walrus")
    assert target.json("inventory", "scan", folder, "--interpret", "text")["revision"] == 2
    assert len(target.json("inventory", "search", folder, "walrus")) == 2
    assert target.json("inventory", "scan", folder, env={"ORCHESTRATOR_HOST": "elsewhere"})["revision"] == 1
    target.cli("check")


def test_a_queued_scan_is_pinned_to_its_host_by_a_copy_and_freed_by_a_backup(source, target):
    source.write("paper.txt", "text")
    run = source.app().include(orchestrator.inventory.scan).submit(source.folder)
    into_postgres(source.ledger, target.ledger)
    target.cli("worker", "--until-idle", env={"ORCHESTRATOR_HOST": "elsewhere"})
    moved = target.app().get_run(run.id)
    assert moved.state == "queued"

    back = ("--database", back_up(target.ledger, source.home / "back.db").file)
    source.cli("resume", run.id, *back)
    source.cli("worker", "--until-idle", *back)
    assert source.json("show", run.id, *back)["state"] == "succeeded"
    target.cli("worker", "--until-idle")
    assert moved.state == "succeeded"


def test_a_copy_does_not_reuse_the_numbers_of_pruned_generations(source, target):
    echo = echo_of(source)
    echo.run("a")
    echo.run("b")
    prune(source.ledger, 0)
    into_postgres(source.ledger, target.ledger)
    with echo_of(target).foreground("c") as run:
        run.result()
    assert run.info().steps[0].attempts[0].generation == 3


def test_a_target_that_is_not_empty_is_refused_and_neither_changes(source, target):
    mine, theirs = echo_of(source).submit("mine"), echo_of(target).submit("theirs")
    with pytest.raises(Refused, match="not empty"):
        into_postgres(source.ledger, target.ledger)
    assert target.app().runs() == [theirs]
    assert not mine.status().held


def test_a_row_that_postgresql_refuses_leaves_the_target_empty_for_another_try(source, target):
    echo = echo_of(source)
    echo.run("ended")
    run = echo.submit("queued")
    source.ledger.write(lambda tx: tx.execute("UPDATE attempts SET error = :text", text="\0"))
    with pytest.raises(Refused, match="attempts"):
        into_postgres(source.ledger, target.ledger)
    assert target.app().runs() == []
    assert not run.status().held
    source.ledger.write(lambda tx: tx.execute("UPDATE attempts SET error = NULL"))
    assert into_postgres(source.ledger, target.ledger).runs == 2


def test_only_sqlite_is_copied_and_only_to_postgresql(source, target):
    assert "not a PostgreSQL URL" in source.cli("copy", "other.db", code=2).stderr
    assert "on PostgreSQL already" in target.cli("copy", target.database, code=2).stderr


def test_a_copy_that_would_lack_rows_is_refused_and_neither_changes(source, target):
    echo = echo_of(source)
    echo.run("ended")
    run = echo.submit("queued")
    drop_rows = """
        CREATE FUNCTION drop_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
        CREATE TRIGGER drop_rows BEFORE INSERT ON attempts FOR EACH ROW EXECUTE FUNCTION drop_row()"""
    target.ledger.write(lambda tx: tx.execute(drop_rows))
    with pytest.raises(LedgerError, match="0 of the 1 row of attempts"):
        into_postgres(source.ledger, target.ledger)
    assert target.app().runs() == []
    assert not run.status().held


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE attempts RENAME TO old_attempts",
        "CREATE TABLE old_attempts () INHERITS (attempts); INSERT INTO old_attempts SELECT * FROM attempts",
    ],
)
def test_a_backup_that_would_lack_rows_is_not_written(target, change):
    echo_of(target).run("ended")
    target.ledger.write(lambda tx: tx.execute(change))
    with pytest.raises(LedgerError, match="attempts"):
        back_up(target.ledger, target.folder / "copy.db")
    assert list(target.folder.iterdir()) == []


def test_another_programs_table_in_the_source_does_not_stop_a_copy(source, target):
    echo_of(source).submit("queued")
    source.ledger.write(lambda tx: tx.execute("CREATE TABLE _replication (position INTEGER)"))
    assert into_postgres(source.ledger, target.ledger).runs == 1
