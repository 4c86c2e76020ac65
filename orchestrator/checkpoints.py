"""Checkpoints: saved state that is committed with the rows that it covers, and checked before it is reused."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from orchestrator.errors import IncompatibleCheckpoint, NotFound
from orchestrator.ledger import ids
from orchestrator.storage.database import Transaction
from orchestrator.storage.rows import Row


class Checkpoint(NamedTuple):
    id: str
    owner: str
    sequence: int
    generation: int
    format: int
    rules: dict[str, Any]
    state: dict[str, Any]
    digest: str
    created_at: float

    def expected_digest(self) -> str:
        covered = [self.id, self.owner, self.sequence, self.generation, self.format, self.rules, self.state]
        return hashlib.sha256(json.dumps(covered, sort_keys=True).encode()).hexdigest()


_SELECT = f"SELECT {', '.join(Checkpoint._fields)} FROM checkpoints"


def require_compatible(checkpoint: Checkpoint, *, owner: str, format: int, rules: Mapping[str, Any]) -> None:
    """Raises `IncompatibleCheckpoint` if the checkpoint is damaged, or declares another owner, format or rule."""
    hint = "Go on with the values that it declares, or give it up and start that work again."
    if checkpoint.digest != checkpoint.expected_digest():
        message = f"checkpoint {checkpoint.id} is damaged: its digest does not match its content"
        raise IncompatibleCheckpoint(message, "Give it up and start that work again.")
    wanted = {"owner": owner, "format": format, **json.loads(json.dumps(dict(rules)))}
    declared = {"owner": checkpoint.owner, "format": checkpoint.format, **checkpoint.rules}
    for field in {**wanted, **declared}:
        if wanted.get(field) != declared.get(field):
            raise IncompatibleCheckpoint(
                f"checkpoint {checkpoint.id} declares {field} {declared.get(field)!r}, not {wanted.get(field)!r}", hint
            )


def _object(text: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {"unreadable": text}  # the digest then fails to match, so the checkpoint is reported as damaged


def _checkpoint(row: Row) -> Checkpoint:
    id, owner, sequence, generation, format, rules, state, digest, created_at = row
    return Checkpoint(id, owner, sequence, generation, format, _object(rules), _object(state), digest, created_at)


def write(
    tx: Transaction, *, owner: str, generation: int, format: int, rules: Mapping[str, Any], state: Mapping[str, Any]
) -> Checkpoint:
    """Stores the owner's next checkpoint. The caller must have checked its claim in this transaction."""
    sequence = tx.value("SELECT COALESCE(MAX(sequence), 0) + 1 FROM checkpoints WHERE owner = :owner", owner=owner)
    texts = {"rules": json.dumps(dict(rules)), "state": json.dumps(dict(state))}
    new = _checkpoint((ids.random_id("ckp"), owner, sequence, generation, format, *texts.values(), "", tx.now))
    new = new._replace(digest=new.expected_digest())
    tx.execute(
        """INSERT INTO checkpoints (id, owner, sequence, generation, format, rules, state, digest, created_at)
        VALUES (:id, :owner, :sequence, :generation, :format, :rules, :state, :digest, :created_at)""",
        **{**new._asdict(), **texts},
    )
    return new


def latest(tx: Transaction, owner: str) -> Checkpoint | None:
    row = tx.one(_SELECT + " WHERE owner = :owner ORDER BY sequence DESC LIMIT 1", owner=owner)
    return None if row is None else _checkpoint(row)


def find(tx: Transaction, prefix: str) -> Checkpoint:
    row = tx.one(_SELECT + " WHERE id = :id", id=ids.complete(tx, "checkpoints", "ckp", prefix))
    if row is None:
        hint = "`orchestrator inventory checkpoints TARGET` lists an inventory's checkpoints."
        raise NotFound(f"there is no checkpoint {prefix}", hint, code="checkpoint_not_found")
    return _checkpoint(row)


def history(tx: Transaction, owner: str) -> list[Checkpoint]:
    """Returns the owner's checkpoints, oldest first."""
    return [_checkpoint(row) for row in tx.all(_SELECT + " WHERE owner = :owner ORDER BY sequence", owner=owner)]


def drop(tx: Transaction, owner: str, before: int = 2**62) -> None:
    """Deletes the owner's checkpoints, or those before a sequence number."""
    tx.execute("DELETE FROM checkpoints WHERE owner = :owner AND sequence < :before", owner=owner, before=before)


def damaged(tx: Transaction) -> Iterator[str]:
    for checkpoint in map(_checkpoint, tx.stream(_SELECT)):
        if checkpoint.digest != checkpoint.expected_digest():
            yield f"checkpoint {checkpoint.id} does not match its digest"
