"""The ledger on PostgreSQL. Importing it needs the `postgres` extra."""

from orchestrator.ledger.postgres.ledger import PostgresLedger

__all__ = ["PostgresLedger"]
