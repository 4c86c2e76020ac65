"""The ledger: its schema, its transactions, and one function for each change of state."""

from orchestrator.ledger.connections import open_ledger
from orchestrator.storage.database import Ledger, Transaction

__all__ = ["Ledger", "Transaction", "open_ledger"]
