"""`backup` writes a snapshot to one file, in which every unfinished run is held."""

import contextlib
import os
import signal
import sqlite3
import stat
import subprocess
import sys
import threading

import pytest

from orchestrator import LedgerError, RunBlocked, gather, sleep
from orchestrator.agent.memory import Memory
from orchestrator.maintenance.backups import back_up
from tests.jobs import Jobs, assert_sound, kill, operation
from tests.maintenance.apps import notes
from tests.support import Site, until


@pytest.fixture
def restore(tmp_path):
    """Puts a backup in place as the ledger of a new home."""
    sites = []

    def restored(file):
        sites.append(Site(tmp_path / f"restored-{len(sites)}"))
        sites[-1].home.mkdir()
        file.rename(sites[-1].home / "ledger.db")
        return sites[-1]

    yield restored
    for site in sites:
        site.close()


def sums(app):
    @app.step
    def square(n: int) -> int:
        return n * n

    @app.workflow
    async def part(n: int) -> int:
        return sum(await gather(square(n), square(n + 1)))

    @app.workflow
    async def total(n: int) -> int:
        return await part(n) + await part(n + 2)

    return total


def test_backups_taken_under_load_are_sound_and_their_held_runs_can_be_finished(any_site, restore):
    app, stop = any_site.app(), threading.Event()
    total = sums(app)

    def submit():
        latest = total.submit(1)
        while not stop.is_set():
            earlier, latest = latest, total.submit(1)
            earlier.result(timeout=60)

    loaders = [threading.Thread(target=submit) for _ in range(3)]
    made = []

    def has_three_backups():
        backup = back_up(any_site.ledger, any_site.folder / f"{os.urandom(4).hex()}.db")
        made.extend([backup] if 0 < backup.held < backup.runs else [])
        return len(made) == 3

    with app.worker():
        for loader in loaders:
            loader.start()
        try:
            until(has_three_backups)
        finally:
            stop.set()
            for loader in loaders:
                loader.join()
    assert not any(run.status().held for run in app.runs(limit=10_000))
    for backup in made:
        site = restore(backup.file)
        assert_sound(site)
        statuses = [run.status() for run in site.app().runs(limit=10_000)]
        assert len(statuses) == backup.runs
        assert [status.held for status in statuses] == [status.ended_at is None for status in statuses]
        assert sum(status.held for status in statuses) == backup.held
    app = site.app()
    sums(app)
    with app.worker():
        for run in app.runs(name="total", limit=10_000):
            if run.status().held:
                run.resume()
            assert run.result(timeout=60) == 30
    assert_sound(site)


def test_working_on_a_backup_leaves_the_live_worker_alone_and_repeats_no_effect(any_site):
    jobs = Jobs(any_site, notes)
    run, worker = jobs.submit("note"), jobs.worker()
    jobs.reach("published")
    locks = sorted((any_site.home / "locks").iterdir())
    assert any_site.json("backup", "copy.db")["held"] == 1
    copy = ("--database", "copy.db")

    assert [each["state"] for each in any_site.json("workers", *copy)] == ["stopped"]
    jobs.work(*copy)
    shown = any_site.json("show", run.id, *copy)
    assert (shown["held"], shown["operations"][0]["state"]) == (True, "confirmed")
    any_site.cli("resume", run.id, *copy)
    jobs.work(*copy)
    assert any_site.json("wait", run.id, *copy)["result"] == "found"
    any_site.cli("check", *copy)

    assert sorted((any_site.home / "locks").iterdir()) == locks
    assert (run.state, operation(run).state, worker.poll()) == ("running", "prepared", None)
    jobs.open("publish")
    assert run.result(timeout=60) == "done"
    assert jobs.marks == ["drafted", "published"]


def test_running_the_same_call_again_does_not_release_a_run_of_a_backup(site):
    jobs = Jobs(site, notes)
    foreground = site.spawn("run", "slow")
    jobs.reach("slow")
    foreground.send_signal(signal.SIGINT)
    assert foreground.wait() == 130
    jobs.open("slow")
    back_up(site.ledger, site.folder / "copy.db")
    assert site.json("run", "slow", "--database", "copy.db", code=3)["held"]
    assert jobs.marks == ["slow"]


def test_a_backup_of_a_crashed_worker_leaves_the_lock_that_proves_its_death(site):
    jobs = Jobs(site, notes)
    run, worker = jobs.submit("slow"), jobs.worker()
    jobs.reach("slow")
    kill(worker)
    back_up(site.ledger, site.folder / "copy.db")
    jobs.work("--database", "copy.db")
    assert run.state == "interrupted"
    assert jobs.marks == ["slow"]


def test_a_sleeping_run_does_not_wake_in_a_backup_until_it_is_resumed(any_site, restore):
    def define(app):
        @app.workflow
        async def nap() -> str:
            await sleep(3600)
            return "awake"

        return app, nap

    app, nap = define(any_site.app())
    with app.worker():
        original = nap.submit()
        until(lambda: original.state == "waiting")
    site = restore(back_up(any_site.ledger, any_site.folder / "copy.db").file)
    site.ledger.skew = 7200
    app, _ = define(site.app())
    run = app.get_run(original.id)
    with app.worker():
        with pytest.raises(RunBlocked, match="backup"):
            run.result()
        run.resume()
        assert run.result(timeout=60) == "awake"


def test_a_backup_is_private_and_has_the_general_memory_beside_it(any_site):
    Memory(any_site.home).add("Prefers short answers.")
    made = any_site.json("backup", "what? #1.db")
    files = sorted(any_site.folder.iterdir())
    assert [str(file) for file in files] == [made["file"], made["memory"]]
    assert [stat.S_IMODE(file.stat().st_mode) for file in files] == [0o600, 0o600]
    (any_site.folder / "what? #1.memory.db").rename(any_site.folder / "memory.db")
    assert [entry.text for entry in Memory(any_site.folder).entries()] == ["Prefers short answers."]


@pytest.mark.parametrize("taken", ["copy.db", "copy.memory.db", "copy.db-wal"])
def test_a_backup_never_replaces_a_file(site, taken):
    site.write(taken, "mine")
    assert site.json("backup", "copy.db", code=2)["error"]["code"] == "file_exists"
    assert {file.name: file.read_text() for file in site.folder.iterdir()} == {taken: "mine"}


def test_a_backup_that_fails_leaves_nothing(site):
    with pytest.raises(LedgerError, match="No such file"):
        back_up(site.ledger, site.folder / "missing" / "copy.db")
    (site.home / "memory.db").write_text("not a database" * 100)
    with pytest.raises(LedgerError, match="damaged"):
        back_up(site.ledger, site.folder / "copy.db")
    assert list(site.folder.iterdir()) == []


def test_a_damaged_ledger_is_not_backed_up(site):
    sums(site.app()).run(1)
    site.ledger.close()
    connection = sqlite3.connect(site.home / "ledger.db")
    (page,) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'attempts'").fetchone()
    (size,) = connection.execute("PRAGMA page_size").fetchone()
    connection.close()
    with open(site.home / "ledger.db", "r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    assert site.json("backup", "copy.db", code=2)["error"]["code"] == "damaged_ledger"
    assert list(site.folder.iterdir()) == []


def test_a_backup_includes_a_memory_whose_writer_was_killed(site, tmp_path):
    ledger = site.ledger
    code = """if True:
        import os, sqlite3, sys
        memory = sqlite3.connect(sys.argv[1], isolation_level=None)
        memory.executescript("CREATE TABLE kept (text); BEGIN; INSERT INTO kept VALUES (zeroblob(5000000))")
        os._exit(0)"""
    subprocess.run([sys.executable, "-c", code, site.home / "memory.db"], check=True)
    assert (site.home / "memory.db-journal").exists()
    with contextlib.closing(sqlite3.connect(back_up(ledger, tmp_path / "backup.db").memory)) as copy:
        assert copy.execute("SELECT COUNT(*) FROM kept").fetchall() == [(0,)]
