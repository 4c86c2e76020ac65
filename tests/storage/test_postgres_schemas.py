"""A ledger in a database with other schemas, and other ledgers."""

import contextlib

import psycopg
import pytest

from orchestrator import LedgerError
from orchestrator.ledger import events
from orchestrator.ledger.connections import connect
from orchestrator.maintenance.backups import back_up
from orchestrator.maintenance.copier import into_postgres
from orchestrator.storage.database import FORMAT
from tests.released import ledgers
from tests.storage.pooler import pooler
from tests.support import Site, until

TABLES = "SELECT schemaname, tablename FROM pg_tables WHERE schemaname = 'tester'"
# The tests' user is `tester`, so this schema comes before `public` on the default search path.
EARLIER_SCHEMAS = ["CREATE SCHEMA tester", "CREATE SCHEMA tester; CREATE TABLE tester.runs (miles integer)"]


def execute(site, sql):
    with psycopg.connect(site.database) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else None


def one_of(site):
    return site.app().step(lambda: 1, name="one")


@pytest.mark.parametrize("earlier", EARLIER_SCHEMAS)
def test_a_ledger_later_on_the_search_path_is_used_and_backed_up_whole(postgres_site, earlier):
    first = one_of(postgres_site).submit()
    execute(postgres_site, earlier)
    before = execute(postgres_site, TABLES)
    second = one_of(postgres_site).submit()  # on the connection that was already open
    with contextlib.closing(connect(postgres_site.home, postgres_site.database)) as ledger:
        made = back_up(ledger, postgres_site.folder / "copy.db")
    with contextlib.closing(Site(postgres_site.folder, str(made.file))) as restored:
        assert {run.id for run in restored.app().runs()} == {first.id, second.id}
    assert (made.runs, execute(postgres_site, TABLES)) == (2, before)


def test_a_ledger_later_on_the_search_path_takes_a_whole_copy(site, postgres_site):
    run = one_of(site).submit()
    execute(postgres_site, EARLIER_SCHEMAS[0])
    assert into_postgres(site.ledger, postgres_site.ledger).runs == 1
    assert [each.id for each in postgres_site.app().runs()] == [run.id]


def test_a_ledger_later_on_the_search_path_is_migrated_where_it_is(tmp_path, postgres):
    site = Site(tmp_path, postgres.url(postgres.new_database()))
    ledgers.restore(site, ledgers.HERE / "format_1")
    execute(site, "UPDATE generations SET state = 'stopped', ended_at = 1")
    execute(site, EARLIER_SCHEMAS[1])
    with pooler(postgres, site.database, "transaction") as url, pytest.raises(LedgerError, match="through a pooler"):
        connect(site.home, url)
    connect(site.home, site.database).close()
    assert execute(site, "SELECT version_num FROM public.ledger_format") == [(str(FORMAT),)]
    assert execute(site, TABLES) == [("tester", "runs")]


def test_no_second_ledger_is_made_for_a_user_who_may_not_use_the_first(postgres_site, postgres):
    execute(postgres_site, f"CREATE USER guest PASSWORD '{postgres.PASSWORD}'")
    execute(postgres_site, "ALTER SCHEMA public RENAME TO jobs; REVOKE ALL ON SCHEMA jobs FROM PUBLIC")
    execute(postgres_site, "CREATE SCHEMA tester AUTHORIZATION guest")
    url = f"{postgres_site.database.replace('tester:', 'guest:')}?options=-csearch_path%3Djobs,tester"
    with pytest.raises(LedgerError, match="permission denied for schema jobs"):
        connect(postgres_site.home, url)
    assert execute(postgres_site, TABLES) == []


def test_two_ledgers_in_one_database_share_no_lock_and_no_notification(postgres_site):
    heard, ours = [], postgres_site.ledger
    execute(postgres_site, 'CREATE SCHEMA "Their-jobs"')
    url = f"{postgres_site.database}?options=-csearch_path%3D%22Their-jobs%22"
    with (
        contextlib.closing(Site(postgres_site.folder, url)) as theirs,
        contextlib.closing(connect(postgres_site.home, postgres_site.database)) as peer,
        peer.listen(heard.append),
    ):
        until(lambda: heard == [True])
        one_of(theirs).submit()
        ours.write(lambda tx: tx.emit(events.TASK_DELAYED, 0))
        until(lambda: heard[1:] and heard[-1])
        assert heard == [True, True]
        assert postgres_site.app().runs() == []

        def free_for(tx):
            tx.lock("inventories")
            return [other.write(lambda tx: tx.try_lock("inventories")) for other in (peer, theirs.ledger)]

        assert ours.write(free_for) == [False, True]
