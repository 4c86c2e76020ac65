"""What chats add to `check`, `prune` and `show`."""

from __future__ import annotations

import json
import shlex
from typing import Any

from orchestrator.agent.store import approvals, tool_calls, turns
from orchestrator.extension import Hooks, Transaction, plain_arguments
from orchestrator.wording import UNSAFE


def _describe(tx: Transaction, run: str) -> dict[str, Any]:
    turn = turns.of_run(tx, run)
    if turn is None:
        return {}
    usage, recovered_by = tool_calls.usage(tx, turn.id), turns.recovered_by(tx, run)
    warnings = [turn.warning] if turn.warning else []
    fields = {"chat": turn.chat, "message": turn.id, "usage": usage, "recovered_by": recovered_by, "warnings": warnings}
    return fields | _approval(tx, run)


def _approval(tx: Transaction, run: str) -> dict[str, Any]:
    for asked in approvals.awaited(tx, run):
        return {"approval": {"call": asked.id, "tool": asked.tool, "arguments": json.loads(asked.arguments)}}
    return {}


def memory_of(tx: Transaction, run: str) -> bool | str:
    """The `memory` that a request was made with. Only a queued one has its options in a `Request`."""
    arguments = plain_arguments(tx, run)
    memory: bool | str = arguments.get("request", arguments).get("memory", True)
    return memory


def chat_command(name: str, memory: bool | str | None) -> str:
    """The beginning of a command that goes on in this chat, with this memory."""
    if isinstance(memory, str) and UNSAFE.search(memory):
        memory = False  # A terminal would be given that name with escapes, which is the name of another memory.
    flags = ["--memory", memory] if isinstance(memory, str) else ["--no-memory"] if memory is False else []
    return shlex.join(["orchestrator", "chat", "--chat", name, *flags])


def recovery_commands(tx: Transaction, run: str) -> list[str]:
    """What to type to go on with a request that did not succeed. Recovery never leaves the current branch."""
    turn = turns.of_run(tx, run)
    if turn is None or (chat := turns.chat(tx, turn.chat)) is None:
        return []
    name = "-- " * turn.chat.startswith("-") + shlex.quote(turn.chat)
    switch = [] if turns.has_message(tx, chat.head, turn.id) else [f"orchestrator chats switch {name} {turn.id}"]
    # Recovery begins with the latest unfinished request. If that had another memory, neither may get the other's work.
    unfinished = (each.run for each in reversed(turns.not_succeeded(tx, turn.chat)))
    latest = next((each for each in unfinished if not turns.recovered_by(tx, each)), run)
    memory = memory_of(tx, run)
    return [*switch, f"{chat_command(turn.chat, memory == memory_of(tx, latest) and memory)} --recover"]


# A request that did not succeed is kept: it may still be recovered, and its operations prevent repeats.
HOOKS = Hooks(check=turns.problems, keep=turns.runs_not_succeeded, describe=_describe)
