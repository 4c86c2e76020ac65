"""An agent loop of your own, made durable: OpenAI's client, two tools, and three decorators.

    OPENAI_BASE_URL=http://localhost:11434/v1 OPENAI_API_KEY=none MODEL=qwen3 \\
        python examples/own_agent_loop.py "Write Ada a short reminder about order 17"

Kill it at any moment and run the same command again. It continues where it stopped, and sends only one message.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import openai

from orchestrator import Absent, App, Found, Operation, StepFailed

app = App("own-agent-loop")

OUTBOX = Path("outbox")
ORDERS = {"17": {"customer": "Ada", "item": "a desk lamp", "paid": False}}
MAX_MODEL_CALLS = 20


def describe(name: str, description: str, *parameters: str) -> Any:
    schema = {"type": "object", "properties": {p: {"type": "string"} for p in parameters}, "required": parameters}
    return {"type": "function", "function": {"name": name, "description": description, "parameters": schema}}


TOOLS = [
    describe("look_up_order", "Get an order's details.", "number"),
    describe("send_message", "Send a message to a customer.", "to", "text"),
]


@app.step(retries=4, retry_on=(openai.APIConnectionError, openai.RateLimitError, openai.InternalServerError))
def ask_model(messages: list[Any]) -> dict[str, Any]:
    # Arguments are stored, so the client and its API key are not passed in. The engine does the retries.
    with openai.OpenAI(max_retries=0) as client:
        completion = client.chat.completions.create(model=os.environ["MODEL"], messages=messages, tools=TOOLS)
    choice = completion.choices[0]
    if choice.finish_reason == "length":
        raise RuntimeError("The reply was cut off, so its tool calls cannot be trusted")
    return choice.message.model_dump(mode="json", include={"role", "content", "tool_calls"}, exclude_none=True)


@app.step
def look_up_order(number: str) -> str:
    return json.dumps(ORDERS.get(number, "There is no such order"))


@app.effect(settle=1)
def send_message(op: Operation, to: str, text: str) -> str:
    OUTBOX.mkdir(exist_ok=True)
    draft = OUTBOX / f"{op.key}.draft"
    draft.write_text(f"To: {to}\n\n{text}\n", encoding="utf-8")
    draft.rename(OUTBOX / f"{op.key}.txt")
    return "Sent"


@send_message.reconciler
def find_message(op: Operation, to: str, text: str) -> Found[str] | Absent:
    return Found("Sent") if (OUTBOX / f"{op.key}.txt").exists() else Absent()


async def use_tool(name: str, arguments: str) -> str:
    tools: dict[str, Any] = {"look_up_order": look_up_order, "send_message": send_message}
    try:
        return str(await tools[name](**json.loads(arguments)))
    except (KeyError, TypeError, ValueError, StepFailed) as error:
        return f"Error: {error!r}"


@app.workflow
async def assist(task: str) -> str:
    messages: list[Any] = [{"role": "user", "content": task}]
    for _ in range(MAX_MODEL_CALLS):
        reply = await ask_model(messages)
        messages.append(reply)
        if not reply.get("tool_calls"):
            return str(reply.get("content", ""))
        for call in reply["tool_calls"]:
            result = await use_tool(call["function"]["name"], call["function"]["arguments"])
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    raise RuntimeError(f"No answer after {MAX_MODEL_CALLS} model calls")


if __name__ == "__main__":
    print(assist.run(sys.argv[1]))
