"""An agent of the OpenAI Agents SDK in a workflow. Each model call is a step, and the tool is an effect.

export OPENAI_BASE_URL=http://localhost:11434/v1 OPENAI_API_KEY=none MODEL=qwen3
python examples/openai_agents.py "Remind Ada about order 17"
"""

import os
import sys
from pathlib import Path
from typing import Any

from agents import (
    Agent,
    Model,
    ModelResponse,
    ModelTracing,
    OpenAIResponsesModel,
    Runner,
    function_tool,
    set_tracing_disabled,
)
from agents.items import TResponseOutputItem
from agents.usage import Usage
from openai import APIConnectionError, AsyncOpenAI, InternalServerError, RateLimitError
from pydantic import TypeAdapter

from orchestrator import Absent, App, Found, Operation

app = App("openai-agents")
set_tracing_disabled(True)  # every replay would send the run's trace again
OUTBOX = Path("outbox")
OUTPUT = TypeAdapter(list[TResponseOutputItem])


@app.effect
def send(op: Operation, to: str, text: str) -> str:
    OUTBOX.mkdir(exist_ok=True)
    draft = OUTBOX / f".{op.key}"
    draft.write_text(f"To: {to}\n\n{text}\n")
    draft.rename(OUTBOX / op.key)
    return "sent"


@send.reconciler
def find_message(op: Operation, to: str, text: str) -> Found[str] | Absent:
    return Found("sent") if (OUTBOX / op.key).exists() else Absent()


@function_tool(failure_error_function=None)  # a failed effect fails the run, so that `resume` can try it again
async def send_message(to: str, text: str) -> str:
    """Sends a message to a person."""
    return await send(to, text)


@app.step(retries=5, retry_on=(APIConnectionError, InternalServerError, RateLimitError))
async def ask_model(instructions: str | None, items: Any) -> tuple[Any, int, int]:
    """Tools and settings cannot be stored, so the step takes them from the agent."""
    async with AsyncOpenAI(max_retries=0) as client:
        reply = await OpenAIResponsesModel(os.environ["MODEL"], client).get_response(
            instructions, items, assistant.model_settings, assistant.tools, None, [], ModelTracing.DISABLED
        )
    output = [item.model_dump(mode="json", by_alias=True, exclude_unset=True) for item in reply.output]
    return output, reply.usage.input_tokens, reply.usage.output_tokens


class DurableModel(Model):
    async def get_response(self, system_instructions: str | None, input: Any, *_: Any, **__: Any) -> ModelResponse:
        output, read, written = await ask_model(system_instructions, input)
        usage = Usage(requests=1, input_tokens=read, output_tokens=written, total_tokens=read + written)
        return ModelResponse(OUTPUT.validate_python(output), usage, response_id=None)

    def stream_response(self, *_: Any, **__: Any) -> Any:
        raise NotImplementedError("A step records a whole reply. Use Runner.run, not Runner.run_streamed.")


assistant = Agent(name="assistant", instructions="Be brief.", model=DurableModel(), tools=[send_message])


@app.workflow
async def assist(task: str) -> str:
    return (await Runner.run(assistant, task)).final_output


if __name__ == "__main__":
    print(assist.run(sys.argv[1]))
