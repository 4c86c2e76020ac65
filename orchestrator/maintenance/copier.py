"""Copying a whole ledger between SQLite and PostgreSQL. It finds the tables in PostgreSQL's catalog."""

from __future__ import annotations

import contextlib
import graphlib
import sqlite3
from typing import NamedTuple

import psycopg

from orchestrator import system
from orchestrator.errors import LedgerError, Refused
from orchestrator.ledger import generations, runs, tasks
from orchestrator.maintenance.backups import hold_unfinished
from orchestrator.storage.database import Ledger, Transaction
from orchestrator.storage.migrations import migrate_sqlite
from orchestrator.storage.postgres.statements import PostgresTransaction
from orchestrator.storage.sqlite.ledger import PAGE_SIZE
from orchestrator.storage.sqlite.statements import SqliteTransaction
from orchestrator.wording import counted

# In a ledger's transaction, its own schema is the only one on the search path.
_COLUMNS = """
    SELECT relname, attname, atttypid, pg_get_serial_sequence(CAST(CAST(c.oid AS regclass) AS text), attname)
    FROM pg_class c JOIN pg_namespace s ON s.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid
    WHERE nspname = current_schema() AND relkind = 'r' AND attnum > 0 AND NOT attisdropped ORDER BY relname, attnum"""
_REFERENCES = """
    SELECT child.relname, parent.relname FROM pg_constraint JOIN pg_namespace s ON s.oid = connamespace
    JOIN pg_class child ON child.oid = conrelid JOIN pg_class parent ON parent.oid = confrelid
    WHERE nspname = current_schema() AND conrelid <> confrelid"""
# Without the tables that belong to SQLite itself, or to a full-text index.
_SQLITE_TABLES = """
    SELECT name FROM sqlite_master t WHERE type = 'table' AND name NOT GLOB 'sqlite_*' AND NOT EXISTS (
        SELECT 1 FROM sqlite_master v WHERE v.sql LIKE 'CREATE VIRTUAL TABLE%' AND t.name || '_' GLOB v.name || '_*')"""


class Copied(NamedTuple):
    runs: int
    unfinished: int
    rows: int
    hosts: list[str]  # to which unfinished runs are now pinned


class _Table(NamedTuple):
    name: str
    types: dict[str, int]  # by column
    sequences: dict[str, str]  # by column

    @property
    def columns(self) -> str:
        return ", ".join(f'"{column}"' for column in self.types)

    @property
    def names_hosts(self) -> bool:
        """Whether its `host` is left empty on SQLite, where every path is on the one machine."""
        return "host" in self.types and self.name not in ("runs", "generations")


def _table_names() -> set[str]:
    """The tables that hold a ledger's data on either database. Those that other programs have added are left out."""
    with contextlib.closing(sqlite3.connect(":memory:", isolation_level=None)) as empty:
        migrate_sqlite(empty)
        return {name for (name,) in empty.execute(_SQLITE_TABLES)} - {"ledger_format"}


def _tables(postgres: Transaction, location: str) -> list[_Table]:
    """Every table of the ledger, each after the ones that it refers to."""
    postgres.execute("SET LOCAL statement_timeout = 0")
    postgres.execute("SET LOCAL row_security = off")  # a policy that would hide rows then raises an error
    wanted = _table_names()
    tables: dict[str, _Table] = {}
    for name, column, kind, sequence in postgres.all(_COLUMNS):
        table = tables.setdefault(name, _Table(name, {}, {}))
        table.types[column] = kind
        if sequence is not None:
            table.sequences[column] = sequence
    if missing := wanted - tables.keys():
        raise LedgerError(
            f"{location} lacks the ledger's table {min(missing)}",
            "Nothing was copied. Put the table back in the ledger's schema, under its own name.",
            code="damaged_ledger",
        )
    order = graphlib.TopologicalSorter[str](dict.fromkeys(tables, ()))
    for child, parent in postgres.all(_REFERENCES):
        order.add(child, parent)
    return [tables[name] for name in order.static_order() if name in wanted]


def _require_same_counts(tables: list[_Table], source: Transaction, copy: Transaction) -> None:
    for table in tables:
        expected, found = (tx.value(f"SELECT COUNT(*) FROM {table.name}") for tx in (source, copy))
        if found != expected:
            raise LedgerError(
                f"the copy would have {found:,} of the {counted(expected, 'row')} of {table.name}",
                "Nothing was copied. Remove any trigger, rule or child table that was added to it on PostgreSQL.",
            )


def _repin(tx: Transaction) -> None:
    """Only a shared ledger pins a run to its host."""
    for (n,) in tx.all("SELECT DISTINCT n FROM tasks JOIN runs ON n = run WHERE local = 1"):
        tasks.repin(tx, runs.get(tx, n))


def into_postgres(source: Ledger, target: Ledger) -> Copied:
    """Copies all or nothing, and then holds the source's unfinished runs, so that none is worked in both places."""

    def move(sqlite: Transaction) -> Copied:
        # Inside a write, so that no run is submitted and no worker boots on the source meanwhile.
        _require_rest(sqlite, source)
        copied = target.write(lambda postgres: _fill(postgres, sqlite, target.location))
        hold_unfinished(sqlite, f"this ledger was copied to {target.location}, where the run goes on")
        return copied

    return source.write(move)


def _require_rest(tx: Transaction, source: Ledger) -> None:
    for row in generations.unended(tx):
        if generations.seen_as(source, row, tx) != "dead":
            raise Refused(
                f"generation {row.id}, process {row.pid}, may still work on {source.location}",
                f"Stop it first. If that process is gone, run `orchestrator workers retire {row.id}`.",
                code="worker_alive",
            )


def _fill(postgres: Transaction, sqlite: Transaction, location: str) -> Copied:
    assert isinstance(postgres, PostgresTransaction)
    tables = _tables(postgres, location)
    postgres.execute(f"LOCK TABLE {', '.join(table.name for table in tables)} IN EXCLUSIVE MODE")
    for table in tables:
        if postgres.one(f"SELECT 1 FROM {table.name} LIMIT 1"):
            raise Refused(
                f"{location} is not empty: it has {table.name.replace('_', ' ')}",
                "Copy into a new database, before any worker has used it.",
                code="not_empty",
            )
    rows = 0
    for table in tables:
        try:
            rows += _load(postgres, sqlite, table)
        except (psycopg.DataError, psycopg.IntegrityError, psycopg.errors.ProgramLimitExceeded) as error:
            raise Refused(
                f"PostgreSQL does not take a row of {table.name}: {str(error).splitlines()[0]}",
                "Nothing was copied. `orchestrator check` may say more.",
            ) from None
    _require_same_counts(tables, sqlite, postgres)
    _repin(postgres)
    hosts = postgres.all("SELECT DISTINCT host FROM runs WHERE state = 'open' AND local = 1 ORDER BY host")
    total, ended = postgres.all("SELECT COUNT(*), COUNT(ended_at) FROM runs")[0]
    return Copied(total, total - ended, rows, [host for (host,) in hosts])


def _load(postgres: PostgresTransaction, sqlite: Transaction, table: _Table) -> int:
    with postgres.cursor.copy(f"COPY {table.name} ({table.columns}) FROM STDIN".encode()) as copy:
        for row in sqlite.stream(f"SELECT {table.columns} FROM {table.name}"):
            copy.write_row(row)
    rows = postgres.cursor.rowcount
    for column, sequence in table.sequences.items():
        # SQLite may remember a higher number than any row has, of one that was pruned.
        highest = sqlite.value("SELECT seq FROM sqlite_sequence WHERE name = :name", name=table.name)
        if highest := highest or sqlite.value(f'SELECT MAX("{column}") FROM {table.name}'):
            postgres.execute("SELECT setval(CAST(:sequence AS regclass), :highest)", sequence=sequence, highest=highest)
    if table.names_hosts:
        postgres.execute(f"UPDATE {table.name} SET host = :host WHERE host = ''", host=system.host_name())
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
        tables = _tables(postgres, source.location)
        for table in tables:
            _unload(postgres, sqlite, table)
        _require_same_counts(tables, postgres, sqlite)
    _repin(sqlite)
    copy.execute("COMMIT")


def _unload(postgres: PostgresTransaction, sqlite: Transaction, table: _Table) -> None:
    with postgres.cursor.copy(f"COPY {table.name} ({table.columns}) TO STDOUT (FORMAT binary)".encode()) as copy:
        copy.set_types(list(table.types.values()))
        marks = ", ".join("?" * len(table.types))
        sqlite.execute_many(f"INSERT INTO {table.name} ({table.columns}) VALUES ({marks})", copy.rows())
    for sequence in table.sequences.values():
        highest = postgres.value(f"SELECT last_value FROM {sequence}")
        sqlite.execute("UPDATE sqlite_sequence SET seq = :highest WHERE name = :name", name=table.name, highest=highest)
    if table.names_hosts:
        sqlite.execute(f"UPDATE OR IGNORE {table.name} SET host = '' WHERE host = :host", host=system.host_name())
