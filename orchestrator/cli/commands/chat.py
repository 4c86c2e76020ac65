from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from orchestrator.cli import approval_prompt
from orchestrator.cli.chat_display import Display, show_answer
from orchestrator.cli.goal_output import summary_lines
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.parameters import DURATION
from orchestrator.cli.run_output import exit_code
from orchestrator.cli.terminal import ignore_closed_pipe, plain
from orchestrator.errors import InvalidInput, Refused
from orchestrator.ledger.states import ReportedState
from orchestrator.queries.next_actions import Resolve
from orchestrator.queries.records import document

if TYPE_CHECKING:
    from orchestrator.agent import Chat, Reply

_FOLDER: dict[str, Any] = {"metavar": "DIR", "type": click.Path()}


@command("chat", example='orchestrator chat --model ollama:NAME --manuals docs --notes notes -m "Compare v1 and v2"')
@click.option("--chat", "name", default="default", show_default=True, metavar="NAME", help="The conversation.")
@click.option("-m", "--message", metavar="TEXT", help="Send one request. Without it, each input line is one.")
@click.option("--model", metavar="MODEL", help="PROVIDER:NAME, or a name beside --base-url. [ORCHESTRATOR_MODEL]")
@click.option("--base-url", metavar="URL", help="A server that speaks OpenAI's chat completions.")
@click.option("--read", multiple=True, help="A folder that may be read.", **_FOLDER)
@click.option("--manuals", multiple=True, help="A folder that may be read, also during recovery.", **_FOLDER)
@click.option("--notes", help="The folder in which notes may be created.", **_FOLDER)
@click.option("--mcp", metavar="FILE", type=click.Path(), help="A JSON file of mcpServers whose tools may be used.")
@click.option("--memory", metavar="NAME", help="Use this general memory in place of the shared one.")
@click.option("--no-memory", is_flag=True, help="Neither read nor write the general memory.")
@click.option("--edit", metavar="MESSAGE", help="Send a new version of this message, which starts a branch.")
@click.option("--recover", is_flag=True, help="This request is about the latest one that was left unfinished.")
@click.option("--until-done", is_flag=True, help="Go on until the chat's goal is met, or needs a person.")
@click.option("--context", metavar="TOKENS", type=click.IntRange(1), help="The model's context size.  [default: 32000]")
@click.option("--max-steps", default=50, show_default=True, type=click.IntRange(1), help="The limit on model calls.")
@click.option("--budget", metavar="TOKENS", type=click.IntRange(1), help="The limit on the tokens of one request.")
@click.option("--max-tokens", metavar="N", type=click.IntRange(1), help="The limit on the tokens of one reply.")
@click.option("--no-stream", is_flag=True, help="On a terminal, show the answer only once it is whole.")
@click.option("--timeout", metavar="D", type=DURATION, help="The limit on the time of one model call.")
@click.option("--check", is_flag=True, help="Only try whether the model and its server can call a tool.")
def chat(
    call: Invocation, name: str, message: str | None, edit: str | None, recover: bool, until_done: bool, **settings: Any
) -> int:
    """Ask an agent that can continue interrupted work.

    Each request is a run. After an interruption, send another request to the same chat, in any words. Folders and MCP
    servers are granted only to the requests of this command.
    """
    if settings.pop("check"):
        from orchestrator.cli import chat_check

        if message is not None or edit or recover or until_done:
            raise InvalidInput("--check sends no request of yours", "Leave out -m, --edit, --recover and --until-done.")
        return chat_check.run(call, settings)
    from orchestrator.agent import Agent, hooks

    stream = not settings.pop("no_stream") and sys.stdout.isatty() and sys.stderr.isatty() and not call.json
    if settings.pop("no_memory"):
        if settings["memory"] is not None:
            raise InvalidInput("--memory and --no-memory were both given", "Leave one out.")
        settings["memory"] = False
    conversation = Agent(call.app, **{key: value for key, value in settings.items() if value is not None}).chat(name)
    again = hooks.chat_command(name, settings["memory"])
    call.interrupt_hint = _continue_hint(again)
    send = partial(_request, call, conversation, again, until_done=until_done, stream=stream)
    exit_code_of = partial(_exit_code, steps_for_goal=settings["max_steps"] if until_done else None)
    lines: Iterable[str] = _input_lines(call, name)
    if until_done and message is None and not (lines := [] if sys.stdin.isatty() else list(lines)):
        message = _goal_text(call, name)
    if message is not None:
        reply = send(message, edit=edit, recover=recover)
        call.print(_document(reply))
        return exit_code_of(reply)
    code, documents = 0, []
    for line in lines:
        try:
            reply = send(line, edit=edit, recover=recover)
        except (KeyboardInterrupt, InvalidInput, Refused) as error:
            if not sys.stdin.isatty():
                raise
            stopped = isinstance(error, KeyboardInterrupt)
            call.say("\nStopped. To continue that work, say so in any words." if stopped else f"error: {error}")
            code = 130 if stopped else 2
        else:
            code = exit_code_of(reply)
            documents.append(_document(reply))
        edit, recover = None, False
    call.print(documents)
    return code


def _input_lines(call: Invocation, name: str) -> Iterator[str]:
    prompt = ""
    if sys.stdin.isatty():
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401  (importing it gives `input` line editing and history)
        call.say(f"This is the chat {name!r}. Ctrl-C stops a request, and Ctrl-D leaves.")
        prompt = "\n> " if sys.stdout.isatty() and not call.json else ""
    while True:
        try:
            line = input(prompt)
        except EOFError:
            return
        except UnicodeDecodeError:
            raise InvalidInput("the request is not UTF-8", "Send it as UTF-8 text.") from None
        if line := line.lstrip("\ufeff").strip():
            yield line


def _goal_text(call: Invocation, name: str) -> str:
    from orchestrator.agent.goals import records

    if (goal := call.ledger.query(records.read, name)) is None:
        raise records.no_goal(name)
    return goal.text


def _request(call: Invocation, conversation: Chat, again: str, text: str, **options: Any) -> Reply:
    with call.stdout_to_stderr(), Display(partial(approval_prompt.ask, call)) as display:
        reply = conversation.send(text, on_event=display.show, **options)
    if reply.answer is not None and not call.json:
        with ignore_closed_pipe():
            show_answer(reply.answer)
    for line in _warnings(reply, again):
        call.say(plain(line))
    if reply.goal and reply.goal.state != "dropped":
        call.say("\n".join(summary_lines(reply.goal, reply.chat)))
    return reply


def _exit_code(reply: Reply, steps_for_goal: int | None) -> int:
    """With --until-done, to run out of steps is to leave the goal unmet. It is not a failure of its own."""
    if steps_for_goal and not (reply.goal and reply.goal.state == "met"):
        is_out_of_steps = reply.state == ReportedState.FAILED and reply.usage.model_calls >= steps_for_goal
        if is_out_of_steps or reply.state == ReportedState.SUCCEEDED:
            return 3
    return 3 if reply.uncertain else exit_code(reply.state)


def _document(reply: Reply) -> dict[str, Any]:
    fields = {name: document(value) for name, value in vars(reply).items() if name != "actions"}
    operations = [{**document(a.operation), "tool": a.tool, "target": a.target} for a in reply.actions]
    return {**fields, "operations": operations}


def _warnings(reply: Reply, again: str) -> Iterator[str]:
    """Says what the ledger knows about the request, because the model's answer may be wrong about that."""
    if reply.state == ReportedState.FAILED:
        yield f"The request failed: {reply.error}"
    elif reply.state != ReportedState.SUCCEEDED:
        yield f"The request stopped, and is {reply.state}{' and held' if reply.held else ''}."
    yield from (f"Warning: {warning}" for warning in reply.warnings)
    if reply.left_aside:
        recover = f"{again} --recover ..."
        yield f"The unfinished request {reply.left_aside} was left aside. To go on with it, at any time: {recover}"
    for action in reply.actions:
        if action.is_uncertain:
            operation = action.operation
            yield f"Uncertain: {action.tool} on {action.target[:200]} may or may not have happened."
            yield from [f"  why: {found.detail}" for found in operation.evidence if found.detail][-1:]
            yield "  It will not be repeated. Check the destination, then:"
            yield from (f"    {line}" for line in Resolve(operation.id, operation.attempt).commands())
    if reply.state not in (ReportedState.SUCCEEDED, ReportedState.CANCELLED):
        yield f"`orchestrator show {reply.run}` has the details. {_continue_hint(again)}"


def _continue_hint(again: str) -> str:
    return f"To continue, send a new request with the same grants: {again} ..."
