"""A SQLite ledger whose files are read, deleted or replaced while it is in use."""

import contextlib
import os
import shutil
import sqlite3
import subprocess
import sys

import pytest

from orchestrator import LedgerError, system
from orchestrator.errors import LedgerUnavailable
from orchestrator.ledger.connections import close_ledgers, connect
from orchestrator.maintenance.backups import back_up
from orchestrator.storage.sqlite import files
from tests.jobs import assert_sound
from tests.storage.apps import archiving
from tests.support import ROOT, until

FILES = ["ledger.db", "ledger.db-wal", "ledger.db-shm", "ledger.db-lock"]
APP = ("--app", archiving.__file__)


def in_another_program(site, script="SELECT COUNT(*) FROM runs"):
    """Runs plain SQLite, which deletes the WAL when it exits, unless it finds another process's lock."""
    code = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.executescript(sys.argv[2]); c.close()"
    subprocess.run([sys.executable, "-S", "-c", code, site.home / "ledger.db", script], check=True)


def count(ledger):
    with ledger.read() as tx:
        return tx.value("SELECT COUNT(*) FROM schedules")


def add(ledger, meanwhile=lambda: None):
    sql = "INSERT INTO schedules (id, fired_for) VALUES (hex(randomblob(8)), 0)"
    ledger.write(lambda tx: (tx.execute(sql), meanwhile()))


def replace(path):
    shutil.copy(path, f"{path}.new")
    os.replace(f"{path}.new", path)


def test_a_step_that_reads_the_whole_home_ends_and_harms_nothing(site):
    run = site.app().get_run(site.json("submit", *APP, "nightly")["id"])
    close_ledgers(site.home)  # so that the worker is alone
    site.spawn("worker", *APP)
    until((site.folder / "archived").exists, timeout=20)
    in_another_program(site)
    assert (site.home / "ledger.db-wal").exists()
    run.signal("go")
    assert run.result(60) == 1  # the worker's pipe was among what it read
    assert (site.folder / "paid").read_text() == "paid\n"
    assert_sound(site)


def test_a_read_keeps_its_snapshot_though_its_process_reads_the_files_and_another_checkpoints(site):
    site.ledger.write(archiving.make_accounts)
    with site.ledger.read() as tx:
        tx.value("SELECT COUNT(*) FROM runs")
        archiving.read_files(site.home)
        in_another_program(site, "UPDATE accounts SET balance = balance + 1; PRAGMA wal_checkpoint;" * 3)
        assert tx.value("SELECT SUM(balance) FROM accounts") == 0
    in_another_program(site, "PRAGMA wal_checkpoint(TRUNCATE)")
    assert (site.home / "ledger.db-wal").stat().st_size == 0


def test_processes_that_keep_reading_the_home_lose_no_commit_and_see_whole_snapshots(site):
    site.ledger.write(archiving.make_accounts)
    close_ledgers(site.home)
    command = [sys.executable, "-m", "tests.storage.apps.archiving", "150"]
    processes = [site.adopt(subprocess.Popen(command, env=site.env, cwd=ROOT)) for _ in range(3)]
    while any(process.poll() is None for process in processes):
        in_another_program(site)
    assert [process.returncode for process in processes] == [0, 0, 0]
    with site.ledger.read() as tx:
        assert tx.one("SELECT SUM(balance), SUM(moves) FROM accounts") == (0, 3 * 150 * 20)
    assert_sound(site)


def test_the_locks_outlast_a_fork_and_the_child_keeps_none(site):
    ledger, (hold, release) = site.ledger, os.pipe()
    add(ledger)
    if (child := os.fork()) == 0:
        os.close(release)
        os._exit(len(os.read(hold, 1)))
    try:
        add(ledger)
        archiving.read_files(site.home)
        in_another_program(site)
        add(ledger)
        assert (site.home / "ledger.db-wal").exists()
        ledger.close()
        assert not (site.home / "ledger.db-wal").exists()
    finally:
        os.close(release), os.close(hold), os.waitpid(child, 0)
    assert count(ledger) == 3


def test_closing_the_ledger_leaves_the_locks_of_the_user_s_own_connection(site):
    add(site.ledger)
    with contextlib.closing(sqlite3.connect(site.home / "ledger.db")) as own:
        own.execute("SELECT COUNT(*) FROM runs").fetchall()
        close_ledgers(site.home)
        in_another_program(site)
        assert (site.home / "ledger.db-wal").exists()


def test_the_last_process_to_exit_leaves_the_whole_ledger_in_one_file(site):
    site.cli("submit", *APP, "nightly")
    assert sorted(os.listdir(site.home)) == ["ledger.db", "ledger.db-lock"]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("lose", [os.unlink, replace])
def test_no_commit_is_reported_once_a_file_is_lost(site, name, lose):
    ledger = site.ledger
    add(ledger)
    until(lambda: count(ledger) and ledger._files._verified_state)  # from here on, it checks the folder's ctime first
    with pytest.raises(LedgerError, match=f"{name} was deleted, moved or replaced") as during:
        add(ledger, meanwhile=lambda: lose(site.home / name))
    assert not isinstance(during.value, LedgerUnavailable)
    with pytest.raises(LedgerError, match="was deleted"):
        add(ledger, meanwhile=lambda: pytest.fail("it wrote again"))


@pytest.mark.parametrize("lose", [shutil.rmtree, lambda home: (home / "ledger.db-wal").unlink()], ids=["home", "wal"])
def test_a_worker_whose_files_were_deleted_stops_before_its_next_effect(site, lose):
    site.cli("submit", *APP, "pay_after_gate")
    worker = site.spawn("worker", *APP, stderr=subprocess.PIPE)
    until((site.folder / "waiting").exists)
    lose(site.home)
    (site.folder / "gate").touch()
    assert "was deleted, moved or replaced" in worker.communicate(timeout=20)[1]
    assert worker.returncode != 0
    assert not (site.folder / "paid").exists()


def test_the_commits_in_a_deleted_wal_are_saved_and_nobody_opens_the_ledger_until_then(site, monkeypatch):
    monkeypatch.setattr(files, "_STALE_TIMEOUT", 0)
    old = site.ledger
    add(old), add(old)
    (site.home / "ledger.db-wal").unlink()
    with pytest.raises(LedgerUnavailable, match="still has the old one open"):
        connect(site.home, old.location)
    assert count(site.ledger) == 2
    assert_sound(site)


@pytest.mark.parametrize("has_locks", [True, False], ids=["ofd", "posix"])
def test_closing_stale_connections_leaves_the_new_files_alone(site, monkeypatch, has_locks):
    if not has_locks:
        monkeypatch.setattr(system, "_OFD_SETLK", -1)
    old = site.ledger
    add(old)
    for name in ("ledger.db-wal", "ledger.db-shm"):
        replace(site.home / name)
    before = [(site.home / name).stat() for name in FILES[:3]]
    old.close()
    after = [(site.home / name).stat() for name in FILES[:3]]
    assert [(each.st_size, each.st_mtime_ns) for each in after] == [(each.st_size, each.st_mtime_ns) for each in before]


@pytest.mark.parametrize("closed", [False, True], ids=["open", "closed"])
@pytest.mark.parametrize(
    "lose",
    [shutil.rmtree, lambda home: home.rename(home.with_name("moved")), lambda home: (home / "ledger.db").unlink()],
    ids=["deleted", "moved", "database"],
)
def test_a_client_goes_on_with_a_new_home_and_its_old_runs_say_so(site, lose, closed):
    step = site.app().step(lambda: 1, name="one")
    old = step.submit()
    if closed:  # as after a fork. The new file may then get the same inode.
        site.ledger.close()
    lose(site.home)
    site.cli("submit", *APP, "nightly")
    new = step.submit()
    for use in (old.status, old.info, old.cancel, lambda: old.result(0)):
        with pytest.raises(LedgerError, match="was deleted, moved or replaced"):
            use()
    with contextlib.closing(sqlite3.connect(site.home / "ledger.db")) as others:
        assert others.execute("SELECT id FROM runs ORDER BY n").fetchall()[1:] == [(new.id,)]
    assert_sound(site)


def test_a_backup_that_is_moved_over_a_live_ledger_is_not_mixed_with_the_old_wal(site, tmp_path):
    back_up(site.ledger, backup := tmp_path / "backup.db")
    content = backup.read_bytes()
    add(site.ledger)
    backup.replace(site.home / "ledger.db")
    with pytest.raises(LedgerError, match="belongs to the database that was there before"):
        count(site.ledger)
    assert (site.home / "ledger.db").read_bytes() == content
