"""Scripted models, and the little that is needed to run an agent in a workflow."""

from pydantic_ai import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel


def call(tool, /, **arguments):
    return ToolCallPart(tool, arguments)


class Scripted(FunctionModel):
    """Gives reply N to a conversation that has N replies. A reply is text, a call, a list, or a function of the
    messages that gives one of those."""

    def __init__(self, *replies):
        self.asked = []

        async def answer(messages, info):
            self.asked.append(messages)
            reply = replies[sum(isinstance(each, ModelResponse) for each in messages)]
            reply = reply(messages) if callable(reply) else reply
            parts = reply if isinstance(reply, list) else [reply]
            return ModelResponse([TextPart(each) if isinstance(each, str) else each for each in parts])

        super().__init__(answer)


def echo(messages):
    """A reply that repeats the last request."""
    return " ".join(str(part.content) for part in messages[-1].parts)


def served_by(provider):
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    client = OpenAIProvider(base_url=provider.url, api_key="none").client.with_options(max_retries=0)
    return OpenAIChatModel("scripted", provider=OpenAIProvider(openai_client=client))


def workflow_of(app, agent, **options):
    @app.workflow
    async def ask(prompt: str = "go") -> str:
        return (await agent.run(prompt, **options)).output

    return ask


def steps_of(run):
    """The name of each call, without the agent's name or the toolset's."""
    return [step.name.rpartition("__")[2].rpartition(".")[2] for step in run.info().steps]
