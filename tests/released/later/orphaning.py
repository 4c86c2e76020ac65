"""A faulty migration of a later release, for tests only: it loses runs whose steps remain."""

from alembic import op

from orchestrator.storage.database import FORMAT

revision = str(FORMAT + 1)
down_revision = str(FORMAT)


def upgrade():
    op.execute("ALTER TABLE runs ADD COLUMN novel TEXT")
    op.execute("DELETE FROM runs WHERE state = 'failed'")
