"""Alembic runs this file to migrate, on a connection whose transaction has begun."""

from alembic import context

context.configure(context.config.attributes["connection"], version_table="ledger_format", transactional_ddl=True)
context.run_migrations()
