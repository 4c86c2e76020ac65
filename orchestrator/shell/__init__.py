"""The jobs behind `orchestrator exec`, which runs any command durably, once or for each line of a list."""

from orchestrator.shell.cleanup import HOOKS, finish_cancelling
from orchestrator.shell.command import Command
from orchestrator.shell.each import execute_each
from orchestrator.shell.effect import execute, execute_idempotent, jobs

__all__ = ["HOOKS", "Command", "execute", "execute_each", "execute_idempotent", "finish_cancelling", "jobs"]
