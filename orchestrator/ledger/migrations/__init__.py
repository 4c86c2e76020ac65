"""Brings a ledger to the current format. SQLAlchemy and Alembic are slow to import, so they load only here."""

from __future__ import annotations

import sqlite3
from pathlib import Path
from typing import Any


def migrate_sqlite(connection: sqlite3.Connection) -> None:
    """The caller holds the write lock."""
    _upgrade("sqlite://", connection, "BEGIN IMMEDIATE")


def migrate_postgres(connection: Any) -> None:
    # First boots race: whoever is second waits here, then finds nothing to do.
    _upgrade("postgresql+psycopg://", connection, "BEGIN; SELECT pg_advisory_xact_lock(7302195513)")


def _upgrade(dialect: str, driver: Any, begin: str) -> None:
    import logging

    import sqlalchemy
    from alembic.config import Config
    from alembic.runtime.environment import EnvironmentContext
    from alembic.script import ScriptDirectory

    logging.getLogger("alembic").setLevel(logging.WARNING)
    scripts = ScriptDirectory(str(Path(__file__).parent))
    engine = sqlalchemy.create_engine(dialect, creator=lambda: driver, poolclass=sqlalchemy.StaticPool)

    def pending(heads: Any, _: Any) -> Any:
        return scripts._upgrade_revs("head", heads)

    try:
        with engine.connect() as connection, EnvironmentContext(Config(), scripts, fn=pending) as environment:
            connection.exec_driver_sql(begin)
            environment.configure(connection, version_table="ledger_format", transactional_ddl=True)
            environment.run_migrations()
            connection.commit()
    except sqlalchemy.exc.DBAPIError as error:
        raise error.orig or error from None
