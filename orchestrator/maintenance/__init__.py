"""The operations on a whole ledger: `backup`, `copy`, `prune` and `check`."""
