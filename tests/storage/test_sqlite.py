"""The ledger on SQLite: opening it, its constraints, its commits, and its errors."""

import contextlib
import logging
import os
import resource
import sqlite3
import stat
import subprocess
import sys
import threading

import pytest

from orchestrator import LedgerError, built_in, system
from orchestrator.ledger import open_ledger
from orchestrator.ledger.connections import close_ledgers, connect
from orchestrator.maintenance import invariants
from orchestrator.storage.sqlite.ledger import PAGE_SIZE
from tests.jobs import Jobs, assert_sound
from tests.storage.apps import gated_effects
from tests.support import missing, until


def test_a_new_ledger_is_private_and_syncs_every_commit(site):
    wanted = {"journal_mode": "wal", "synchronous": 2, "fullfsync": 1, "foreign_keys": 1, "page_size": PAGE_SIZE}
    assert site.ledger.write(lambda tx: {name: tx.value(f"PRAGMA {name}") for name in wanted}) == wanted
    assert [stat.S_IMODE(path.stat().st_mode) for path in (site.home, site.home / "ledger.db")] == [0o700, 0o600]


def newer(path):
    connect(path.parent, str(path)).close()
    with contextlib.closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("UPDATE ledger_format SET version_num = '999'")


def foreign(path):
    with contextlib.closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE recipes (name)")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (newer, "newer release"),
        (foreign, "another program's"),
        (lambda path: path.write_text("hi " * 99), "not a data"),
    ],
)
def test_a_file_that_is_not_our_ledger_is_refused_untouched(site, make, message):
    site.home.mkdir()
    make(path := site.home / "ledger.db")
    before = path.read_bytes(), sorted(os.listdir(site.home))
    refusal = site.cli("worker", "--until-idle", code=2).stderr
    assert message in refusal
    assert refusal.count("\n") == 1
    assert (path.read_bytes(), sorted(os.listdir(site.home))) == before


def test_a_damaged_ledger_says_so(site):
    step = site.app().step(lambda n: n, name="one")
    for n in range(30):
        step.submit(n)
    with site.ledger.read() as tx:
        page, size = tx.value("SELECT rootpage FROM sqlite_master WHERE name = 'runs'"), tx.value("PRAGMA page_size")
    close_ledgers(site.home)
    with (site.home / "ledger.db").open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    assert "damaged" in site.cli("check", code=1).stdout
    assert site.json("runs", code=2)["error"]["code"] == "damaged_ledger"


def test_a_network_file_system_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(system, "_mounts", lambda: [("/", "ext4"), (str(tmp_path), "nfs4")])
    with pytest.raises(LedgerError, match="network file system"):
        open_ledger(tmp_path / "home")


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE runs SET state = 'succeeded'",
        "UPDATE runs SET state = 'odd'",
        "UPDATE tasks SET state = 'claimed'",
        "UPDATE tasks SET state = 'delayed'",
        "UPDATE steps SET state = 'failed'",
        "DELETE FROM runs",
    ],
)
def test_the_schema_rejects_impossible_rows(any_site, change):
    any_site.app().step(lambda: 1, name="one").submit()
    with pytest.raises(Exception, match=r"(?i)constraint"):
        any_site.ledger.write(lambda tx: tx.execute(change))


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ("DELETE FROM tasks", "has no task"),
        ("DELETE FROM attempts WHERE run = 1", "no attempt"),
        ("DELETE FROM evidence", "no evidence"),
        ("UPDATE operations SET state = 'prepared'", "nothing will reconcile"),
        ("UPDATE large_values SET body = 'x'", "does not match its hash"),
    ],
)
def test_check_finds_what_the_constraints_cannot(site, change, problem):
    app = site.app()
    step = app.step(lambda: "x" * 1000, name="one")
    step.run(), app.effect(lambda op: 1, name="pay").run(), step.submit()
    assert_sound(site)
    site.ledger.write(lambda tx: tx.execute(change))
    assert any(problem in line for line in invariants.problems(site.ledger, built_in.hooks()))


def test_a_large_value_is_stored_once(any_site):
    app = any_site.app()
    echo = app.step(lambda text: text, name="echo")

    @app.workflow
    async def flow(text: str) -> str:
        return await echo(await echo(text))

    assert flow.run("é" * 50_000) == "é" * 50_000
    with any_site.ledger.read() as tx:
        assert tx.value("SELECT COUNT(*) FROM large_values") == 1


def test_group_commits_lose_no_update_and_one_failure_affects_no_other_write(site):
    ledger, errors = site.ledger, []
    ledger.write(lambda tx: tx.execute("INSERT INTO schedules (id, fired_for) VALUES ('n', 0)"))

    def add(tx, fails):
        tx.execute("UPDATE schedules SET fired_for = :n", n=tx.value("SELECT fired_for FROM schedules") + 1)
        if fails:
            raise KeyError

    def work(fails):
        for _ in range(50):
            try:
                ledger.write(lambda tx: add(tx, fails))
            except KeyError:
                errors.append(fails)

    threads = [threading.Thread(target=work, args=(n == 0,)) for n in range(8)]
    [thread.start() for thread in threads], work(False), [thread.join() for thread in threads]
    with ledger.read() as tx:
        assert (tx.value("SELECT fired_for FROM schedules"), errors) == (400, [True] * 50)


def test_whoever_waits_for_a_frozen_writer_names_it(site, caplog):
    code = "from orchestrator.ledger import *; open_ledger().write(lambda tx: (print(flush=True), input()))"
    ledger = site.ledger
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    holder = site.adopt(subprocess.Popen([sys.executable, "-c", code], env=site.env, **pipes))
    holder.stdout.readline()
    waiter = threading.Thread(target=ledger.write, args=(lambda tx: None,))
    with caplog.at_level(logging.WARNING):
        waiter.start()
        until(lambda: f"process {holder.pid}" in caplog.text)
    holder.kill()
    waiter.join()


def test_a_worker_finishes_what_a_full_disk_kept_it_from_recording(site):
    if not hasattr(resource, "prlimit"):
        missing("this test needs Linux's prlimit")
    jobs = Jobs(site, gated_effects)
    run, worker = jobs.submit("pay"), jobs.worker(stderr=subprocess.PIPE)
    jobs.reach("in")
    # Every write past the first byte of a file now fails, as on a full disk.
    resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    jobs.open("end")
    assert any("disk is full" in line for line in worker.stderr)
    assert run.state == "running"
    resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert (run.result(60), jobs.marks, worker.poll()) == ("done", ["in"], None)
    assert_sound(site)


def test_a_sqlite_that_is_too_old_is_refused_before_anything_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(LedgerError, match=r"needs 3\.35 or later"):
        connect(tmp_path / "home", str(tmp_path / "home/ledger.db"))
    assert list(tmp_path.iterdir()) == []


def test_a_sqlite_without_json_is_named_as_the_cause(site):
    def lacking(tx):
        raise sqlite3.OperationalError("no such table: json_each")

    with pytest.raises(LedgerError, match="built without JSON"):
        site.ledger.write(lacking)


def test_a_place_where_sqlite_cannot_keep_a_write_ahead_log_is_refused(tmp_path, monkeypatch):
    real = sqlite3.connect
    # This way of locking has no shared memory, so SQLite ignores the request for WAL mode.
    monkeypatch.setattr(sqlite3, "connect", lambda name, **options: real(f"{name}&vfs=unix-dotfile", **options))
    with pytest.raises(LedgerError, match="write-ahead log"):
        connect(tmp_path, str(tmp_path / "ledger.db"))


@pytest.mark.parametrize("inside", ["read", "write"])
def test_rows_that_were_left_unread_do_not_keep_later_transactions_on_an_old_snapshot(site, inside):
    def begin_to_read(tx):
        rows = tx.stream("SELECT name FROM sqlite_master")
        next(rows)
        return rows

    with contextlib.closing(connect(site.home, site.ledger.location)) as ledger:
        with ledger.read() as tx:
            _unread = begin_to_read(tx) if inside == "read" else ledger.write(begin_to_read)
        site.ledger.write(lambda tx: tx.execute("INSERT INTO schedules (id, fired_for) VALUES ('count', 1)"))
        ledger.write(lambda tx: tx.execute("UPDATE schedules SET fired_for = fired_for + 1"))
        with ledger.read() as tx:
            assert tx.value("SELECT fired_for FROM schedules") == 2
