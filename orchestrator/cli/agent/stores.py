"""`chats`, `notebook` and `memory`: looking into the agent's stores. None needs a model."""

from __future__ import annotations

import shlex
import textwrap
from collections.abc import Iterator

import click

from orchestrator.agent import history
from orchestrator.agent.memory import Memory
from orchestrator.cli.invocation import Invocation, command, group
from orchestrator.cli.terminal import clock, plain, table
from orchestrator.queries.records import document


def _list_chats(call: Invocation) -> None:
    found = history.chats(call.app)
    rows = [(chat.name, chat.requests, clock(chat.updated_at), chat.state, chat.run) for chat in found]
    header = ("NAME", "REQUESTS", "UPDATED", "STATE", "LAST RUN")
    call.print([{"chat": chat.name, **document(chat)} for chat in found], lambda: table(header, rows) if rows else [])
    if not found and not call.json:
        call.say("There are no chats yet. Start one: orchestrator chat")


@command("show", example="orchestrator chats show default")
@click.argument("name")
def _show(call: Invocation, name: str) -> None:
    """Print a chat's current branch, oldest first."""
    messages = history.messages(call.app, name)

    def lines() -> Iterator[str]:
        for message in messages:
            state = "" if message.state == "succeeded" else f"  ({message.state}: {message.run})"
            yield f"{message.id}  {message.role}{state}"
            if others := [id for id in message.version_ids if id != message.id]:
                yield f"  other versions: {', '.join(others)}"
            yield textwrap.indent(plain(message.text, lines=True), "    ") + "\n"

    call.print([{**document(message), "versions": message.versions} for message in messages], lines)


@command("switch", example="orchestrator chats switch default msg_3f9a")
@click.argument("name")
@click.argument("message")
def _switch(call: Invocation, name: str, message: str) -> None:
    """Make current the branch that ends at MESSAGE's newest descendant."""
    history.switch(call.app, name, message)
    last = history.messages(call.app, name)[-1].id
    said = f"The chat now ends at {last}. Read it: orchestrator chats show {shlex.quote(name)}"
    call.print({"chat": name, "message": last}, lambda: [plain(said)])


chats = group(
    "chats",
    "orchestrator chats show default",
    default=_list_chats,
    commands=[_show, _switch],
    help="List chats, show one, or switch its branch.",
)


@command("notebook", example="orchestrator notebook default")
@click.argument("name")
def notebook(call: Invocation, name: str) -> None:
    """Show the open entries on a chat's current branch, and what each rests on."""
    entries = history.notebook(call.app, name)

    def lines() -> Iterator[str]:
        for entry in entries:
            support = {"person": f'you wrote "{entry.quote}"', "hypothesis": "hypothesis"}
            yield plain(f"{entry.id}  {entry.kind}  ({support.get(entry.basis, f'{entry.basis} {entry.ref}')})")
            yield textwrap.indent(plain(entry.text, lines=True), "    ")

    call.print(document(entries), lines)
    if not entries and not call.json:
        call.say("The notebook has no open entries.")


def _list_memories(call: Invocation) -> None:
    store = Memory(call.ledger.home)
    entries = store.entries()
    call.print(document(entries), lambda: (f"{entry.id}  {plain(entry.text)}" for entry in entries))
    if not store.enabled:
        call.say("Memory is off: the agent neither reads nor writes it. Turn it on: orchestrator memory on")
    elif not entries and not call.json:
        call.say("Nothing is remembered yet. Add something: orchestrator memory add TEXT")


@command("add", example='orchestrator memory add "Answer in Italian"')
@click.argument("text", nargs=-1, required=True)
def _add(call: Invocation, text: tuple[str, ...]) -> None:
    """Remember TEXT in every chat."""
    entry = Memory(call.ledger.home).add(" ".join(text))
    call.print(document(entry), lambda: [entry.id])


@command("forget", example="orchestrator memory forget mem_3f9a")
@click.argument("id")
def _forget(call: Invocation, id: str) -> None:
    """Erase one memory."""
    entry = Memory(call.ledger.home).forget(id)
    call.print(document(entry), lambda: [f"Forgot {entry.id}."])


def _switching(position: str, summary: str) -> click.Command:
    @command(position, example=f"orchestrator memory {position}", help=summary)
    def switch(call: Invocation) -> None:
        Memory(call.ledger.home).switch(position == "on")
        call.print({"enabled": position == "on"}, lambda: [f"Memory is {position}."])

    return switch


memory = group(
    "memory",
    'orchestrator memory add "Answer in Italian"',
    default=_list_memories,
    commands=[
        _add,
        _forget,
        _switching("on", "Let the agent read and write its memory."),
        _switching("off", "Stop the agent reading and writing its memory. Nothing is erased."),
    ],
    help="Show or change what the agent remembers of you.",
)
