"""What is done to a ledger as a whole: `backup`, `copy`, `prune` and `check`."""
