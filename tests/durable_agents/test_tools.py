"""`tool(job)`: steps, effects and workflows as an agent's tools."""

import asyncio
import datetime as dt
import threading
from typing import Annotated

import pytest
from pydantic import Field
from pydantic_ai import Agent, ModelRetry

from orchestrator import Fail, Found, Operation, RunBlocked, RunFailed, current_step, sleep, wait_for_signal
from orchestrator.pydantic_ai import Durability, tool
from orchestrator.testing import Harness
from tests.durable_agents.models import Scripted, call, echo, steps_of, workflow_of
from tests.support import until


def agent_with(app, job, *replies, name="clerk"):
    return Agent(Scripted(*replies), name=name, tools=[tool(job)], capabilities=[Durability(app)])


def test_the_model_sees_an_effects_parameters_and_docstring_but_not_its_operation(app):
    @app.effect
    def book(op: Operation, day: "dt.date", seats: Annotated[int, Field(gt=0)] = 1) -> None:
        """Books a table.

        Args:
            day: When to come.
        """

    offered = tool(book, name="reserve").tool_def
    assert (offered.name, offered.description) == ("reserve", "Books a table.")
    assert offered.parameters_json_schema["required"] == ["day"]
    assert offered.parameters_json_schema["properties"] == {
        "day": {"type": "string", "format": "date", "description": "When to come."},
        "seats": {"type": "integer", "default": 1, "exclusiveMinimum": 0},
    }


def test_a_step_keeps_its_name_and_its_retries_and_may_send_the_model_back(app):
    @app.step(retries=1, retry_on=OSError)
    def look_up(order: int) -> int:
        if not order:
            raise ModelRetry("No such order.")
        if current_step().attempt == 1:
            raise OSError("not yet")
        return order * 2

    agent = agent_with(app, look_up, call("look_up", order=0), call("look_up", order=4), echo)
    ask = workflow_of(app, agent)
    with Harness(app) as harness:
        run = harness.start(ask)
        assert harness.finish(run) == "8"
        assert [len(step.attempts) for step in run.info().steps if step.name == "look_up"] == [1, 2]
    assert echo(agent.model.asked[1]) == "No such order."


def test_equal_calls_of_an_effect_have_keys_of_their_own_and_are_reconciled(app):
    keys = []

    @app.effect(settle=0)
    def charge(op: Operation, cents: int) -> str:
        keys.append(op.key)
        raise ConnectionError("the reply was lost")

    @charge.reconciler
    def find(op: Operation, cents: int):
        return Found(f"found {cents}") if op.key in keys else None

    agent = agent_with(app, charge, [call("charge", cents=5), call("charge", cents=5)], echo)
    assert workflow_of(app, agent).run() == "found 5 found 5"
    assert len(keys) == len(set(keys)) == 2


def test_an_effect_of_unknown_outcome_blocks_the_agent_until_a_person_resolves_it(app):
    @app.effect(settle=0)
    def charge(op: Operation) -> str:
        raise ConnectionError("the reply was lost")

    agent = agent_with(app, charge, call("charge"), echo)
    ask = workflow_of(app, agent)
    with Harness(app) as harness:
        run = harness.start(ask)
        with pytest.raises(RunBlocked):
            harness.finish(run)
        (operation,) = run.info().operations
        assert (operation.state, len(agent.model.asked)) == ("uncertain", 1)
        app.resolve(operation.id, applied=True, result="seen at the bank")
        assert harness.finish(run) == "seen at the bank"


def test_an_effect_that_fails_fails_the_run_and_a_harness_can_replace_it(app):
    @app.effect
    def charge(op: Operation, cents: int) -> str:
        raise Fail("declined")

    ask = workflow_of(app, agent_with(app, charge, call("charge", cents=5), echo))
    with Harness(app) as harness:
        with pytest.raises(RunFailed, match="declined"):
            harness.run(ask)
        charges = harness.replace(charge, returns="receipt")
        assert (harness.run(ask), charges) == ("receipt", [{"cents": 5}])


def test_a_cancelled_agent_waits_for_its_effect_and_asks_the_model_no_more(app):
    started, may_end = threading.Event(), threading.Event()

    @app.effect
    def charge(op: Operation) -> str:
        started.set()
        may_end.wait(60)
        return "receipt"

    agent = agent_with(app, charge, call("charge"), echo)
    note = app.step(lambda: None, name="note")

    @app.workflow
    async def ask() -> bool:
        task = asyncio.create_task(agent.run("go"))
        await wait_for_signal("stop")
        task.cancel()
        await note()
        await asyncio.wait([task])
        return task.cancelled()

    with ask.foreground() as run:
        assert started.wait(60)
        run.signal("stop")
        until(lambda: "note" in steps_of(run))
        may_end.set()
        assert run.result() is True
    assert [each.state for each in run.info().operations] == ["confirmed"]
    assert len(agent.model.asked) == 1


def test_a_workflow_is_a_child_run(app):
    @app.workflow
    async def wait(days: int) -> str:
        await sleep(dt.timedelta(days=days))
        return "awake"

    ask = workflow_of(app, agent_with(app, wait, call("wait", days=30), echo))
    with Harness(app) as harness:
        assert harness.run(ask) == "awake"
        assert len(app.runs(name="wait")) == 1


def test_outside_a_workflow_a_step_is_a_plain_call_and_an_effect_is_a_run(app):
    @app.step
    async def price() -> int:
        return 5

    @app.effect
    def charge(op: Operation) -> str:
        return op.key

    agent = Agent(Scripted([call("price"), call("charge")], echo), tools=[tool(price), tool(charge)])
    output = asyncio.run(agent.run("go")).output
    (run,) = app.runs()
    assert output == f"5 {run.info().operations[0].key}"


def test_an_effect_is_refused_to_an_agent_that_runs_inside_a_step(app):
    charged = []

    @app.effect
    def charge(op: Operation) -> None:
        charged.append(op.key)

    inner = agent_with(app, charge, call("charge"), echo, name="inner")
    outer = Agent(Scripted(call("delegate"), echo), name="outer", capabilities=[Durability(app)])

    @outer.tool_plain
    async def delegate() -> str:
        return (await inner.run("go")).output

    with pytest.raises(RunFailed, match=r"called charge from inside a step.*durable=False"):
        workflow_of(app, outer).run()
    assert charged == []
