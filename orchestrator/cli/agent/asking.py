"""`chat`: one request, or request after request."""

from __future__ import annotations

import contextlib
import shlex
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from orchestrator.cli.agent.display import Display
from orchestrator.cli.invocation import Invocation, command
from orchestrator.cli.telling import resolve_commands
from orchestrator.cli.terminal import even_if_unread, plain
from orchestrator.errors import InvalidInput, Refused
from orchestrator.queries.records import document

if TYPE_CHECKING:
    from orchestrator.agent import Chat, Reply

_FOLDER: dict[str, Any] = {"metavar": "DIR", "type": click.Path()}


@command("chat", example='orchestrator chat --model ollama:NAME --manuals docs --notes notes -m "Compare v1 and v2"')
@click.option("--chat", "name", default="default", show_default=True, metavar="NAME", help="The conversation.")
@click.option("-m", "--message", metavar="TEXT", help="One request. Without it, one is read from each line.")
@click.option("--model", metavar="MODEL", help="PROVIDER:NAME, or a name beside --base-url. [ORCHESTRATOR_MODEL]")
@click.option("--base-url", metavar="URL", help="A server that speaks OpenAI's chat completions.")
@click.option("--read", multiple=True, help="A folder that may be read.", **_FOLDER)
@click.option("--manuals", multiple=True, help="A folder that may be read, and recovered from.", **_FOLDER)
@click.option("--notes", help="The folder in which notes may be created.", **_FOLDER)
@click.option("--mcp", metavar="FILE", type=click.Path(), help="A JSON file of mcpServers whose tools may be used.")
@click.option("--no-memory", is_flag=True, help="Neither read nor write the general memory.")
@click.option("--edit", metavar="MESSAGE", help="Send a new version of this message, which starts a branch.")
@click.option("--recover", is_flag=True, help="This request is about the unfinished one before it.")
@click.option("--context", metavar="TOKENS", type=click.IntRange(1), help="The model's context.  [default: 32000]")
@click.option("--max-steps", default=50, show_default=True, type=click.IntRange(1), help="The most model calls.")
def chat(
    call: Invocation,
    name: str,
    message: str | None,
    no_memory: bool,
    edit: str | None,
    recover: bool,
    **settings: Any,
) -> int:
    """Ask an agent that can pick up interrupted work.

    Each request is a run. After an interruption, send another to the same chat, in any words. Folders and MCP servers
    are granted to this command's requests alone.
    """
    from orchestrator.agent import Agent

    given = {setting: value for setting, value in settings.items() if value is not None}
    conversation = Agent(call.app, memory=not no_memory, **given).chat(name)
    call.how_to_go_on = _how_to_go_on(name)
    if message is not None:
        reply = _request(call, conversation, message, edit, recover)
        call.print(_document(reply), list)
        return _exit_code(reply)
    code, documents = 0, []
    for line in _lines(call, name):
        try:
            reply = _request(call, conversation, line, edit, recover)
        except (KeyboardInterrupt, InvalidInput, Refused) as error:
            if not sys.stdin.isatty():
                raise
            stopped = isinstance(error, KeyboardInterrupt)
            call.say("\nStopped. To go on with that work, say so in any words." if stopped else f"error: {error}")
            code = 130 if stopped else 2
        else:
            code = _exit_code(reply)
            documents.append(_document(reply))
        edit, recover = None, False
    call.print(documents, list)
    return code


def _lines(call: Invocation, name: str) -> Iterator[str]:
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


def _request(call: Invocation, conversation: Chat, text: str, edit: str | None, recover: bool) -> Reply:
    with call.stdout_to_stderr(), Display() as display:
        reply = conversation.send(text, edit=edit, recover=recover, on_event=display.show)
    if reply.answer is not None and not call.json:
        with even_if_unread():
            display.answer(reply.answer)
    for line in _remarks(reply):
        call.say(plain(line))
    return reply


def _exit_code(reply: Reply) -> int:
    if reply.uncertain or reply.state not in ("succeeded", "failed", "cancelled"):
        return 3
    return 0 if reply.state == "succeeded" else 1


def _document(reply: Reply) -> dict[str, Any]:
    fields = {name: value for name, value in vars(reply).items() if name != "actions"}
    operations = [{**document(a.operation), "tool": a.tool, "target": a.target} for a in reply.actions]
    return {**fields, "operations": operations}


def _remarks(reply: Reply) -> Iterator[str]:
    """What the ledger knows, in our own words, whatever the model said."""
    if reply.state == "failed":
        yield f"The request failed: {reply.error}"
    elif reply.state != "succeeded":
        yield f"The request stopped, and is {reply.state}{' and held' if reply.held else ''}."
    for action in reply.actions:
        if action.is_uncertain:
            operation = action.operation
            yield f"Uncertain: {action.tool} on {action.target[:200]} may or may not have happened."
            yield from [f"  why: {found.detail}" for found in operation.evidence if found.detail][-1:]
            yield "  It will not be repeated. Check the destination, then:"
            yield from (f"    {line}" for line in resolve_commands(replace(operation, state="uncertain")))
    if reply.state not in ("succeeded", "cancelled"):
        yield f"`orchestrator show {reply.run}` tells its story. {_how_to_go_on(reply.chat)}"


def _how_to_go_on(name: str) -> str:
    return f"To go on, send a new request with the same grants: orchestrator chat --chat {shlex.quote(name)} ..."
