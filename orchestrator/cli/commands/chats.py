import shlex
import textwrap
from collections.abc import Iterator

import click

from orchestrator.agent import history
from orchestrator.cli.invocation import Invocation, command, group
from orchestrator.cli.terminal import plain, table, timestamp
from orchestrator.ledger.states import ReportedState
from orchestrator.queries.records import document


@group("chats", example="orchestrator chats show default")
def chats(call: Invocation) -> None:
    """List chats, show one, or switch its branch."""
    found = history.chats(call.app)
    rows = ((chat.name, chat.requests, timestamp(chat.updated_at), chat.state, chat.run) for chat in found)
    lines = table(("NAME", "REQUESTS", "UPDATED", "STATE", "LAST RUN"), rows)
    hint = "There are no chats yet. Start one: orchestrator chat"
    call.print([{"chat": chat.name, **document(chat)} for chat in found], lines, if_empty=hint)


@command("show", example="orchestrator chats show default", parent=chats)
@click.argument("name")
def show(call: Invocation, name: str) -> None:
    """Print the messages of a chat's current branch, oldest first."""
    messages = history.messages(call.app, name)

    def lines() -> Iterator[str]:
        for message in messages:
            state = "" if message.state == ReportedState.SUCCEEDED else f"  ({message.state}: {message.run})"
            yield f"{message.id}  {message.role}{state}"
            if others := [id for id in message.version_ids if id != message.id]:
                yield f"  other versions: {', '.join(others)}"
            yield textwrap.indent(plain(message.text, lines=True), "    ") + "\n"

    call.print([{**document(message), "versions": message.versions} for message in messages], lines())


@command("switch", example="orchestrator chats switch default msg_3f9a", parent=chats)
@click.argument("name")
@click.argument("message")
def switch(call: Invocation, name: str, message: str) -> None:
    """Switch to the branch that ends at the newest descendant of MESSAGE."""
    history.switch(call.app, name, message)
    last = history.messages(call.app, name)[-1].id
    line = f"The chat now ends at {last}. Read it: orchestrator chats show {shlex.quote(name)}"
    call.print({"chat": name, "message": last}, [plain(line)])
