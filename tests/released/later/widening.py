"""A migration of a later release, for tests only: it widens a CHECK on each of two tables that others refer to."""

from alembic import op

from orchestrator.storage.database import FORMAT

revision = str(FORMAT + 1)
down_revision = str(FORMAT)


def upgrade():
    with op.batch_alter_table("runs", table_kwargs={"sqlite_autoincrement": True}) as runs:
        runs.drop_constraint("runs_kind_known")
        runs.create_check_constraint("runs_kind_known", "kind IN ('workflow', 'step', 'effect', 'novel')")
    with op.batch_alter_table("steps", table_kwargs={"sqlite_with_rowid": False}) as steps:
        steps.drop_constraint("steps_matching_known")
        steps.create_check_constraint("steps_matching_known", "matching IN ('optional', 'loose', 'novel')")
