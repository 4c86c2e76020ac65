"""Limits for each value hold across real workers, whatever happens to those workers and to the runs."""

import contextlib
import os
import random

import pytest

from orchestrator import Refused
from tests.jobs import Jobs, assert_sound, kill
from tests.support import until
from tests.workers.apps import customers

FIRST, LAST = map(int, os.environ.get("LIMIT_SEEDS", "0:1").split(":"))
WAYS = ["fans out", "races", "fails", "has a child", "starts over", "starts another", "hangs"]
# A run is under way from its first call until its end, unless it is in line again after `resume`.
MOST_UNDER_WAY = """SELECT COALESCE(MAX(runs), 0) FROM (
    SELECT COUNT(*) AS runs FROM runs r WHERE state = 'open' AND name = 'order' AND parent IS NULL AND calls > 0
    AND NOT EXISTS (SELECT 1 FROM tasks WHERE run = r.n AND position = 0 AND limit_group IS NOT NULL)
    GROUP BY limit_group) AS each_customer"""


@pytest.mark.parametrize("seed", range(FIRST, LAST))
def test_limits_hold_and_no_slot_is_lost_through_kills_cancellations_and_resume(any_site, seed):
    jobs, app, chance = Jobs(any_site, customers), any_site.app("jobs"), random.Random(seed)
    order, plain = app.include(customers.order), app.include(customers.plain)
    workers = [jobs.worker("--threads", "4", "--async-steps", "8") for _ in range(3)]
    until(lambda: any_site.ledger.query(lambda tx: tx.value("SELECT COUNT(*) FROM generations")) == 3)
    submitted = []
    for customer, way in chance.sample([(customer, way) for customer in "abc" for way in WAYS], 21):
        deadline = chance.uniform(0.2, 1.5) if way == "hangs" else None
        submitted.append(order.options(priority=chance.randrange(2), deadline=deadline).submit(customer, way))
        plain.options(after=submitted[-1] if way == "fans out" else None).submit(customer, -1)
    victims, most = chance.sample(submitted, 4), 0
    kills_at = [10, 40]  # counted in steps that have succeeded

    def disturb_until_all_have_ended():
        nonlocal most
        with any_site.ledger.read() as tx:
            most = max(most, tx.value(MOST_UNDER_WAY))
            done = tx.value("SELECT COUNT(*) FROM attempts WHERE outcome = 'succeeded'")
            unfinished = tx.value("SELECT COUNT(*) FROM runs WHERE state = 'open'")
        assert_sound(any_site)
        if kills_at and done >= kills_at[0]:
            kills_at.pop(0)
            kill(workers.pop())
        if victims and done > 10 * (4 - len(victims)):
            with contextlib.suppress(Refused):
                victims.pop().cancel()
        failed = [run for run in app.runs(state="failed", name="order") if run.status().parent is None]
        for run in failed:
            run.resume()
        return not (unfinished or failed)

    until(disturb_until_all_have_ended)
    assert (most, kills_at, "over" in jobs.marks) == (customers.LIMIT, [], False)
    assert len(app.runs(state="succeeded", name="order")) >= 18 - 4
    with any_site.ledger.read() as tx:
        assert tx.column("SELECT run FROM slots UNION ALL SELECT run FROM tasks") == []
        if any_site.database:
            assert tx.value("SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()") == 0
