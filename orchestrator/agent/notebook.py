"""Decides what a notebook entry rests on. The model proposes a quote or a ref; only this code sets the basis."""

from __future__ import annotations

from collections.abc import Collection

from orchestrator.agent.store import traffic, turns
from orchestrator.agent.store.notebook import Basis, Entry, Kind
from orchestrator.agent.store.traffic import Place
from orchestrator.extension import Transaction

_NEEDS = {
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
        for call in traffic.by_id(tx, turn, ref)[:1]:
            if call.nature != "own" and (call.ok or call.place in confirmed):
                return "tool"
    return "hypothesis"


def why_only_a_hypothesis(kind: Kind) -> str:
    return _NEEDS.get(kind, "it has no valid quote or ref")


def line(entry: Entry) -> str:
    """An entry as the model sees it."""
    support = {
        "person": f'the person wrote "{entry.quote}"',
        "hypothesis": "hypothesis",
    }.get(entry.basis, f"{entry.basis} {entry.ref}")
    return " ".join(f"[{entry.id}] {entry.kind} ({support}): {entry.text}".split())
