import asyncio
import contextlib
import datetime
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import create_engine, event, select, text
from sqlalchemy.exc import IntegrityError
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session

from orchestrator import InvalidInput, RunFailed, current_step
from orchestrator.sql import Database
from orchestrator.testing import Harness
from tests.jobs import Jobs, assert_sound, kill, operation
from tests.sql.apps import credits
from tests.sql.shop import accounts, add
from tests.support import ROOT, prune, until


def test_a_kill_before_the_commit_and_one_after_it_leave_one_credit(site, open_shop, postgresql_url):
    shop, jobs = open_shop(postgresql_url), Jobs(site, credits, url=postgresql_url)
    run = shop.db.transaction(credits.slow_credit.fn).submit(5)
    worker = jobs.worker()
    jobs.reach("written")
    kill(worker)
    jobs.open("commit")
    assert shop.balance() == 0
    jobs.crash("after_call:slow_credit")
    with shop.app.worker():
        assert run.result(30) == 5
    assert (shop.balance(), jobs.marks, operation(run).state) == (5, ["written"] * 2, "confirmed")
    assert_sound(site)


def test_a_chain_of_transactions_confirms_each_and_outlasts_a_workflow_that_kills_its_worker(
    any_site, open_shop, sqlite_url
):
    any_site.env["PYTHONPATH"] = str(ROOT)
    shop, jobs = open_shop(sqlite_url, any_site.app("jobs")), Jobs(any_site, credits, url=sqlite_url)
    run = shop.app.include(credits.fragile).submit()
    any_site.cli("worker", "--until-idle", code=-9)
    assert [each.state for each in run.info().operations] == ["confirmed", "prepared"]
    jobs.work()
    assert (run.result(0), shop.balance()) == ([1, 3, 7], 7)
    assert [(each.state, each.evidence[-1].verdict) for each in run.info().operations] == [
        ("confirmed", "returned")
    ] * 3
    assert_sound(any_site)


def test_an_error_rolls_back_keeps_its_type_and_is_known_not_to_have_applied(shop):
    @shop.db.transaction(retries=5, wait=0, retry_on=KeyError)
    def picky(session: Session) -> None:
        session.execute(add(1))
        session.commit()
        raise KeyError if current_step().attempt == 1 else ValueError("no")

    with Harness(shop.app) as harness:
        run = harness.start(picky)
        assert (run.status().error.type, len(run.info().steps[0].attempts)) == ("ValueError", 2)
        assert {each.verdict for each in operation(run).evidence} == {"not_applied"}
    assert (shop.balance(), shop.rows("receipts")) == (0, 0)


def test_nothing_is_committed_without_its_receipt_and_a_savepoint_survives_an_error(shop):
    @shop.db.transaction
    def misuse(session: Session, how: str) -> int:
        session.execute(add(1))
        if how == "rollback":
            session.rollback()
            session.execute(add(1))
        elif how == "commit":
            session.connection().commit()
        elif how == "savepoint":
            with contextlib.suppress(IntegrityError), session.begin_nested():
                session.execute(accounts.insert().values(id=1))
        return object() if how == "result" else 1

    with Harness(shop.app) as harness:
        for how, message in {"rollback": "begin_nested", "commit": "begin_nested", "result": "the result"}.items():
            with pytest.raises(RunFailed, match=message):
                harness.run(misuse, how)
        assert (shop.balance(), shop.rows("receipts")) == (0, 0)
        assert harness.run(misuse, "savepoint") == shop.balance() == 1


@pytest.mark.parametrize(("retries", "commits"), [(0, True), (0, False), (1, True), (1, False)])
def test_a_commit_whose_answer_was_lost_is_settled_by_its_receipt(open_shop, sqlite_url, retries, commits):
    shop = open_shop(sqlite_url)

    def lose_the_answer(connection):
        del shop.engine.dialect.do_commit
        if commits:
            connection.commit()
        raise ConnectionError("the answer was lost")

    @shop.db.transaction(retries=retries)
    def dated(session: Session) -> tuple[int, datetime.date]:
        if current_step().attempt == 1:
            shop.engine.dialect.do_commit = lose_the_answer
        return session.scalar(add(1)), datetime.date(2030, 1, 2)

    with Harness(shop.app) as harness:
        run = harness.start(dated)
        if commits or retries:
            assert harness.finish(run) == (1, datetime.date(2030, 1, 2))
        else:
            assert (run.state, operation(run).state) == ("failed", "not_applied")
    assert shop.balance() == int(commits or retries)


def test_an_attempt_that_wakes_after_its_receipt_was_cleared_commits_nothing(site, open_shop, url):
    shop = open_shop(url, keep_receipts=0)
    woken, late = threading.Event(), []

    @event.listens_for(shop.engine, "before_cursor_execute")
    def freeze_the_first_attempt(connection, cursor, statement, *_):
        if statement.startswith("INSERT INTO orchestrator_receipts") and not late:
            late.append(connection)
            woken.wait(60)

    @shop.db.transaction(timeout=0.1, retries=50, wait=0)
    def hasty(session: Session) -> int:
        return session.scalar(add(1))

    with shop.app.worker():
        assert hasty.submit().result(30) == 1
        until(lambda: shop.rows("receipts") == 0)
        prune(site.ledger, 0)
        woken.set()
        until(lambda: late[0].closed)
    assert (shop.balance(), shop.rows("receipts")) == (1, 0)


def test_a_receipt_is_kept_while_it_is_young_or_its_operation_is_open(site, open_shop, sqlite_url):
    patient, eager = open_shop(sqlite_url), open_shop(sqlite_url, keep_receipts=0)
    patient.credit.run(1)
    patient.db._tend(site.ledger)
    assert patient.rows("receipts") == 1
    run = patient.credit.submit(1)
    Jobs(site, credits, url=sqlite_url).crash("after_call:credit")
    eager.db._tend(site.ledger)
    assert eager.rows("receipts") == 1
    with eager.app.worker():
        assert run.result(30) == 2
        until(lambda: eager.rows("receipts") == 0)


def test_conflicts_and_dead_connections_use_no_retry(open_shop, postgres, postgresql_url):
    shop = open_shop(postgresql_url, engine_options={"isolation_level": "SERIALIZABLE"})
    both_have_read, tries = threading.Barrier(2), []

    @shop.db.transaction(retries=0)
    def read_then_write(session: Session) -> None:
        cents = session.scalar(select(accounts.c.cents))
        tries.append(cents)
        if len(tries) <= 2:
            both_have_read.wait(30)
        session.execute(accounts.update().values(cents=cents + 1))

    with shop.app.worker():
        assert [run.result(30) for run in [read_then_write.submit(), read_then_write.submit()]] == [None, None]
    assert len(tries) > 2
    name = shop.engine.url.database
    postgres.execute(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'")
    read_then_write.run()
    assert shop.balance() == 3


def test_by_default_it_outlasts_an_outage_and_does_not_retry_a_mistake(site, open_shop, tmp_path):
    (tmp_path / "mounted").mkdir()
    shop = open_shop(f"sqlite:///{tmp_path / 'mounted/shop.db'}")
    typo = shop.db.transaction(lambda session: session.execute(text("SELECT * FROM acounts")), name="typo")
    with Harness(shop.app) as harness:
        assert harness.start(typo).state == "failed"
        shop.engine.dispose()
        (tmp_path / "mounted").rename(tmp_path / "away")
        run = harness.start(shop.credit, 3)
        assert run.state == "waiting"
        (tmp_path / "away").rename(tmp_path / "mounted")
        assert harness.finish(run) == 3


def test_a_transaction_submits_a_run_only_if_it_commits(shop):
    @shop.db.transaction(retries=1, wait=0)
    def forward(session: Session) -> str:
        run = shop.db.submit(session, shop.fulfil, 4)
        session.commit()
        if current_step().attempt == 1:
            raise ValueError
        return run.id

    id = forward.run()
    assert [run.id for run in shop.app.runs(name="fulfil")] == [id]


@pytest.mark.parametrize("driver", ["sqlite+aiosqlite", "postgresql+asyncpg", "postgresql+psycopg"])
def test_an_async_engine_works_on_its_own_loop_and_on_a_workers(site, open_shop, request, driver):
    plain = open_shop(request.getfixturevalue(f"{driver.partition('+')[0]}_url"))
    app, engine = site.app("async"), create_async_engine(plain.engine.url.set(drivername=driver))
    db = Database(app, engine)

    @db.transaction(retries=1, wait=0)
    async def credit(session: AsyncSession, cents: int, then: int = 0) -> int:
        balance = await session.scalar(add(cents))
        if then:
            await db.submit_async(session, credit, then)
        if current_step().attempt == 1:
            raise ValueError
        return balance

    async def serve():
        await db.create_tables_async()
        async with AsyncSession(engine) as session:
            await db.submit_async(session, credit, 1000)
            await session.rollback()
            run = await db.submit_async(session, credit, 1)
            await session.commit()
            assert app.runs() == [run]
            with pytest.raises(InvalidInput, match="submit_async"):
                db.submit(session, credit, 1)
        async with app.worker():
            assert await run.result_async(30) == 1
        async with engine.begin() as connection:
            await db.submit_async(connection, credit, 2, then=4)
        with app.worker():
            await asyncio.to_thread(until, lambda: plain.balance() == 7)
        await engine.dispose()

    asyncio.run(serve())
    assert (len(app.runs()), plain.rows("outbox"), plain.rows("receipts")) == (3, 0, 3)
    with pytest.raises(InvalidInput, match="Write `async def`"):
        db.transaction(plain.credit.fn)


def test_several_processes_may_make_the_tables_at_once(site, url):
    engine = create_engine(url)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: Database(site.app(), engine).create_tables(), range(4)))
    with engine.connect() as connection:
        assert connection.scalar(text("SELECT COUNT(*) FROM orchestrator_receipts")) == 0
    engine.dispose()


def test_a_bad_definition_is_refused_and_the_plain_function_takes_a_session(open_shop, sqlite_url):
    shop = open_shop(sqlite_url)

    async def later(session: Session) -> None: ...

    def sessionless(cents: int) -> None: ...

    for advice, call in {
        "Write a plain `def`": lambda: shop.db.transaction(later),
        "Put `session: Session` first": lambda: shop.db.transaction(sessionless),
        "no option 'idempotent'": lambda: shop.db.transaction(idempotent=False),
        "options go by name": lambda: shop.db.transaction("credit"),
    }.items():
        with pytest.raises(InvalidInput, match=advice):
            call()
    with Session(shop.engine) as session:
        assert shop.credit.fn(session, 3) == 3
