"""Keeps an effect from being repeated across a chat's attempts, whatever the model believes."""

from __future__ import annotations

from orchestrator.agent import attempts
from orchestrator.agent.attempts import AimedCall
from orchestrator.agent.grants import ToolError
from orchestrator.agent.session import Session
from orchestrator.agent.store import traffic


def earlier_calls(session: Session, identity: str) -> list[AimedCall]:
    """The operations of this effect in unfinished attempts. Refuses while one of them may or may not have happened."""
    turn = session.turn
    earlier = [a for a in attempts.unfinished(session.app, turn.chat, before=turn) if a.call.identity == identity]
    for action in earlier:
        if action.is_open:
            raise ToolError(
                f"Refused; nothing was written now. It is uncertain whether an earlier {action.call.tool} happened "
                f"({action.operation.id}). Tell the person, who can resolve that."
            )
    return earlier


def already_done(session: Session, earlier: list[AimedCall], target: str) -> AimedCall | None:
    """The confirmed operation with this target, until a request that was told of it has succeeded."""
    with session.ledger.read() as tx:
        for action in earlier:
            done = action.operation.state == "confirmed" and action.call.target == target
            if done and not traffic.acknowledged(tx, action.operation.id):
                return action
    return None
