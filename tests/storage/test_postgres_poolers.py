"""The ledger behind PgBouncer."""

import contextlib
import threading

import psycopg
import pytest

from orchestrator import LedgerError, gather
from orchestrator.ledger.connections import connect
from orchestrator.maintenance.backups import back_up
from tests.jobs import assert_sound
from tests.storage.pooler import pooler
from tests.support import Site, until

LEFT_BEHIND = """
    SELECT name, setting FROM pg_settings UNION ALL SELECT 'prepared', name FROM pg_prepared_statements
    UNION ALL SELECT 'listening', pg_listening_channels() UNION ALL SELECT 'cursor', name FROM pg_cursors
    UNION ALL SELECT 'lock', mode FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()"""


def seen_by_other_clients(url, backends):
    """The state of all of the pool's server connections."""
    with contextlib.ExitStack() as stack:
        clients = [stack.enter_context(psycopg.connect(url)) for _ in range(backends)]
        return {row for client in clients for row in client.execute(LEFT_BEHIND)}


@pytest.mark.parametrize(("backends", "round_robin"), [(1, 0), (2, 1), (4, 0)])
def test_transaction_mode_works_and_leaves_nothing_for_other_clients(tmp_path, postgres, backends, round_robin):
    name = postgres.new_database()
    postgres.execute(f"ALTER DATABASE {name} SET synchronous_commit = off")
    settings = {"default_pool_size": backends, "server_round_robin": round_robin}
    with pooler(postgres, postgres.url(name), "transaction", **settings) as url:
        before = seen_by_other_clients(url, backends)
        with contextlib.closing(Site(tmp_path, url)) as site:
            app = site.app()

            @app.step(concurrency=2)
            def echo(text: str) -> str:
                return text

            @app.workflow
            async def echoes(texts: list[str]) -> list[str]:
                return list(await gather(*map(echo, texts)))

            texts = ["it's", "$1", "back\\slash", "-- ;", "é" * 9000]
            earlier = set(threading.enumerate())
            with app.worker():
                assert echoes.submit(texts).result(timeout=60) == texts
                until(lambda: "orchestrator-notify" not in [each.name for each in set(threading.enumerate()) - earlier])
            assert site.ledger.write(lambda tx: tx.value("SHOW synchronous_commit")) == "on"
            assert back_up(site.ledger, site.folder / "copy.db").runs == 1
            assert_sound(site)
        assert seen_by_other_clients(url, backends) ^ before == set()


def test_a_worker_in_transaction_mode_finds_what_another_process_submits(postgres_site, postgres):
    submit = postgres_site.app().step(lambda: 1, name="one").submit
    with (
        pooler(postgres, postgres_site.database, "transaction") as url,
        contextlib.closing(Site(postgres_site.folder, url)) as site,
    ):
        app = site.app()
        app.step(lambda: 1, name="one")
        with app.worker():
            assert [submit().result(timeout=60) for _ in range(2)] == [1, 1]


def test_in_session_mode_a_commit_still_wakes_another_process(postgres_site, postgres):
    heard = []
    with (
        pooler(postgres, postgres_site.database, "session") as url,
        contextlib.closing(connect(postgres_site.home, url)) as other,
        contextlib.closing(Site(postgres_site.folder, url)) as site,
        other.listen(heard.append),
    ):
        until(lambda: heard == [True])
        site.app().step(lambda: 1, name="one").submit()
        until(lambda: heard == [True, False])


@pytest.mark.parametrize(
    ("mode", "query", "hint"),
    [("statement", "", "pool_mode"), ("transaction", "?options=-csearch_path%3Djobs", "ALTER ROLE")],
)
def test_what_a_pooler_cannot_do_is_refused_with_a_hint(postgres_site, postgres, mode, query, hint):
    with pooler(postgres, postgres_site.database, mode) as url, pytest.raises(LedgerError) as refusal:
        connect(postgres_site.home, url + query)
    assert hint in refusal.value.hint
