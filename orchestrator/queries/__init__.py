"""The ledger as people and programs see it. Nothing here writes."""
