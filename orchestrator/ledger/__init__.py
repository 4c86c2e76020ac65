"""What the ledger stores, and every change that is made to it.

`states` has the states and their transitions. `runs`, `steps`, `tasks` and `operations` are the only modules that write
those tables, with a function for each transition. The other modules combine those functions into whole transactions.
"""

from orchestrator.ledger.connections import open_ledger
from orchestrator.storage.database import Ledger, Transaction

__all__ = ["Ledger", "Transaction", "open_ledger"]
