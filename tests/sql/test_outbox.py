import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import create_engine, event, text
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, scoped_session, sessionmaker

from orchestrator import App, InvalidInput, RunCancelled, RunFailed, RunNotFound
from orchestrator.sql import Database, outbox
from orchestrator.testing import Harness
from tests.jobs import Jobs, assert_sound
from tests.sql.apps import credits
from tests.sql.shop import orders
from tests.support import prune, until


def test_one_session_starts_exactly_the_runs_that_its_transactions_and_savepoints_commit(shop):
    kept = []
    with Session(shop.engine) as session:
        with session.begin_nested():  # on SQLite, releasing a savepoint that comes first would commit
            lost = shop.db.submit(session, shop.fulfil, 1)
        session.rollback()
        kept.append(shop.db.submit(session, shop.fulfil, order=2))
        session.execute(orders.insert().values(run=kept[0].id))
        savepoint = session.begin_nested()
        shop.db.submit(session, shop.fulfil, 3)
        savepoint.rollback()
        with session.begin_nested():
            kept.append(shop.db.submit(session, shop.fulfil, 4))
        assert shop.app.runs() == []
        session.commit()
        assert shop.app.runs() == kept[::-1]
        shop.db.submit(session, shop.fulfil, 5)
        session.close()
        kept.append(shop.db.submit(session, shop.credit, 6))
        session.commit()
    assert (shop.app.runs(), shop.rows("outbox")) == (kept[::-1], 0)
    with shop.app.worker():
        assert max(run.result(30) for run in kept) == 12
    with pytest.raises(RunNotFound, match="was rolled back"):
        lost.status()


def test_a_session_that_joined_an_outer_transaction_starts_nothing_by_its_own_commit(shop):
    with shop.engine.connect() as connection:
        connection.begin()
        with Session(connection, join_transaction_mode="create_savepoint") as session, session.begin():
            shop.db.submit(session, shop.fulfil, 1)
        connection.rollback()
    assert (shop.app.runs(), shop.rows("outbox")) == ([], 0)


def test_a_commit_that_sqlite_refuses_and_keeps_open_starts_nothing(open_shop, sqlite_url):
    shop = open_shop(sqlite_url)
    shop.engine.dispose()
    with Session(shop.engine) as session:
        session.execute(text("PRAGMA foreign_keys = ON"))
        session.execute(text("CREATE TABLE items (sale REFERENCES orders (id) DEFERRABLE INITIALLY DEFERRED)"))
        session.execute(text("INSERT INTO items VALUES (404)"))
        shop.db.submit(session, shop.fulfil, 1)
        with pytest.raises(IntegrityError):
            session.commit()
    assert (shop.app.runs(), shop.rows("outbox")) == ([], 0)


def test_a_scoped_session_a_pool_of_one_and_the_begin_recipe_of_sqlite_work(open_shop, sqlite_url):
    shop = open_shop(sqlite_url)
    engine = create_engine(sqlite_url, pool_size=1, max_overflow=0, connect_args={"isolation_level": None})
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN IMMEDIATE"))
    db, session = Database(shop.app, engine), scoped_session(sessionmaker(engine))
    db.submit(session, shop.fulfil, 1)
    session.rollback()
    run = db.submit(session, shop.fulfil, 2)
    session.commit()
    assert shop.app.runs() == [run]


def test_a_worker_relays_the_run_of_a_submitter_that_was_killed_right_after_its_commit(site, open_shop, postgresql_url):
    shop, jobs = open_shop(postgresql_url), Jobs(site, credits, url=postgresql_url)
    killed = subprocess.run([sys.executable, "jobs.py"], cwd=site.folder, env=site.env, capture_output=True, text=True)
    assert (killed.returncode, shop.app.runs(), shop.rows("outbox")) == (-9, [], 1)
    jobs.work()
    assert [(run.id, run.result(0)) for run in shop.app.runs()] == [(killed.stdout.strip(), 7)]
    assert shop.rows("outbox") == 0


def test_a_signal_to_a_run_that_is_not_relayed_yet_is_kept(shop):
    id = shop.leave_in_outbox(shop.approve).id
    assert shop.app.get_run(id).signal("approval", "yes")
    with shop.app.worker():
        assert shop.app.get_run(id).result(30) == "yes"


def test_many_relays_at_once_make_one_run_of_each_row(any_site, open_shop, sqlite_url):
    shop = open_shop(sqlite_url, any_site.app())
    with shop.engine.begin() as connection:
        ids = [shop.db.submit(connection, shop.fulfil, number).id for number in range(60)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(shop.db._outbox.relay, [ids] * 4))
    assert [run.id for run in shop.app.runs()] == ids[::-1]
    assert_sound(any_site)


def test_a_relay_that_slept_until_its_run_was_pruned_does_not_start_it_again(site, open_shop, sqlite_url, monkeypatch):
    shop = open_shop(sqlite_url)
    run, store = shop.leave_in_outbox(shop.fulfil, 1), outbox._store
    monkeypatch.setattr(outbox, "_FIRST_PATIENCE", 0.001)

    def store_much_later(*args):
        monkeypatch.setattr(outbox, "_store", store)
        run.cancel(force=True)
        assert prune(site.ledger, 0).runs == 1
        store(*args)

    monkeypatch.setattr(outbox, "_store", store_much_later)
    shop.db._outbox.relay([run.id])
    assert shop.app.runs() == []


def test_options_survive_the_outbox_and_count_from_the_submission(site, open_shop, sqlite_url):
    shop = open_shop(sqlite_url)
    gone = shop.fulfil.submit(0)
    with shop.engine.begin() as connection:
        first = shop.db.submit(connection, shop.fulfil.options(delay=3000), 1)
        second = shop.db.submit(connection, shop.fulfil.options(after=first), 2)
        overdue = shop.db.submit(connection, shop.approve.options(deadline=3000))
        orphan = shop.db.submit(connection, shop.fulfil.options(after=gone.id[:12]), 4)
        connection.execute(text("UPDATE orchestrator_outbox SET created_at = created_at - 3600"))
    gone.cancel(force=True)
    prune(site.ledger, 0)
    assert second.status().waiting_for == f"success of {first.id}"
    with shop.app.worker():
        assert second.result(30) == 3
        with pytest.raises(RunCancelled):
            overdue.result(30)
        with pytest.raises(RunFailed, match="has been pruned"):
            orphan.result(30)
    assert_sound(site)


def test_a_remote_job_goes_through_the_outbox_and_a_rerun_repeats_no_transaction(site, open_shop, sqlite_url):
    shop = open_shop(sqlite_url)
    front = site.app("jobs")
    with Session(shop.engine) as session, session.begin():
        run = Database(front, shop.engine).submit(session, front.remote("fulfil"), order=3)
    with shop.app.worker():
        assert run.result(30) == run.rerun("credit").result(30) == shop.balance() == 3


def test_a_row_that_cannot_be_relayed_stays_and_holds_up_no_other(open_shop, sqlite_url, caplog):
    shop = open_shop(sqlite_url)
    with shop.engine.begin() as connection:
        row = {"run": "run_0", "owner": "jobs", "created_at": time.time(), "submission": json.dumps({"novel": 1})}
        connection.execute(shop.db.metadata.tables["orchestrator_outbox"].insert(), row)
    shop.leave_in_outbox(shop.fulfil, 5)
    with shop.app.worker():
        until(lambda: shop.balance() == 5 and "'novel' of a newer release" in caplog.text)
    assert shop.rows("outbox") == 1


def test_a_commit_succeeds_while_the_ledger_cannot_be_opened(tmp_path, open_shop, sqlite_url, caplog):
    (tmp_path / "blocked").touch()
    shop = open_shop(sqlite_url, App("jobs", home=tmp_path / "blocked"))
    with Session(shop.engine) as session, session.begin():
        run = shop.db.submit(session, shop.fulfil, 1)
    assert f"a worker will relay {run.id}" in caplog.text
    (tmp_path / "blocked").unlink()
    assert run.state == "queued"


def test_a_harness_and_other_apps_take_only_their_own_rows(site, open_shop, sqlite_url):
    shop, other = open_shop(sqlite_url), open_shop(sqlite_url, site.app("other"))
    real = shop.leave_in_outbox(shop.fulfil, 100)
    with Harness(shop.app) as harness:
        with Session(shop.engine) as session, session.begin():
            run = shop.db.submit(session, shop.fulfil, 1)
        assert harness.finish(run) == 1
        assert harness.finish(shop.leave_in_outbox(shop.fulfil, 2)) == 3
        calls = harness.replace(shop.credit, returns=9)
        assert (harness.run(shop.fulfil, 4), calls) == (9, [{"cents": 4}])
    other.db._tend(site.ledger)
    assert (shop.balance(), shop.rows("outbox"), real.state) == (3, 1, "queued")


def test_the_tables_may_be_in_the_ledgers_own_database(any_site, open_shop):
    url = any_site.ledger and (any_site.database or f"sqlite:///{any_site.home / 'ledger.db'}")
    shop = open_shop(url.replace("postgresql:", "postgresql+psycopg:"), any_site.app())
    with shop.app.worker(), Session(shop.engine) as session:
        runs = [shop.db.submit(session, shop.fulfil, 1) for _ in range(10)]
        session.commit()
        assert sorted(run.result(30) for run in runs) == list(range(1, 11))
    assert_sound(any_site)


def test_bad_input_is_refused_with_the_next_step_and_writes_nothing(site, shop, tmp_path):
    elsewhere = create_engine(f"sqlite:///{tmp_path / 'other.db'}")
    autocommit = shop.engine.execution_options(isolation_level="AUTOCOMMIT")
    foreign = site.app("other").step(lambda: None, name="foreign")
    with Session(shop.engine) as session, Session(elsewhere) as other, Session(autocommit) as eager:
        for advice, call in {
            "unique in your own table": lambda: shop.db.submit(session, shop.fulfil.options(key="a"), 1),
            "argument `order`": lambda: shop.db.submit(session, shop.fulfil, "many"),
            "as its job": lambda: shop.db.submit(session, "fulfil"),
            "app.include": lambda: shop.db.submit(session, foreign),
            "Give a Session": lambda: shop.db.submit(shop.engine, shop.fulfil, 1),
            "a Database for each database": lambda: shop.db.submit(other, shop.fulfil, 1),
            "AUTOCOMMIT": lambda: shop.db.submit(eager, shop.fulfil, 1),
            "create_tables": lambda: Database(shop.app, elsewhere).submit(other, shop.fulfil, 1),
            "create_engine": lambda: Database(shop.app, "sqlite:///shop.db"),
            "temporary file": lambda: Database(shop.app, create_engine("sqlite://")),
        }.items():
            with pytest.raises(InvalidInput, match=advice):
                call()
        session.commit()
    assert (shop.rows("outbox"), shop.app.runs()) == (0, [])
