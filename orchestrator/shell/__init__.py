"""The job behind `orchestrator exec`, which runs any command durably."""

from orchestrator.shell.cleanup import HOOKS, finish_cancelling, under_other_options
from orchestrator.shell.command import Command
from orchestrator.shell.effect import execute, execute_idempotent, jobs

__all__ = ["HOOKS", "Command", "execute", "execute_idempotent", "finish_cancelling", "jobs", "under_other_options"]
