"""`exec`: any command as a durable job."""

from orchestrator.shell.command import Command
from orchestrator.shell.effect import execute, execute_idempotent, jobs

__all__ = ["Command", "execute", "execute_idempotent", "jobs"]
