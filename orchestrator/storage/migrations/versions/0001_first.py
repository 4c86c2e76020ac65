"""Format 1."""

from orchestrator.storage.migrations.format_1 import chats, engine, inventories

revision = "1"
down_revision = None


def upgrade() -> None:
    engine.create()
    inventories.create()
    chats.create()
