"""What a checkpoint is, and when it may be reused."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from orchestrator.errors import IncompatibleCheckpoint


@dataclass(frozen=True)
class Checkpoint:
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
    """Raises `IncompatibleCheckpoint`, naming the field that differs."""
    hint = "Go on under the terms that it declares, or give it up and start that work again."
    if checkpoint.digest != checkpoint.expected_digest():
        raise IncompatibleCheckpoint(
            f"checkpoint {checkpoint.id} is damaged: its digest does not match its content",
            "Give it up and start that work again.",
        )
    wanted = {"owner": owner, "format": format, **json.loads(json.dumps(dict(rules)))}
    declared = {"owner": checkpoint.owner, "format": checkpoint.format, **checkpoint.rules}
    for field in {**wanted, **declared}:
        if wanted.get(field) != declared.get(field):
            raise IncompatibleCheckpoint(
                f"checkpoint {checkpoint.id} declares {field} {declared.get(field)!r}, not {wanted.get(field)!r}", hint
            )
