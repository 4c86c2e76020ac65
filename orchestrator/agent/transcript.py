"""Reads a branch of a chat from the database, in the form that the model sees."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from orchestrator.agent.context import Exchange, Round
from orchestrator.agent.messages import ModelMessage, Part, PartKind, ToolResult, UserMessage
from orchestrator.agent.store import tool_calls, turns
from orchestrator.agent.store.tool_calls import ToolCall, ToolKind
from orchestrator.agent.store.turns import Turn
from orchestrator.extension import Transaction

_TURNS_PER_READ = 16
_UNANSWERED = "[This request was not finished, and got no answer.]"
_NOTEBOOK_REMINDER = "[If this decides something, put the result in the notebook, with this call's id as ref.]"


def request(id: str, text: str) -> UserMessage:
    return UserMessage(f"[{id}] {text}")


def current(tx: Transaction, turn: Turn) -> Exchange:
    """The running turn. Every call in it has a result by the time the model is asked again."""
    rounds = _rounds(tool_calls.replies(tx, turn.id), tool_calls.of_turn(tx, turn.id), remind=True)
    return Exchange(request(turn.id, turn.text), rounds)


def earlier(tx: Transaction, turn: Turn) -> Iterator[Exchange]:
    """The turns before `turn`, newest first, read only as far as they are asked for."""
    for stop in range(turn.depth, 0, -_TURNS_PER_READ):
        depths = range(max(stop - _TURNS_PER_READ, 0), stop)
        said, done = tool_calls.on_branch(tx, turn.id, depths)
        for past in turns.on_branch(tx, turn.id, depths):
            # Many local models insist that the person and the model take turns, so a missing answer gets a placeholder.
            answer = f"[{past.answer_id}] {past.answer}" if past.succeeded else _UNANSWERED
            replies = {position: reply for of, position, reply in said if of == past.id}
            rounds = _rounds(replies, (call for call in done if call.place.turn == past.id), remind=False)
            yield Exchange(request(past.id, past.text), (*rounds, Round(ModelMessage((Part(PartKind.TEXT, answer),)))))


def _rounds(replies: Mapping[int, ModelMessage], calls: Iterable[ToolCall], *, remind: bool) -> tuple[Round, ...]:
    results: dict[int, list[ToolResult]] = defaultdict(list)
    for call in calls:
        text = f"[{call.call_id}] {'' if call.ok else 'Error: '}{call.text}"
        if remind and call.ok and call.kind == ToolKind.EFFECT:
            text += f"\n{_NOTEBOOK_REMINDER}"
        results[call.place.position].append(ToolResult(call.call_id, call.tool, text))
    return tuple(Round(reply, tuple(results[position])) for position, reply in replies.items())
