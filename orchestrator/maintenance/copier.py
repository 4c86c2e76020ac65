"""Copies a whole ledger from SQLite to PostgreSQL, or from PostgreSQL into a backup."""

from __future__ import annotations

import sqlite3
from typing import NamedTuple

import psycopg
import sqlalchemy as sa
from sqlalchemy.dialects.sqlite.base import SQLiteDialect

from orchestrator import system
from orchestrator.errors import LedgerError, Refused
from orchestrator.ledger import generations, runs, tasks
from orchestrator.ledger.holds import hold_unfinished
from orchestrator.ledger.states import GenerationState
from orchestrator.storage import expressions, schema
from orchestrator.storage.database import Ledger, Transaction
from orchestrator.storage.migrations import migrate_sqlite
from orchestrator.storage.postgres.transaction import PostgresTransaction
from orchestrator.storage.sqlite.ledger import PAGE_SIZE
from orchestrator.storage.sqlite.transaction import SqliteTransaction
from orchestrator.wording import counted

# The tables that hold a ledger's data, each after the ones that it refers to.
_TABLES = [table for table in schema.metadata.sorted_tables if table not in (schema.ledger_format, schema.receipts)]
# On SQLite, `host` is empty in these tables, because every path is on the same machine.
_WITH_HOSTS = [table for table in _TABLES if "host" in table.c and table not in (schema.runs, schema.generations)]
# In a ledger's transaction, its own schema is the only one on the search path.
_PRESENT = """
    SELECT relname FROM pg_class JOIN pg_namespace s ON s.oid = relnamespace
    WHERE nspname = current_schema() AND relkind = 'r'"""


class Copied(NamedTuple):
    runs: int
    unfinished: int
    rows: int
    hosts: list[str]  # the hosts to which unfinished runs are pinned in the copy


def into_postgres(source: Ledger, target: Ledger) -> Copied:
    """Copies all or nothing, and then holds the source's unfinished runs, so that none goes on in both places."""

    def move(sqlite: Transaction) -> Copied:
        # This is a write, so that no run is submitted and no worker boots on the source meanwhile.
        _require_no_workers(sqlite, source)
        copied = target.write(lambda postgres: _fill(postgres, sqlite, target.location))
        hold_unfinished(sqlite, f"this ledger was copied to {target.location}, where the run goes on")
        return copied

    return source.write(move)


def _require_no_workers(tx: Transaction, source: Ledger) -> None:
    for row in generations.unended(tx):
        if generations.seen_as(source, row, tx) != GenerationState.DEAD:
            raise Refused(
                f"generation {row.id}, process {row.pid}, may still work on {source.location}",
                f"Stop it first. If that process is gone, run `orchestrator workers retire {row.id}`.",
                code="worker_alive",
            )


def _fill(postgres: Transaction, sqlite: Transaction, location: str) -> Copied:
    assert isinstance(postgres, PostgresTransaction)
    _prepare(postgres, location)
    postgres.execute(f"LOCK TABLE {', '.join(table.name for table in _TABLES)} IN EXCLUSIVE MODE")
    for table in _TABLES:
        if postgres.value(sa.select(sa.exists().select_from(table))):
            raise Refused(
                f"{location} is not empty: it has {table.name.replace('_', ' ')}",
                "Copy into a new database, before any worker has used it.",
                code="not_empty",
            )
    rows = 0
    for table in _TABLES:
        try:
            rows += _load(postgres, sqlite, table)
        except (psycopg.DataError, psycopg.IntegrityError, psycopg.errors.ProgramLimitExceeded) as error:
            raise Refused(
                f"PostgreSQL does not take a row of {table.name}: {str(error).splitlines()[0]}",
                "Nothing was copied. `orchestrator check` may say more.",
            ) from None
    _require_same_counts(sqlite, postgres)
    _repin(postgres)
    hosts = postgres.column("SELECT DISTINCT host FROM runs WHERE state = 'open' AND local = 1 ORDER BY host")
    total, ended = postgres.all("SELECT COUNT(*), COUNT(ended_at) FROM runs")[0]
    return Copied(total, total - ended, rows, hosts)


def _load(postgres: PostgresTransaction, sqlite: Transaction, table: sa.Table) -> int:
    with postgres.cursor.copy(_copy_statement(table, "FROM STDIN")) as copy:
        for row in sqlite.stream(sa.select(table)):
            copy.write_row(row)
    rows = postgres.cursor.rowcount
    if (serial := table.autoincrement_column) is not None:
        # SQLite may remember a higher number than any row has, if that row was pruned.
        highest = sqlite.value("SELECT seq FROM sqlite_sequence WHERE name = :name", name=table.name)
        if highest := highest or sqlite.value(sa.select(sa.func.max(serial))):
            postgres.execute(sa.select(sa.func.setval(_sequence(serial), highest)))
    if table in _WITH_HOSTS:
        postgres.execute(sa.update(table).where(table.c.host == "").values(host=system.host_name()))
    if rows:
        postgres.execute(f"ANALYZE {table.name}")
    return rows


def into_sqlite(source: Ledger, copy: sqlite3.Connection) -> None:
    """Fills an empty SQLite database with one snapshot of a PostgreSQL ledger."""
    copy.execute(f"PRAGMA page_size={PAGE_SIZE}")
    migrate_sqlite(copy)
    copy.execute("BEGIN IMMEDIATE")
    with source.read() as postgres:
        assert isinstance(postgres, PostgresTransaction)
        sqlite = SqliteTransaction(copy.cursor(), postgres.now)
        _prepare(postgres, source.location)
        for table in _TABLES:
            _unload(postgres, sqlite, table)
        _require_same_counts(postgres, sqlite)
    _repin(sqlite)
    copy.execute("COMMIT")


def _unload(postgres: PostgresTransaction, sqlite: Transaction, table: sa.Table) -> None:
    # The binary format does not name its types, so an empty query asks the server for them.
    columns = postgres.cursor.execute(str(sa.select(table).where(sa.false())).encode()).description or []
    with postgres.cursor.copy(_copy_statement(table, "TO STDOUT (FORMAT binary)")) as copy:
        copy.set_types([column.type_code for column in columns])
        sqlite.execute_many(str(sa.insert(table).compile(dialect=SQLiteDialect(paramstyle="qmark"))), copy.rows())
    if (serial := table.autoincrement_column) is not None:
        highest = postgres.value(f"SELECT last_value FROM {postgres.value(sa.select(_sequence(serial)))}")
        sqlite.execute("UPDATE sqlite_sequence SET seq = :highest WHERE name = :name", name=table.name, highest=highest)
    if table in _WITH_HOSTS:
        of_this_host = sa.update(table).prefix_with("OR IGNORE").where(table.c.host == system.host_name())
        sqlite.execute(of_this_host.values(host=""))


def _prepare(postgres: Transaction, location: str) -> None:
    """Lets the transaction take as long as it needs, and makes sure that it can see every table and row."""
    postgres.execute("SET LOCAL statement_timeout = 0")
    postgres.execute("SET LOCAL row_security = off")  # a policy that would hide rows then raises an error
    if missing := {table.name for table in _TABLES} - set(postgres.column(_PRESENT)):
        raise LedgerError(
            f"{location} lacks the ledger's table {min(missing)}",
            "Nothing was copied. Put the table back in the ledger's schema, under its own name.",
            code="damaged_ledger",
        )


def _copy_statement(table: sa.Table, direction: str) -> bytes:
    """PostgreSQL's `COPY` is much faster than inserts, but SQLAlchemy has no construct for it."""
    columns = ", ".join(f'"{column.name}"' for column in table.c)
    return f"COPY {table.name} ({columns}) {direction}".encode()


def _sequence(serial: sa.Column[int]) -> sa.ColumnElement[str]:
    return sa.func.pg_get_serial_sequence(serial.table.name, serial.name)


def _require_same_counts(source: Transaction, copy: Transaction) -> None:
    for table in _TABLES:
        expected, found = (tx.value(expressions.count(sa.select(table))) for tx in (source, copy))
        if found != expected:
            raise LedgerError(
                f"the copy would have {found:,} of the {counted(expected, 'row')} of {table.name}",
                "Nothing was copied. Remove any trigger, rule or child table that was added to it on PostgreSQL.",
            )


def _repin(tx: Transaction) -> None:
    """Updates the tasks of runs that name local paths. PostgreSQL pins them to their host, and SQLite does not."""
    for n in tx.column("SELECT DISTINCT n FROM tasks JOIN runs ON n = run WHERE local = 1"):
        tasks.repin(tx, runs.get(tx, n))
