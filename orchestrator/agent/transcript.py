"""Reads a branch out of the stores as the model sees it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from orchestrator.agent.context import Exchange, Round
from orchestrator.agent.messages import Part, Replied, Returned, Said
from orchestrator.agent.store import traffic, turns
from orchestrator.agent.store.traffic import ToolCall
from orchestrator.agent.store.turns import Turn
from orchestrator.extension import Transaction

_TURNS_A_READ = 16
_UNANSWERED = "[This request was not finished, and got no answer.]"
_INVITATION = "[If this settles something, put the result in the notebook, with this call's id as ref.]"


def request(id: str, text: str) -> Said:
    return Said(f"[{id}] {text}")


def current(tx: Transaction, turn: Turn) -> Exchange:
    """The turn that is being worked on. Every call in it has a result by the time the model is asked again."""
    rounds = _rounds(traffic.replies(tx, turn.id), traffic.calls(tx, turn.id), invite=True)
    return Exchange(request(turn.id, turn.text), rounds)


def earlier(tx: Transaction, turn: Turn) -> Iterator[Exchange]:
    """The turns before `turn`, newest first, read only as far as they are asked for."""
    for stop in range(turn.depth, 0, -_TURNS_A_READ):
        depths = range(max(stop - _TURNS_A_READ, 0), stop)
        replies: dict[str, dict[int, Replied]] = defaultdict(dict)
        calls: dict[str, list[ToolCall]] = defaultdict(list)
        said, done = traffic.history(tx, turn.id, depths)
        for of, position, reply in said:
            replies[of][position] = reply
        for call in done:
            calls[call.place.turn].append(call)
        for past in turns.on_branch(tx, turn.id, depths):
            # Many local models insist that the person and the model take turns, so silence gets a line too.
            answer = f"[{past.answer_id}] {past.answer}" if past.succeeded else _UNANSWERED
            rounds = _rounds(replies[past.id], calls[past.id], invite=False)
            yield Exchange(request(past.id, past.text), (*rounds, Round(Replied((Part("text", answer),)))))


def _rounds(replies: Mapping[int, Replied], calls: Iterable[ToolCall], *, invite: bool) -> tuple[Round, ...]:
    results: dict[int, list[Returned]] = defaultdict(list)
    for call in calls:
        text = f"[{call.call_id}] {'' if call.ok else 'Error: '}{call.text}"
        if invite and call.ok and call.nature == "effect":
            text += f"\n{_INVITATION}"
        results[call.place.position].append(Returned(call.call_id, call.tool, text))
    return tuple(Round(reply, tuple(results[position])) for position, reply in replies.items())
