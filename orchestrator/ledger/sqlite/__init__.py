"""The ledger in a SQLite file."""

from orchestrator.ledger.sqlite.ledger import SqliteLedger

__all__ = ["SqliteLedger"]
