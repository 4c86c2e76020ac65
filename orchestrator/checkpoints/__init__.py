"""Identified resume points: written with the rows that they cover, and reused only after a check."""

from orchestrator.checkpoints.checkpoint import Checkpoint, require_compatible
from orchestrator.checkpoints.store import damaged, drop, find, history, latest, write

__all__ = ["Checkpoint", "damaged", "drop", "find", "history", "latest", "require_compatible", "write"]
