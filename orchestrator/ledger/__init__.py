"""The ledger: its schema, its transactions, and one function for each change of state."""

from orchestrator.ledger.database import Ledger, Transaction
from orchestrator.ledger.settings import open_ledger

__all__ = ["Ledger", "Transaction", "open_ledger"]
