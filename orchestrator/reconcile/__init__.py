"""What becomes of an operation that has no outcome: its reconciler is asked, and the finding is recorded."""

from orchestrator.reconcile.answers import Absent, Found, Unknown

__all__ = ["Absent", "Found", "Unknown"]
