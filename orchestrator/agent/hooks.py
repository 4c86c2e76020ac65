"""What chats add to `check`, `prune` and `show`."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from orchestrator.agent.store import traffic, turns
from orchestrator.extension import Hooks, Transaction


def _describe(tx: Transaction, run: str) -> dict[str, Any]:
    turn = turns.of_run(tx, run)
    if turn is None:
        return {}
    usage, recovered_by = asdict(traffic.usage(tx, turn.id)), turns.recovered_by(tx, turn)
    return {"chat": turn.chat, "message": turn.id, "usage": usage, "recovered_by": recovered_by}


# A request that did not succeed may yet be a candidate, and its operations guard against a repeat.
HOOKS = Hooks(check=turns.faults, keep=turns.unmarked_runs, describe=_describe)
