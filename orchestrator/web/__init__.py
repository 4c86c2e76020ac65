"""The dashboard. It needs the `web` extra, and holds no SQL and no rules: it reads and acts as the commands do."""

from orchestrator.web.server import Dashboard

__all__ = ["Dashboard"]
