"""Hosts that lack something: free file descriptors, time zone files, a safe file system, or a full fsync."""

import contextlib
import errno
import fcntl
import logging
import os
import resource
import shutil
import sqlite3
import subprocess
import sys
import threading
import zoneinfo

import pytest

from examples.effects import atomic_file
from orchestrator import InvalidInput, Operation, system
from orchestrator.agent import notes
from orchestrator.agent.memory import Memory
from orchestrator.errors import LedgerError, LedgerUnavailable
from orchestrator.inventory import export
from orchestrator.ledger import generations
from orchestrator.ledger.connections import connect
from orchestrator.maintenance.backups import back_up
from orchestrator.shell import monitor
from orchestrator.storage.sqlite.notifier import Notifier
from orchestrator.storage.sqlite.transaction import SqliteTransaction
from orchestrator.values import tagged
from orchestrator.workers.cron import Cron
from orchestrator.workers.generation import Generation
from tests.jobs import outcomes
from tests.storage.apps.archiving import read_files
from tests.support import missing, until


@contextlib.contextmanager
def no_descriptors():
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


def test_with_no_descriptor_free_the_ledger_is_unavailable_and_then_works_again(site):
    ledger = site.ledger

    def read():
        with ledger.read(), ledger.read() as second:
            return second.value("SELECT COUNT(*) FROM runs")

    uses = (read, lambda: ledger.write(lambda tx: None), lambda: Generation(ledger, 30, [], False).sign_off())
    for _ in ("connected", "closed"):
        for use in uses:
            with pytest.raises(LedgerUnavailable, match=r"(?i)too many open files"), no_descriptors():
                use()
        for use in uses:
            use()
        ledger.close()


def test_a_lock_that_cannot_be_checked_counts_as_held(tmp_path):
    with contextlib.closing(system.FileLock(tmp_path / "lock")) as lock:
        lock.acquire()
        with no_descriptors():
            answer = system.is_locked(lock.path)
    assert (answer, system.is_locked(lock.path), system.is_locked(tmp_path / "none")) == (True, False, None)


def test_a_listener_that_began_with_no_descriptor_free_is_woken_later(tmp_path):
    woken, other = threading.Event(), Notifier(tmp_path / "bells")
    with contextlib.ExitStack() as listening:
        with no_descriptors():
            listening.enter_context(Notifier(tmp_path / "bells").listen(lambda news: woken.set()))
        until(lambda: other.notify(True) or woken.is_set(), timeout=20)


def test_a_command_is_followed_to_its_end_though_its_worker_had_no_descriptor_free(site):
    if not hasattr(resource, "prlimit"):
        missing("this test needs Linux's prlimit")
    # After the gate opens, the command runs long enough for its worker to poll the output several times.
    script = "touch began; until [ -e gate ]; do sleep 0.02; done; sleep 0.3"
    run = site.app().get_run(site.json("exec", "--detach", "--", "sh", "-c", script)["id"])
    worker = site.spawn("worker")
    until((site.folder / "began").exists)
    limits = resource.prlimit(worker.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(worker.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
    (site.folder / "gate").touch()
    until(lambda: list(site.home.glob("commands/*/1/status")))
    resource.prlimit(worker.pid, resource.RLIMIT_NOFILE, limits)
    assert run.result(20)["exit_code"] == 0
    assert (outcomes(run), worker.poll()) == (["succeeded"], None)


def test_a_generation_makes_its_deleted_lock_again_so_that_its_death_can_be_proved(any_site):
    ledger = any_site.ledger
    generation = Generation(ledger, 30, [], False)

    def state():
        with ledger.read() as tx:
            return generations.seen_as(ledger, generations.unended(tx)[0], tx)

    shutil.rmtree(any_site.home / "locks")
    generation.keep_lock()
    assert state() == "alive"
    generation._lock.close()
    assert state() == "dead"


def test_a_generation_that_cannot_make_its_lock_because_the_home_is_gone_says_so(any_site):
    ledger = any_site.ledger
    generation = Generation(ledger, 30, [], False)
    shutil.rmtree(any_site.home)
    for make_lock in (generation.keep_lock, lambda: Generation(ledger, 30, [], False)):
        with pytest.raises(LedgerError, match="was deleted, moved or replaced") as raised:
            make_lock()
        assert raised.value.code == "ledger_gone"
    generation._lock.close()


def test_a_command_whose_lock_was_deleted_still_counts_as_running(site):
    script = "touch began; until [ -e gate ]; do sleep 0.02; done"
    client = site.spawn("exec", "--", "sh", "-c", script)
    until((site.folder / "began").exists)
    try:
        (lock,) = site.home.glob("locks/operation-*")
        client.kill()
        shutil.rmtree(site.home / "locks")
        until(lambda: system.is_locked(lock), timeout=10)
    finally:
        (site.folder / "gate").touch()
    until(lambda: not lock.exists())


def test_nobody_else_writes_the_memory_while_a_writer_s_process_reads_its_file(tmp_path):
    memory = Memory(tmp_path)
    memory.add("first")
    code = "import sys; from orchestrator.agent import memory as m; m._LOCK_TIMEOUT = 0; m.Memory(sys.argv[1]).add('x')"
    with memory._open():
        read_files(tmp_path)
        other = subprocess.run([sys.executable, "-c", code, tmp_path], capture_output=True, text=True, check=False)
    assert "locked" in other.stderr
    assert [entry.text for entry in memory.entries()] == ["first"]


@pytest.mark.parametrize("kind", ["virtiofs", "9p", "fuse.grpcfuse", "fakeowner", "vboxsf", "ext4"])
def test_a_folder_that_is_shared_with_the_host_gets_one_warning(tmp_path, monkeypatch, caplog, kind):
    monkeypatch.setattr(system, "_mounts", lambda: [("/", "overlay"), (str(tmp_path), kind)])
    with caplog.at_level(logging.WARNING):
        for _ in range(2):
            connect(tmp_path, str(tmp_path / "ledger.db")).close()
    warnings = [text for text in caplog.messages if kind in text and "damaged" in text and "named volume" in text]
    assert len(warnings) == len(caplog.messages) == (kind != "ext4")


@pytest.fixture
def flushed(monkeypatch):
    """The inodes that were given macOS's F_FULLFSYNC."""
    inodes, real = set(), fcntl.fcntl
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(
        fcntl, "fcntl", lambda fd, what, *rest: inodes.add(os.fstat(fd).st_ino) if what == 51 else real(fd, what, *rest)
    )
    return inodes


@pytest.mark.parametrize("what", ["note", "status", "backup", "sums", "bagit", "example"])
def test_what_must_survive_a_power_cut_is_flushed_from_the_drive_s_cache(site, tmp_path, flushed, what):
    (out := tmp_path / "out").mkdir()
    if what == "note":
        notes.write(out, notes.identity(out), "key", "Title", "Body")
    elif what == "status":
        monitor.write_durably(f"{out}/status", {"code": 0})
    elif what == "backup":
        back_up(site.ledger, out / "backup.db")
    elif what == "example":
        atomic_file.write_file.fn(Operation("key"), out / "report", b"text")
    else:
        site.write("file", "text")
        site.cli("inventory", "scan", site.folder)
        export.export(site.ledger, site.folder, None, what, out / "export")
    written = [out, *out.rglob("*")]
    assert len(written) > 1
    assert [path for path in written if path.stat().st_ino not in flushed] == []


@pytest.mark.parametrize(("code", "falls_back"), [(errno.ENOTSUP, True), (errno.EIO, False)])
def test_only_a_drive_that_has_no_full_sync_gets_a_plain_one(monkeypatch, code, falls_back):
    def refuse(fd, command):
        raise OSError(code, os.strerror(code))

    synced = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", refuse)
    monkeypatch.setattr(os, "fsync", synced.append)
    with contextlib.nullcontext() if falls_back else pytest.raises(OSError, match="Input/output"):
        system.flush(7)
    assert synced == [7] * falls_back


def test_without_zone_files_utc_works_and_another_zone_says_what_to_install(monkeypatch):
    for name in ["tzdata", *(name for name in sys.modules if name.startswith("tzdata."))]:
        monkeypatch.setitem(sys.modules, name, None)
    zoneinfo.reset_tzpath([])
    zoneinfo.ZoneInfo.clear_cache(only_keys=["UTC", "Asia/Tokyo"])
    try:
        assert Cron("0 1 * * *", "UTC").latest(0, 86400) == 3600
        with pytest.raises(InvalidInput, match="pip install tzdata"):
            Cron("0 1 * * *", "Asia/Tokyo")
        assert tagged.loads('{"$":"datetime","v":"1970-01-01T01:00:00+00:00[UTC]"}').timestamp() == 3600
    finally:
        zoneinfo.reset_tzpath()


def test_an_index_that_sqlite_3_44_cannot_check_in_a_read_is_checked_in_a_write(site, monkeypatch):
    real = SqliteTransaction.all
    said = (
        "unable to validate the inverted index for FTS5 table main.inventory_words:"
        " attempt to write a readonly database"
    )
    if sqlite3.sqlite_version_info[:2] != (3, 44):
        monkeypatch.setattr(
            SqliteTransaction,
            "all",
            lambda tx, sql, **params: [(said,)] if "integrity_check" in sql else real(tx, sql, **params),
        )
    site.ledger.write(lambda tx: tx.execute("INSERT INTO inventory_words (rowid, words) VALUES (1, 'some words')"))
    assert site.ledger.damage() == []
    site.ledger.write(lambda tx: tx.execute("UPDATE inventory_words_data SET block = x'ffffffff' WHERE id > 10"))
    assert site.ledger.damage() == ["malformed inverted index for FTS5 table main.inventory_words"]
