"""Reconciliation: asking the destination about an operation that has no outcome, and recording what was found."""

from orchestrator.reconcile.answers import Absent, Found, Unknown

__all__ = ["Absent", "Found", "Unknown"]
