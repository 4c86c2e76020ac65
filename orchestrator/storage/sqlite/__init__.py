"""The ledger in a SQLite file."""

from orchestrator.storage.sqlite.ledger import SqliteLedger

__all__ = ["SqliteLedger"]
