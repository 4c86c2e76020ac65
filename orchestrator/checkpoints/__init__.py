"""Checkpoints: saved state that is committed with the rows that it covers, and checked before it is reused."""

from orchestrator.checkpoints.checkpoint import Checkpoint, require_compatible
from orchestrator.checkpoints.store import damaged, drop, find, history, latest, write

__all__ = ["Checkpoint", "damaged", "drop", "find", "history", "latest", "require_compatible", "write"]
