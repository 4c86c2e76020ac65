"""What a checkpoint is, and when it may be reused."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from orchestrator.errors import IncompatibleCheckpoint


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
