"""What an agent can do in a workflow. The fixture `app` replays the workflow from its start after every outcome."""

import asyncio
import datetime as dt
import json
import sys
import threading
import uuid
from dataclasses import dataclass

import pytest
from pydantic import BaseModel, Field
from pydantic_ai import (
    Agent,
    BinaryContent,
    DeferredToolRequests,
    ModelMessage,
    ModelRetry,
    RunContext,
    Tool,
)
from pydantic_ai.capabilities import ModelFallback
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from orchestrator import RunCancelled, RunFailed, continue_as_new, current_step, gather, wait_for_signal
from orchestrator.pydantic_ai import Durability, tool
from orchestrator.testing import Harness
from tests.agent.provider import Say, Status, use
from tests.durable_agents.models import Scripted, call, echo, served_by, steps_of, workflow_of
from tests.support import until


@dataclass
class Customer:
    name: str
    since: dt.date


class Answer(BaseModel):
    text: str
    due: dt.date


def test_each_model_call_and_tool_call_is_a_step_that_runs_once(app):
    model = Scripted([call("greet"), call("next_day", day="2030-01-31")], echo)
    agent = Agent(model, name="clerk", deps_type=Customer, capabilities=[Durability(app)])
    ran = []

    @agent.instructions
    def instruct(ctx: RunContext[Customer]) -> str:
        return f"Serve {ctx.deps.name}. This differs on each replay: {uuid.uuid4()}"

    @agent.tool
    def greet(ctx: RunContext[Customer]) -> str:
        ran.append("greet")
        return f"{ctx.deps.name} {ctx.deps.since.year}"

    @agent.tool_plain
    async def next_day(day: dt.date) -> dt.date:
        ran.append("next_day")
        return day + dt.timedelta(days=1)

    ask = workflow_of(app, agent, deps=Customer("Ada", dt.date(1990, 1, 1)))
    with Harness(app) as harness:
        run = harness.start(ask)
        assert harness.finish(run) == "Ada 1990 2030-02-01"
        assert steps_of(run) == ["start", "request", "call_tool", "call_tool", "request"]
    assert (sorted(ran), len(model.asked)) == (["greet", "next_day"], 2)


def test_outside_a_workflow_an_agent_runs_as_usual_and_opens_no_ledger(site):
    agent = Agent(Scripted(call("name"), echo), name="clerk", capabilities=[Durability(site.app())])

    @agent.tool
    def name(ctx: RunContext) -> str:
        return ctx.prompt

    assert asyncio.run(agent.run("Ada")).output == "Ada"
    assert not site.home.exists()


def test_a_tool_or_an_output_that_is_refused_goes_back_to_the_model(app):
    model = Scripted(
        call("look_up", order="seven"),
        call("look_up", order=0),
        call("final_result", text="soon", due="whenever"),
        call("final_result", text="", due="2030-01-01"),
        call("final_result", text="soon", due="2030-01-01"),
    )
    agent = Agent(model, name="clerk", output_type=Answer, retries=2, capabilities=[Durability(app)])

    @agent.tool_plain
    def look_up(order: int) -> str:
        raise ModelRetry("No such order.")

    @agent.output_validator
    def has_text(answer: Answer) -> Answer:
        if not answer.text:
            raise ModelRetry("Say something.")
        return answer

    @app.workflow
    async def ask() -> Answer:
        return (await agent.run("When?")).output

    assert ask.run() == Answer(text="soon", due=dt.date(2030, 1, 1))
    told = [echo(messages) for messages in model.asked[1:]]
    assert len(told) == 4
    for text, expected in zip(told, ["valid integer", "No such order.", "valid date", "Say something."], strict=True):
        assert expected in text


@pytest.mark.parametrize("as_job", [False, True])
def test_after_replays_the_provider_is_sent_what_it_would_be_sent_without_a_workflow(app, provider, as_job):
    class Parcel(BaseModel):
        weight: float = Field(serialization_alias="kg")
        sent: dt.datetime
        notes: dict[str, str]

    def track(code: str) -> Parcel:
        """Finds a parcel."""
        if code == "?":
            raise ModelRetry("Give a code.")
        return Parcel(weight=2.0, sent=dt.datetime(2030, 1, 1, tzinfo=dt.UTC), notes={"z": "é\0", "$": "1", "a": ""})

    agent = Agent(
        served_by(provider),
        name="clerk",
        instructions="Be brief.",
        system_prompt="You track parcels.",
        model_settings={"temperature": 0.5},
        tools=[tool(app.step(track)) if as_job else track],
        retries=3,
        capabilities=[Durability(app)],
    )
    script = [
        use("track", code="?"),
        use("track"),
        Say("Both.", [use("track", code="b"), use("track", code="a")]),
        "ok",
    ]
    provider.script(*script)
    assert workflow_of(app, agent).run("Where is it?") == "ok"
    durable = [request.text for request in provider.requests]

    provider.script(*script)
    asyncio.run(agent.run("Where is it?", model=served_by(provider)))
    assert durable == [request.text for request in provider.requests]


def test_a_model_with_open_connections_serves_one_worker_after_another(app, provider):
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    model = OpenAIChatModel("scripted", provider=OpenAIProvider(base_url=provider.url, api_key="none"))
    model.client.max_retries = 0
    ask = workflow_of(app, Agent(model, name="clerk", capabilities=[Durability(app)]))
    provider.script("one", "two")
    assert ask.run() == "one"
    assert ask.run() == "two"
    assert len(provider.requests) == 2


def test_a_picture_in_a_prompt_or_from_a_tool_reaches_the_model_whole(app):
    picture = BinaryContent(b"\x89PNG\xff\x00" * 200, media_type="image/png")
    model = Scripted(call("photo"), "seen")
    agent = Agent(model, name="clerk", tools=[Tool(lambda: picture, name="photo")], capabilities=[Durability(app)])

    @app.workflow
    async def ask() -> str:
        return (await agent.run(["Compare.", picture])).output

    assert ask.run() == "seen"
    prompt, _, result = model.asked[-1]
    assert prompt.parts[0].content[1].data == result.parts[0].content.data == picture.data


def test_a_transient_error_is_tried_again_after_the_wait_that_the_provider_asks_for(app, provider):
    provider.script(Status(429, headers={"Retry-After": "900"}), Status(503), "ok")
    ask = workflow_of(app, Agent(served_by(provider), name="clerk", capabilities=[Durability(app)]))
    with Harness(app) as harness:
        run = harness.start(ask)
        harness.skip(800)
        assert len(provider.requests) == 1
        assert harness.finish(run) == "ok"
        assert len(run.info().steps[1].attempts) == 3


def test_a_refusal_fails_the_run_at_once_and_resume_goes_on_from_there(app, provider):
    ran = []
    tools = [Tool(lambda: ran.append("once") or "fine", name="check")]
    ask = workflow_of(app, Agent(served_by(provider), name="clerk", tools=tools, capabilities=[Durability(app)]))
    provider.script(use("check"), Status(401, "bad key"), "ok")
    with Harness(app) as harness:
        run = harness.start(ask)
        with pytest.raises(RunFailed, match="bad key"):
            harness.finish(run)
        assert len(provider.requests) == 2
        run.resume()
        assert harness.finish(run) == "ok"
    assert (ran, len(provider.requests)) == (["once"], 3)


def test_a_providers_error_keeps_its_class_for_the_workflow_and_for_a_fallback(app, provider):
    spare, options = Scripted("from the spare"), {"model_steps": {"retries": 0}}
    plain = Agent(served_by(provider), name="plain", capabilities=[Durability(app, **options)])
    durability = Durability(app, models={"spare": spare}, **options)
    careful = Agent(served_by(provider), name="careful", capabilities=[ModelFallback(spare), durability])

    @app.workflow
    async def ask() -> tuple[int, str]:
        with pytest.raises(ModelHTTPError) as raised:
            await plain.run("go")
        return raised.value.status_code, (await careful.run("go")).output

    provider.script(Status(503), Status(500))
    assert ask.run() == (503, "from the spare")
    assert (len(provider.requests), len(spare.asked)) == (2, 1)


def test_the_options_of_the_models_steps_and_of_the_tools_steps_apply(app):
    async def answer(messages, info):
        if current_step().attempt == 1 and len(messages) == 1:
            await asyncio.Event().wait()
        return await Scripted(call("flaky"), echo).function(messages, info)

    def flaky() -> int:
        if current_step().attempt < 3:
            raise OSError("not yet")
        return current_step().attempt

    durability = Durability(
        app, model_steps={"timeout": 0.5, "wait": 0}, tool_steps={"retries": 2, "wait": 0, "queue": "tools"}
    )
    ask = workflow_of(app, Agent(FunctionModel(answer), name="clerk", tools=[flaky], capabilities=[durability]))
    with app.worker(queues=["default"]):
        run = ask.submit()
        until(lambda: "call_tool" in steps_of(run))
    assert run.info().steps[2].attempts == []
    assert len(run.info().steps[1].attempts) >= 2
    with app.worker():
        assert run.result(timeout=60) == "3"


def test_an_event_handler_gets_each_event_once_and_the_models_while_it_streams(app):
    seen, first_word_seen = [], threading.Event()

    async def stream(messages, info):
        if len(messages) == 1:
            yield {0: DeltaToolCall("ping", "{}")}
            return
        yield "one "
        await asyncio.to_thread(first_word_seen.wait, 60)
        yield "two" if first_word_seen.is_set() else "late"

    async def handler(ctx, events):
        async for event in events:
            seen.append(event.event_kind)
            if "one " in repr(event):
                first_word_seen.set()

    capabilities = [Durability(app, event_stream_handler=handler)]
    tools = [Tool(lambda: "pong", name="ping")]
    agent = Agent(FunctionModel(stream_function=stream), name="clerk", tools=tools, capabilities=capabilities)
    assert workflow_of(app, agent).run() == "one two"
    durable, seen[:] = seen[:], []
    asyncio.run(agent.run("go"))
    assert durable == seen
    assert {"part_delta", "function_tool_call", "function_tool_result"} <= set(seen)


def test_run_stream_gives_the_workflow_the_recorded_reply(app):
    async def stream(messages, info):
        yield "one "
        yield "two"

    agent = Agent(FunctionModel(stream_function=stream), name="clerk", capabilities=[Durability(app)])

    @app.workflow
    async def ask() -> str:
        async with agent.run_stream("go") as result:
            return "".join([text async for text in result.stream_text(delta=True)])

    assert ask.run() == "one two"


@pytest.mark.parametrize(("durable", "steps"), [(None, ["call_tool"]), (False, ["start", "request"])])
def test_a_tool_may_run_another_agent_whose_usage_counts(app, durable, steps):
    inner = Scripted(echo)
    expert = Agent(inner, name="expert", capabilities=[Durability(app)])
    clerk = Agent(Scripted(call("consult"), echo), name="clerk", capabilities=[Durability(app)])

    @clerk.tool(durable=durable)
    async def consult(ctx: RunContext) -> str:
        return (await expert.run("advice", usage=ctx.usage)).output

    @app.workflow
    async def ask() -> tuple[str, int]:
        result = await clerk.run("go")
        return result.output, result.usage.requests

    with ask.foreground() as run:
        assert run.result() == ("advice", 3)
    assert steps_of(run) == ["start", "request", *steps, "request"]
    assert len(inner.asked) == 1


def test_the_tools_of_a_real_mcp_server_are_steps(app, caplog):
    from fastmcp.client.transports import StdioTransport
    from pydantic_ai.mcp import MCPToolset

    transport = StdioTransport(sys.executable, ["-m", "mcp_server_time", "--local-timezone", "UTC"])
    server = MCPToolset(transport, id="time", init_timeout=120)
    model = Scripted(call("convert_time", source_timezone="UTC", time="12:00", target_timezone="Asia/Tokyo"), echo)
    agent = Agent(model, name="clerk", toolsets=[server], capabilities=[Durability(app)])
    with workflow_of(app, agent).foreground() as run:
        assert "T21:00:00+09:00" in run.result()
    assert steps_of(run).count("call_tool") == 1
    assert [each.getMessage() for each in caplog.records if each.name == "asyncio"] == []
    assert len(model.asked) == 2


@pytest.mark.parametrize("together", [gather, asyncio.gather])
def test_concurrent_runs_of_one_agent_keep_their_own_replies_when_resume_changes_their_order(app, together):
    broken = {"a"}

    @app.step
    def prepare(name: str) -> None:
        if name in broken:
            raise OSError("broken")

    model = Scripted(lambda messages: str(uuid.uuid4()))
    agent = Agent(model, name="clerk", capabilities=[Durability(app)])
    seen = {}

    async def branch(name):
        await prepare(name)
        reply = (await agent.run("the same prompt")).output
        assert seen.setdefault(name, reply) == reply
        return reply

    @app.workflow
    async def ask() -> list[str]:
        replies = await together(branch("a"), branch("b"), branch("c"), return_exceptions=True)
        if isinstance(replies[0], Exception):
            raise replies[0]
        return list(replies)

    with Harness(app) as harness:
        run = harness.start(ask)
        assert (run.status().state, sorted(seen)) == ("failed", ["b", "c"])
        broken.clear()
        run.resume()
        assert harness.finish(run) == [seen[name] for name in "abc"]
    assert len(set(seen.values())) == len(model.asked) == 3


@pytest.mark.parametrize("own", [False, True], ids=["asyncio's", "pydantic-ai's"])
def test_a_timeout_around_an_agent_stops_it_and_the_workflow_goes_on(app, own):
    model = Scripted(call("ask_a_person"), echo)
    agent = Agent(model, name="clerk", capabilities=[Durability(app)])

    @agent.tool_plain(durable=False)
    async def ask_a_person() -> str:
        return await wait_for_signal("answer", type=str)

    @app.workflow
    async def ask() -> list[str]:
        outputs = []
        for _ in range(2):
            try:
                async with asyncio.timeout(None if own else 3600):
                    outputs.append((await agent.run("go", timeout=3600 if own else None)).output)
            except TimeoutError:
                outputs.append("too late")
        return outputs

    with Harness(app) as harness:
        run = harness.start(ask)
        harness.skip(3601)
        harness.signal(run, "answer", "yes")
        assert harness.finish(run) == ["too late", "yes"]
    assert len(model.asked) == 3


def test_cancelling_the_run_stops_the_models_call_and_runs_the_clean_up(app):
    happened = []

    async def answer(messages, info):
        happened.append("asked")
        try:
            await asyncio.Event().wait()
        finally:
            happened.append("stopped")

    agent = Agent(FunctionModel(answer), name="clerk", capabilities=[Durability(app)])
    clean_up = app.step(lambda: happened.append("cleaned"), name="clean_up")

    @app.workflow
    async def ask() -> None:
        try:
            await agent.run("go")
        finally:
            await clean_up()

    with ask.foreground() as run:
        until(lambda: happened)
        run.cancel()
        with pytest.raises(RunCancelled):
            run.result()
    assert sorted(happened) == ["asked", "cleaned", "stopped"]


def test_a_tool_that_needs_approval_waits_for_a_signal(app):
    tools = [Tool(lambda: "deleted", name="delete", requires_approval=True)]
    output = [str, DeferredToolRequests]
    model = Scripted(call("delete"), echo)
    agent = Agent(model, name="clerk", tools=tools, output_type=output, capabilities=[Durability(app)])

    @app.workflow
    async def ask() -> str:
        first = await agent.run("go")
        verdict = await wait_for_signal("approved", type=bool)
        answers = first.output.build_results(approvals={each.tool_call_id: verdict for each in first.output.approvals})
        return (await agent.run(message_history=first.all_messages(), deferred_tool_results=answers)).output

    with Harness(app) as harness:
        run = harness.start(ask)
        assert "call_tool" not in steps_of(run)
        harness.signal(run, "approved", True)
        assert harness.finish(run) == "deleted"


def test_a_conversation_goes_on_through_continue_as_new(app):
    model = Scripted(echo, echo, echo)
    agent = Agent(model, name="clerk", capabilities=[Durability(app)])

    @app.workflow
    async def chat(history: list[ModelMessage]) -> list[ModelMessage]:
        result = await agent.run(f"say {len(history)} " + "x" * 600, message_history=history)
        if len(history) < 4:
            await continue_as_new(result.all_messages())
        return result.all_messages()

    messages = chat.run([])
    assert [each.parts[0].content[:5] for each in messages] == [f"say {n}" for n in (0, 0, 2, 2, 4, 4)]
    assert len({each.run_id for each in messages}) == len(model.asked) == 3


def test_the_messages_are_the_same_on_every_replay(app):
    tools = [Tool(lambda: "pong", name="ping")]
    agent = Agent(Scripted(call("ping"), echo), name="clerk", tools=tools, capabilities=[Durability(app)])
    keep = app.step(lambda text: None, name="keep")
    seen = []

    @app.workflow
    async def ask() -> None:
        seen.append(json.loads((await agent.run("go")).all_messages_json()))
        await keep(seen[-1])

    ask.run()
    assert len(seen) >= 2
    assert all(each == seen[0] for each in seen)
