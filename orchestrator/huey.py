"""The Huey instance that runs this process's tasks. Signal handlers can be connected to it."""

from orchestrator.tasks.consumer import huey

__all__ = ["huey"]
