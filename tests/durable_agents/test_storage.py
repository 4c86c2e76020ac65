"""Each request holds the whole conversation, and the ledger stores only what is new in it."""

import pytest
from pydantic_ai import Agent

from benchmarks import agent_ledger
from orchestrator import App, Hold, RunBlocked, extension
from orchestrator.ledger import large_values
from orchestrator.ledger.connections import close_ledgers
from orchestrator.maintenance.backups import back_up
from orchestrator.maintenance.copier import into_postgres
from orchestrator.pydantic_ai import Durability
from tests.durable_agents.models import Scripted, call, workflow_of
from tests.jobs import assert_sound
from tests.support import Site, prune


def page(number):
    return f"<page {number}> " + "text " * 200


def bodies(site):
    return site.ledger.query(lambda tx: tx.column("SELECT body FROM large_values"))


def test_a_message_is_stored_once_for_all_later_requests_however_often_the_run_is_replayed(site, app):
    model = Scripted(*(call("page", number=n) for n in range(5)), "done")
    assert workflow_of(app, Agent(model, name="reader", tools=[page], capabilities=[Durability(app)])).run() == "done"
    assert [each.parts[0].content for each in model.asked[-1][2::2]] == [page(n) for n in range(5)]
    # The other copy is the outcome of the tool's step.
    assert [sum(f"<page {n}>" in body for body in bodies(site)) for n in range(5)] == [2] * 5


def test_the_benchmark_finds_that_a_turn_costs_no_more_in_a_longer_conversation(tmp_path):
    short, long = (agent_ledger.measure(turns, tmp_path / str(turns))[1] / turns for turns in (10, 30))
    for home in tmp_path.iterdir():
        close_ledgers(home)
    assert long < short * 1.2


def reader(app, holds):
    """A workflow whose last request waits in the ledger, unanswered, if its prompt is in `holds`."""

    def last_reply(messages):
        if messages[0].parts[0].content in holds:
            raise Hold("not yet")
        return "".join(each.parts[0].content for each in messages[2::2])

    model = Scripted(call("page", number=1), call("page", number=2), last_reply)
    return workflow_of(app, Agent(model, name="reader", tools=[page], capabilities=[Durability(app)]))


def test_a_waiting_request_survives_a_prune_a_copy_and_a_backup_and_then_is_pruned_whole(tmp_path, postgres_site):
    source = Site(tmp_path / "source")
    try:
        app = source.app()
        ask = reader(app, {"held"})
        ask.run("other")
        with app.worker(), pytest.raises(RunBlocked):
            (run := ask.submit("held")).result()
        prune(source.ledger, 0)
        assert app.runs() == [run]
        into_postgres(source.ledger, postgres_site.ledger)
    finally:
        source.close()
    backup = back_up(postgres_site.ledger, tmp_path / "backup.db").file

    for app in (postgres_site.app(), App("test", home=postgres_site.home, database=backup)):
        reader(app, set())
        app.get_run(run.id).resume()
        with app.worker():
            assert app.get_run(run.id).result(timeout=60) == page(1) + page(2)
    assert_sound(postgres_site)
    prune(postgres_site.ledger, 0)
    assert bodies(postgres_site) == []


def test_runs_that_share_the_beginning_of_a_list_keep_it_when_one_is_pruned(any_site):
    app, holds = any_site.app(), ["once"]
    odd = ['","', large_values.joined({"$": '"large"'}), {"$": "large", "v": "0" * 64}, "é", [[], {}], None]
    lists = [[page(0), *odd[:n]] for n in (0, 6, 3)] + [[page(1), page(0)], []]

    @app.step
    def give_back(items: list, wait: bool) -> list:
        if wait and len(items) == 4 and holds:
            raise Hold(holds.pop())
        return items

    @app.workflow
    async def give_all(wait: bool) -> list:
        return [await extension.growing(give_back(each, wait), "items") for each in lists]

    assert give_all.run(False) == lists
    with app.worker():
        run = give_all.submit(True)
        with pytest.raises(RunBlocked):
            run.result(timeout=60)
        prune(any_site.ledger, 0)
        assert app.runs() == [run]
        run.resume()
        assert run.result(timeout=60) == lists
    assert_sound(any_site)
