"""Runs and transactions beside your own tables, in any database that SQLAlchemy supports."""

from orchestrator.sql.connections import DatabaseUnreachable
from orchestrator.sql.database import Database, Transaction

__all__ = ["Database", "DatabaseUnreachable", "Transaction"]
