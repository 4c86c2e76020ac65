"""The list of built-in packages: the jobs that every worker serves, and what `check`, `prune` and `show` cover.

The functions import what they list, so that a command that needs neither starts quickly.
"""

from __future__ import annotations

from orchestrator.app import App
from orchestrator.maintenance.hooks import Hooks


def apps() -> list[App]:
    from orchestrator import shell
    from orchestrator.agent import effects
    from orchestrator.inventory import jobs

    return [shell.jobs, jobs.jobs, effects.jobs]


def hooks() -> list[Hooks]:
    from orchestrator import checkpoints, shell
    from orchestrator.agent import hooks
    from orchestrator.inventory import jobs

    return [Hooks(check=checkpoints.damaged), shell.HOOKS, jobs.HOOKS, hooks.HOOKS]
