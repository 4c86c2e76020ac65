"""Huey: its storage on the ledger, and running one step or one advance as one task."""
