"""The dashboard. It needs the `web` extra. It holds no SQL and no rules, and calls what the commands call."""

from orchestrator.web.server import Dashboard

__all__ = ["Dashboard"]
