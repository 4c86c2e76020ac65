"""The agent's commands."""

from orchestrator.cli.agent.asking import chat
from orchestrator.cli.agent.stores import chats, memory, notebook

__all__ = ["chat", "chats", "memory", "notebook"]
