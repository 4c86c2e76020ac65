"""Reads the ledger for people and programs. Nothing here writes to it."""
