"""A chat's notebook. An entry belongs to the turn that wrote it, and so to that turn's branches."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from orchestrator.agent.store.tool_calls import Place
from orchestrator.agent.store.turns import BRANCH, ON_BRANCH
from orchestrator.extension import Transaction

# These are not enums, because `Entry` is public and may hold only public types.
Kind = Literal["goal", "constraint", "decision", "result", "question", "next_step", "reference"]
Basis = Literal["person", "message", "tool", "hypothesis"]


@dataclass(frozen=True)
class Entry:
    """A notebook entry. Code sets `basis`; a hypothesis keeps the `quote` or `ref` that could not be verified."""

    id: str
    kind: Kind
    text: str
    basis: Basis
    quote: str | None
    ref: str | None


def add(tx: Transaction, chat: str, place: Place, entry: Entry, replaces: str | None) -> None:
    tx.execute(
        """INSERT INTO chat_notebook (id, chat, turn, position, slot, kind, text, basis, quote, ref, replaces)
        VALUES (:id, :chat, :turn, :position, :slot, :kind, :text, :basis, :quote, :ref, :replaces)
        ON CONFLICT DO NOTHING""",
        **vars(entry),
        **vars(place),
        chat=chat,
        replaces=replaces,
    )


def open_entries(tx: Transaction, chat: str, turn: str) -> list[Entry]:
    """The entries on the branch that ends at `turn` that no entry on it replaces, oldest first."""
    rows = tx.all(
        f"""{BRANCH} SELECT n.id, n.kind, n.text, n.basis, n.quote, n.ref, n.replaces
        FROM chat_notebook n JOIN chat_turns t ON t.id = n.turn {ON_BRANCH}
        WHERE n.chat = :chat ORDER BY t.depth, n.position, n.slot""",
        chat=chat,
        turn=turn,
    )
    closed = {replaces for *_, replaces in rows}
    return [Entry(id, *fields) for id, *fields, _ in rows if id not in closed]
