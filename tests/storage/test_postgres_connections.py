"""A process's connections to PostgreSQL: how many there are, their settings, and when none can be opened."""

import contextlib
import gc
import os
import resource
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from orchestrator.errors import LedgerUnavailable
from orchestrator.ledger.connections import connect
from orchestrator.storage.postgres import PostgresLedger, server
from tests.support import until

DOCUMENTED = 13
LOCK_THE_ROW = "UPDATE schedules SET fired_for = fired_for + 1 WHERE id = 'row'"


@pytest.fixture
def ledger(postgres_site):
    postgres_site.ledger.write(lambda tx: tx.execute("INSERT INTO schedules (id, fired_for) VALUES ('row', 0)"))
    return postgres_site.ledger


@pytest.fixture
def backends(postgres_site):
    """A function that lists the ids of the server processes that serve the ledger."""
    with psycopg.connect(postgres_site.database, autocommit=True) as connection:
        sql = (
            "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'orchestrator'"
        )
        yield lambda condition="true": [pid for (pid,) in connection.execute(f"{sql} AND {condition}")]


@contextlib.contextmanager
def behind_a_row_lock(site, backends, writers):
    """Yields threads for the test's own use, while `writers` others wait. Each of those must commit in the end."""
    with ThreadPoolExecutor(writers + 8) as threads:
        with psycopg.connect(site.database) as blocker:
            blocker.execute(LOCK_THE_ROW)
            writes = [threads.submit(site.ledger.write, lambda tx: tx.execute(LOCK_THE_ROW)) for _ in range(writers)]
            until(lambda: len(backends("wait_event_type = 'Lock'")) >= 8)
            yield threads
        assert [write.result() for write in writes] == [1] * writers


def read_one(ledger):
    with ledger.read() as tx:
        return tx.value("SELECT 1")


def test_threads_behind_a_row_lock_keep_to_the_limit_and_heartbeats_go_on(postgres_site, ledger, backends):
    beats = set()

    def heard(times):
        assert len(backends()) <= DOCUMENTED + 1
        with ledger.read() as tx:
            beats.add(tx.value("SELECT heartbeat_at FROM generations"))
        return len(beats) >= times

    with postgres_site.app().worker(lease=2), behind_a_row_lock(postgres_site, backends, 128):
        until(lambda: heard(7))


def test_an_urgent_write_gets_through_while_other_urgent_writes_wait_for_a_lock(postgres_site, ledger, backends):
    begun = set()

    def write_urgently(number):
        return ledger.write_urgently(lambda tx: begun.add(number) or tx.execute(LOCK_THE_ROW))

    with behind_a_row_lock(postgres_site, backends, 16) as threads:
        waiting = [threads.submit(write_urgently, number) for number in range(3)]
        until(lambda: len(begun) == 3)
        assert threads.submit(ledger.write_urgently, lambda tx: tx.value("SELECT 1")).result(60) == 1
        assert not any(each.done() for each in waiting)
    assert [each.result() for each in waiting] == [1, 1, 1]
    with ledger.read() as tx:
        assert tx.value("SELECT fired_for FROM schedules") == 1 + 16 + 3


def test_threads_that_hold_every_connection_can_each_read_and_write_inside_their_read(ledger, backends):
    all_taken, used = threading.Barrier(10), set()

    def write(tx):
        tx.execute(LOCK_THE_ROW)
        used.update(backends())
        return read_one(ledger)

    def nest(_):
        with ledger.read():
            all_taken.wait(60)
            return read_one(ledger) + ledger.write(write)

    with ThreadPoolExecutor(10) as threads:
        assert list(threads.map(nest, range(10))) == [2] * 10
    assert len(used) <= DOCUMENTED


@pytest.mark.parametrize(
    ("query", "variables", "timeout", "idle"),
    [
        ("", {}, "5", "5"),
        ("", {"PGCONNECT_TIMEOUT": "21"}, "21", "5"),
        ("?connect_timeout=22", {"PGCONNECT_TIMEOUT": "21"}, "22", "5"),
        ("", {"PGSERVICE": "jobs"}, "23", "77"),
        ("?service=jobs&keepalives_idle=78", {"PGCONNECT_TIMEOUT": "21"}, "23", "78"),
    ],
)
def test_libpqs_variables_and_service_files_override_our_defaults(
    postgres_site, monkeypatch, query, variables, timeout, idle
):
    services = postgres_site.write("services", "[jobs]\nconnect_timeout=23\nkeepalives_idle=77\n")
    monkeypatch.delenv("PGCONNECT_TIMEOUT", raising=False)
    for name, value in {"PGSERVICEFILE": str(services), **variables}.items():
        monkeypatch.setenv(name, value)
    with contextlib.closing(connect(postgres_site.home, postgres_site.database + query)) as ledger, ledger.read() as tx:
        used = tx.cursor.connection.info.get_parameters()
    assert (used["connect_timeout"], used["keepalives_idle"]) == (timeout, idle)


@contextlib.contextmanager
def no_descriptors():
    gc.collect()  # so that no forgotten file is closed meanwhile
    limits, taken = resource.getrlimit(resource.RLIMIT_NOFILE), []
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(map(int, os.listdir("/dev/fd"))) + 8, limits[1]))
    try:
        with contextlib.suppress(OSError):
            while True:
                taken.append(os.open(os.devnull, os.O_RDONLY))
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
        for descriptor in taken:
            os.close(descriptor)


def test_with_no_descriptors_the_ledger_is_unavailable_and_then_recovers(postgres_site, ledger, monkeypatch):
    monkeypatch.setattr(PostgresLedger._retry, "__defaults__", (0.1,))
    heard, tries, real_connect = [], [], server.Server.connect
    monkeypatch.setattr(
        server.Server, "connect", lambda self: tries.append(threading.current_thread().name) or real_connect(self)
    )
    ledger.close()
    with contextlib.ExitStack() as listening:
        with no_descriptors():
            with pytest.raises(LedgerUnavailable, match="Too many open files"):
                read_one(ledger)
            with pytest.raises(LedgerUnavailable, match="ulimit"):
                ledger.write(lambda tx: tx.execute(LOCK_THE_ROW))
            listening.enter_context(ledger.listen(heard.append))
            until(lambda: tries.count("orchestrator-notify") >= 2, timeout=20)
        until(lambda: heard == [True])
    assert ledger.write(lambda tx: tx.execute(LOCK_THE_ROW)) == 1


def test_a_heartbeat_keeps_its_connection_when_no_other_can_be_opened(ledger, monkeypatch):
    def beat():
        return ledger.write_urgently(lambda tx: tx.value("SELECT pg_backend_pid()"))

    monkeypatch.setattr(PostgresLedger._retry, "__defaults__", (0.1,))
    first = beat()
    with no_descriptors():
        with pytest.raises(LedgerUnavailable):
            read_one(ledger)
        assert beat() == first
