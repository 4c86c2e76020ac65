"""Decides the basis of a notebook entry. The model proposes a quote or a ref, and this code checks it."""

from __future__ import annotations

from collections.abc import Collection

from orchestrator.agent.store import tool_calls, turns
from orchestrator.agent.store.notebook import Basis, Entry, Kind
from orchestrator.agent.store.tool_calls import Place, ToolKind
from orchestrator.extension import Transaction

NEEDS = {
    "decision": "a decision needs an exact quote of the person",
    "result": "a result needs a ref to a message, or to a source or an effect that succeeded",
}


def basis_of(
    tx: Transaction, turn: str, kind: Kind, quote: str | None, ref: str | None, confirmed: Collection[Place]
) -> Basis:
    """`confirmed` holds the effects of unfinished attempts that the ledger knows to have happened."""
    if kind != "result" and quote and any(map(str.isalnum, quote)) and turns.person_wrote(tx, turn, quote):
        return "person"
    if kind != "decision" and ref:
        if turns.has_message(tx, turn, ref):
            return "message"
        for call in tool_calls.by_id(tx, turn, ref)[:1]:
            if call.kind != ToolKind.OWN and (call.ok or call.place in confirmed):
                return "tool"
    return "hypothesis"


def line(entry: Entry) -> str:
    """An entry as the model sees it."""
    special = {"person": f'the person wrote "{entry.quote}"', "hypothesis": "hypothesis"}
    support = special.get(entry.basis, f"{entry.basis} {entry.ref}")
    return " ".join(f"[{entry.id}] {entry.kind} ({support}): {entry.text}".split())
