"""The ledger on PostgreSQL. Importing it needs the `postgres` extra."""

from orchestrator.storage.postgres.ledger import PostgresLedger

__all__ = ["PostgresLedger"]
