"""An agent whose one tool charges a card. The model and the bank each leave a mark for everything that they do."""

from pydantic_ai import Agent

from orchestrator import App, Operation
from orchestrator.pydantic_ai import Durability, tool
from tests.durable_agents.models import Scripted, call, echo
from tests.marks import look_for, mark

app = App("charging")


@app.effect
def charge(op: Operation, cents: int) -> str:
    mark(f"charged {cents} {op.key}")
    return "receipt-1"


@charge.reconciler
def find_charge(op: Operation, cents: int):
    return look_for(f"charged {cents} {op.key}", "receipt-1")


def first_reply(messages):
    mark("asked 1")
    return call("charge", cents=900)  # with a new id each time, as a provider would give


def second_reply(messages):
    mark("asked 2")
    return echo(messages)


agent = Agent(Scripted(first_reply, second_reply), name="till", tools=[tool(charge)], capabilities=[Durability(app)])


@app.workflow
async def sell(prompt: str) -> str:
    return (await agent.run(prompt)).output
