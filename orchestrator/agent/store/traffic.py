"""What happened inside a turn: the model's replies, and their tool calls. Writing a row twice changes nothing."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from typing import TYPE_CHECKING, Any, Literal

from orchestrator.agent.messages import Replied, dump_reply, load_reply
from orchestrator.agent.store.turns import BRANCH, ON_BRANCH

if TYPE_CHECKING:
    from orchestrator.extension import Transaction

# A source reads the world, an effect changes it, and the agent's own tools do neither.
Nature = Literal["source", "effect", "own"]

_COLUMNS = """c.turn, c.position, c.slot, c.call_id, c.tool, c.identity, c.nature, c.recoverable, c.target,
    c.repeats, c.ok, c.finished_at, c.passages"""
_AT = "turn = :turn AND position = :position AND slot = :slot"
_BETWEEN = f"{ON_BRANCH} WHERE t.succeeded AND t.depth >= :start AND t.depth < :stop"


@dataclass(frozen=True)
class Place:
    """Where a call stands: which reply of which turn, and which call of that reply."""

    turn: str
    position: int
    slot: int

    @property
    def label(self) -> str:
        """The label of its step in the ledger."""
        return f"{self.position}.{self.slot}"


@dataclass(frozen=True)
class Passage:
    """Part of a result, with where it came from: a file's real path, or the identity of a tool."""

    text: str
    source: str | None = None
    hash: str | None = None


@dataclass(frozen=True)
class ToolCall:
    place: Place
    call_id: str
    tool: str
    identity: str
    nature: Nature
    recoverable: bool
    target: str | None = None
    repeats: str | None = None
    ok: bool | None = None
    finished_at: float | None = None
    passages: tuple[Passage, ...] = ()

    @property
    def text(self) -> str:
        return "\n\n".join(passage.text for passage in self.passages if passage.text)


@dataclass(frozen=True)
class Usage:
    model_calls: int
    input_tokens: int
    output_tokens: int


def add_reply(
    tx: Transaction, turn: str, position: int, reply: Replied | None, calls: Sequence[ToolCall], tokens: tuple[int, int]
) -> None:
    tx.execute(
        """INSERT INTO chat_replies (turn, position, message, input_tokens, output_tokens)
        VALUES (:turn, :position, :message, :input, :output) ON CONFLICT DO NOTHING""",
        turn=turn,
        position=position,
        message=reply and dump_reply(reply),
        input=tokens[0],
        output=tokens[1],
    )
    for call in calls:
        tx.execute(
            """INSERT INTO chat_calls (turn, position, slot, call_id, tool, identity, nature, recoverable)
            VALUES (:turn, :position, :slot, :call_id, :tool, :identity, :nature, :recoverable)
            ON CONFLICT DO NOTHING""",
            **vars(call.place),
            call_id=call.call_id,
            tool=call.tool,
            identity=call.identity,
            nature=call.nature,
            recoverable=call.recoverable,
        )
        if call.ok is not None:
            finish(tx, call.place, call.passages, ok=call.ok)


def aim(tx: Transaction, place: Place, target: str, repeats: str | None = None) -> None:
    sql = f"UPDATE chat_calls SET target = :target, repeats = :repeats WHERE {_AT}"
    tx.execute(sql, **vars(place), target=target, repeats=repeats)


def finish(tx: Transaction, place: Place, passages: Sequence[Passage], *, ok: bool, whole: str | None = None) -> None:
    # A source may be a file name that is not UTF-8, which only JSON's escapes can hold.
    stored = json.dumps([astuple(passage) for passage in passages], ensure_ascii=False)
    tx.execute(
        f"""UPDATE chat_calls SET ok = :ok, passages = :passages, whole = :whole, finished_at = :now
        WHERE {_AT} AND ok IS NULL""",
        **vars(place),
        ok=ok,
        passages=stored.encode(errors="backslashreplace").decode(),
        whole=whole,
        now=tx.now,
    )


def has_reply(tx: Transaction, turn: str, position: int) -> bool:
    sql = "SELECT 1 FROM chat_replies WHERE turn = :turn AND position = :position"
    return tx.one(sql, turn=turn, position=position) is not None


def reply(tx: Transaction, turn: str, position: int) -> Replied:
    sql = "SELECT message FROM chat_replies WHERE turn = :turn AND position = :position"
    return load_reply(tx.value(sql, turn=turn, position=position))


def replies(tx: Transaction, turn: str) -> dict[int, Replied]:
    """The replies that called tools, by position."""
    sql = "SELECT position, message FROM chat_replies WHERE turn = :turn AND message IS NOT NULL ORDER BY position"
    return {position: load_reply(message) for position, message in tx.all(sql, turn=turn)}


def call(tx: Transaction, place: Place) -> ToolCall:
    (found,) = _calls(tx.all(f"SELECT {_COLUMNS} FROM chat_calls c WHERE {_AT}", **vars(place)))
    return found


def calls(tx: Transaction, turn: str) -> list[ToolCall]:
    sql = f"SELECT {_COLUMNS} FROM chat_calls c WHERE turn = :turn ORDER BY position, slot"
    return _calls(tx.all(sql, turn=turn))


def aimed(tx: Transaction, turn: str) -> list[ToolCall]:
    """The turn's calls of effects that got past the guard."""
    sql = f"""SELECT {_COLUMNS} FROM chat_calls c WHERE turn = :turn AND target IS NOT NULL AND repeats IS NULL
        ORDER BY position, slot"""
    return _calls(tx.all(sql, turn=turn))


def history(tx: Transaction, turn: str, depths: range) -> tuple[list[tuple[str, int, Replied]], list[ToolCall]]:
    """The replies and calls of the turns that succeeded at `depths` on a branch, each turn's in order."""
    bounds = {"turn": turn, "start": depths.start, "stop": depths.stop}
    said = tx.all(
        f"""{BRANCH} SELECT r.turn, r.position, r.message FROM chat_turns t JOIN chat_replies r ON r.turn = t.id
        {_BETWEEN} AND r.message IS NOT NULL ORDER BY r.position""",
        **bounds,
    )
    done = tx.all(
        f"""{BRANCH} SELECT {_COLUMNS} FROM chat_turns t JOIN chat_calls c ON c.turn = t.id
        {_BETWEEN} ORDER BY c.position, c.slot""",
        **bounds,
    )
    return [(of, position, load_reply(message)) for of, position, message in said], _calls(done)


def by_id(tx: Transaction, turn: str, call_id: str) -> list[ToolCall]:
    """The calls on the branch that have this id, newest first: some servers reuse ids."""
    sql = f"""{BRANCH} SELECT {_COLUMNS} FROM chat_calls c JOIN chat_turns t ON t.id = c.turn {ON_BRANCH}
        WHERE c.call_id = :call_id ORDER BY t.depth DESC, c.position DESC"""
    return _calls(tx.all(sql, turn=turn, call_id=call_id))


def whole(tx: Transaction, place: Place) -> str | None:
    text: str | None = tx.value(f"SELECT whole FROM chat_calls WHERE {_AT}", **vars(place))
    return text


def acknowledged(tx: Transaction, operation: str) -> bool:
    """Whether a request that was told that this operation had already done its work went on to succeed."""
    sql = """SELECT 1 FROM chat_calls c JOIN chat_turns t ON t.id = c.turn
        WHERE c.repeats = :operation AND t.succeeded LIMIT 1"""
    return tx.one(sql, operation=operation) is not None


def recoveries(tx: Transaction, chat: str) -> list[ToolCall]:
    """The chat's calls of `chat_recovery` that returned."""
    sql = f"""SELECT {_COLUMNS} FROM chat_turns t JOIN chat_calls c ON c.turn = t.id
        WHERE t.chat = :chat AND t.candidate IS NOT NULL AND c.identity = 'chat_recovery' AND c.ok
        ORDER BY t.number, c.position, c.slot"""
    return _calls(tx.all(sql, chat=chat))


def usage(tx: Transaction, turn: str) -> Usage:
    # Position 0 is the recovery that a person asked for, which no model wrote.
    rows = tx.all("SELECT input_tokens, output_tokens FROM chat_replies WHERE turn = :turn AND position > 0", turn=turn)
    return Usage(len(rows), sum(row[0] for row in rows), sum(row[1] for row in rows))


def _calls(rows: Iterable[tuple[Any, ...]]) -> list[ToolCall]:
    return [_call(*row) for row in rows]


def _call(turn: str, position: int, slot: int, *fields: Any) -> ToolCall:
    call_id, tool, identity, nature, recoverable, target, repeats, ok, finished_at, stored = fields
    passages = tuple(Passage(*passage) for passage in json.loads(stored or "[]"))
    outcome = (None if ok is None else bool(ok), finished_at, passages)
    return ToolCall(
        Place(turn, position, slot), call_id, tool, identity, nature, bool(recoverable), target, repeats, *outcome
    )
