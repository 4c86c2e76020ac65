"""Brings a ledger to the current format.

SQLAlchemy and Alembic take longer to import than a small job takes to run, so they load only when there is something
to migrate. An empty SQLite file is given `schema.sql`, which `make schema` writes from the migrations.
"""

from __future__ import annotations

import contextlib
import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from orchestrator.errors import LedgerError, LedgerUnavailable
from orchestrator.storage.database import Ledger, Transaction

SCHEMA = Path(__file__).with_name("schema.sql")
_LOCK_PATIENCE = 10.0  # seconds; while a migration waits for a table, every other client of that table waits too


class Statement(NamedTuple):
    sql: str
    params: dict[str, Any]


# Reads a ledger that is about to be migrated. It raises to refuse the migration, or returns the statements with which
# the migration's transaction must begin.
Preflight = Callable[[Transaction, Ledger], Sequence[Statement]]


def _heading() -> str:
    sources = b"".join(path.read_bytes() for path in sorted(SCHEMA.parent.glob("*/*.py")))
    digest = hashlib.sha256(sources).hexdigest()[:16]
    return f"-- Written by `make schema` from the migrations, whose digest is {digest}.\n"


def migrate_sqlite(connection: sqlite3.Connection, first: Sequence[Statement] = ()) -> None:
    """The caller holds the write lock."""
    schema = SCHEMA.read_text()
    if schema.startswith(_heading()) and not connection.execute("SELECT 1 FROM sqlite_master").fetchall():
        connection.executescript(f"BEGIN IMMEDIATE;\n{schema}COMMIT;")
        return
    # SQLite changes a constraint by making the table anew, and with foreign keys on it refuses to drop the old one.
    (enforced,) = connection.execute("PRAGMA foreign_keys").fetchone()
    connection.execute("PRAGMA foreign_keys=OFF")
    try:
        _upgrade("sqlite://", connection, "BEGIN IMMEDIATE", first, lambda: _check_foreign_keys(connection))
    finally:
        connection.execute(f"PRAGMA foreign_keys={enforced}")


def _check_foreign_keys(connection: sqlite3.Connection) -> None:
    with contextlib.closing(connection.execute("PRAGMA foreign_key_check")) as orphans:
        orphan = orphans.fetchone()
    if orphan is not None:
        raise LedgerError(
            f"the ledger cannot be migrated: rows of {orphan[0]} refer to missing rows of {orphan[2]}",
            "It was not changed. Run `orchestrator check` with the release that wrote it, or restore a backup.",
            code="damaged_ledger",
        )


def migrated_schema() -> str:
    """What `schema.sql` must hold: the schema at which the migrations arrive."""
    with contextlib.closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        _upgrade("sqlite://", connection, "BEGIN IMMEDIATE")
        # SQLite makes its own tables, and those behind a full-text index, by itself.
        own = connection.execute("SELECT name FROM pragma_table_list WHERE type = 'shadow' OR name LIKE 'sqlite%'")
        skipped = {name for (name,) in own}
        rows = connection.execute("SELECT tbl_name, sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY rowid")
        statements = [sql.replace(" \n", "\n").replace("\t", "    ") for table, sql in rows if table not in skipped]
        (version,) = connection.execute("SELECT version_num FROM ledger_format").fetchone()
    statements.append(f"INSERT INTO ledger_format (version_num) VALUES ('{version}')")
    return _heading() + "".join(f"\n{statement};\n" for statement in statements)


def migrate_postgres(connection: Any, first: Sequence[Statement] = ()) -> None:
    from psycopg.errors import LockNotAvailable

    begin = (
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL statement_timeout = 0; SET LOCAL lock_timeout = 0;"
        # First boots race: whoever is second waits here, then sees that there is nothing to do.
        "SELECT pg_advisory_xact_lock(7302195513);"
        f"SET LOCAL lock_timeout = {_LOCK_PATIENCE * 1000:.0f}"
    )
    try:
        _upgrade("postgresql+psycopg://", connection, begin, first)
    except LockNotAvailable:
        raise LedgerUnavailable(
            "the ledger cannot be migrated while another program has an open transaction on it",
            "Let that finish or end it, and try again: pg_stat_activity lists it. The ledger was not changed.",
        ) from None


def _upgrade(
    dialect: str, driver: Any, begin: str, first: Sequence[Statement] = (), verify: Callable[[], None] = lambda: None
) -> None:
    """One transaction, so that a kill at any moment leaves either the old format or the new."""
    import logging

    import sqlalchemy
    from alembic import command
    from alembic.config import Config

    logging.getLogger("alembic").setLevel(logging.WARNING)
    config = Config()
    config.set_main_option("script_location", str(SCHEMA.parent).replace("%", "%%"))
    engine = sqlalchemy.create_engine(dialect, creator=lambda: driver, poolclass=sqlalchemy.StaticPool)
    try:
        with engine.connect() as connection:
            connection.exec_driver_sql(begin)
            for statement in first:
                connection.execute(sqlalchemy.text(statement.sql), statement.params)
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
            verify()
            connection.commit()
    except sqlalchemy.exc.DBAPIError as error:
        raise error.orig or error from None
