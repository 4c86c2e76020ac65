import click

from orchestrator.agent.memory import Memory
from orchestrator.cli.invocation import Invocation, command, group
from orchestrator.cli.terminal import plain


@group("memory", example='orchestrator memory add "Answer in Italian"')
def memory(call: Invocation) -> None:
    """Show or change what the agent remembers about you."""
    store = Memory(call.ledger.home)
    entries = store.entries()
    hint = "Nothing is remembered yet. Add something: orchestrator memory add TEXT" if store.enabled else None
    call.print(entries, (f"{entry.id}  {plain(entry.text)}" for entry in entries), if_empty=hint)
    if not store.enabled:
        call.say("Memory is off: the agent neither reads nor writes it. Turn it on: orchestrator memory on")


@command("add", example='orchestrator memory add "Answer in Italian"', parent=memory)
@click.argument("text", nargs=-1, required=True)
def add(call: Invocation, text: tuple[str, ...]) -> None:
    """Remember TEXT in every chat."""
    entry = Memory(call.ledger.home).add(" ".join(text))
    call.print(entry, [entry.id])


@command("forget", example="orchestrator memory forget mem_3f9a", parent=memory)
@click.argument("id")
def forget(call: Invocation, id: str) -> None:
    """Erase one memory."""
    entry = Memory(call.ledger.home).forget(id)
    call.print(entry, [f"Forgot {entry.id}."])


@command("on", example="orchestrator memory on", parent=memory)
def on(call: Invocation) -> None:
    """Let the agent read and write its memory."""
    Memory(call.ledger.home).switch(True)
    call.print({"enabled": True}, ["Memory is on."])


@command("off", example="orchestrator memory off", parent=memory)
def off(call: Invocation) -> None:
    """Stop the agent from reading and writing its memory. Nothing is erased."""
    Memory(call.ledger.home).switch(False)
    call.print({"enabled": False}, ["Memory is off."])
