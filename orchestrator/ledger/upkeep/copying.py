"""Copying a whole ledger between SQLite and PostgreSQL. It finds the tables in PostgreSQL's catalog."""

from __future__ import annotations

import graphlib
import sqlite3
from typing import NamedTuple

import psycopg

from orchestrator import system
from orchestrator.errors import Refused
from orchestrator.ledger import generations, queue, runs
from orchestrator.ledger.database import Ledger, Transaction
from orchestrator.ledger.migrations import migrate_sqlite
from orchestrator.ledger.postgres.statements import PostgresTransaction
from orchestrator.ledger.sqlite.ledger import PAGE_SIZE
from orchestrator.ledger.sqlite.statements import SqliteTransaction
from orchestrator.ledger.upkeep.backups import hold_unfinished

_COLUMNS = """
    SELECT relname, attname, atttypid, pg_get_serial_sequence(CAST(CAST(c.oid AS regclass) AS text), attname)
    FROM pg_class c JOIN pg_namespace s ON s.oid = relnamespace JOIN pg_attribute ON attrelid = c.oid
    WHERE nspname = current_schema() AND relkind = 'r' AND attnum > 0 AND NOT attisdropped ORDER BY relname, attnum"""
_REFERENCES = """
    SELECT child.relname, parent.relname FROM pg_constraint JOIN pg_namespace s ON s.oid = connamespace
    JOIN pg_class child ON child.oid = conrelid JOIN pg_class parent ON parent.oid = confrelid
    WHERE nspname = current_schema() AND conrelid <> confrelid"""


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


def _tables(postgres: Transaction, sqlite: Transaction) -> list[_Table]:
    """Those that both have, each after the ones that it refers to. The others are each database's own affair."""
    wanted = {name for (name,) in sqlite.all("SELECT name FROM sqlite_master WHERE type = 'table'")} - {"ledger_format"}
    tables: dict[str, _Table] = {}
    for name, column, kind, sequence in postgres.all(_COLUMNS):
        table = tables.setdefault(name, _Table(name, {}, {}))
        table.types[column] = kind
        if sequence is not None:
            table.sequences[column] = sequence
    order = graphlib.TopologicalSorter[str](dict.fromkeys(tables, ()))
    for child, parent in postgres.all(_REFERENCES):
        order.add(child, parent)
    return [tables[name] for name in order.static_order() if name in wanted]


def _repin(tx: Transaction) -> None:
    """Only a shared ledger pins a run to its host."""
    for (n,) in tx.all("SELECT DISTINCT n FROM tasks JOIN runs ON n = run WHERE local = 1"):
        queue.repin(tx, runs.get(tx, n))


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
    postgres.run("SET LOCAL statement_timeout = 0")
    tables = _tables(postgres, sqlite)
    postgres.run(f"LOCK TABLE {', '.join(table.name for table in tables)} IN EXCLUSIVE MODE")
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
            postgres.run("SELECT setval(CAST(:sequence AS regclass), :highest)", sequence=sequence, highest=highest)
    if table.names_hosts:
        postgres.run(f"UPDATE {table.name} SET host = :host WHERE host = ''", host=system.host_name())
    if rows:
        postgres.run(f"ANALYZE {table.name}")
    return rows


def into_sqlite(source: Ledger, copy: sqlite3.Connection) -> None:
    """Fills an empty SQLite database with one snapshot of a PostgreSQL ledger."""
    copy.execute(f"PRAGMA page_size={PAGE_SIZE}")
    migrate_sqlite(copy)
    copy.execute("BEGIN IMMEDIATE")
    with source.read() as postgres:
        assert isinstance(postgres, PostgresTransaction)
        postgres.run("SET LOCAL statement_timeout = 0")
        sqlite = SqliteTransaction(copy.cursor(), postgres.now)
        for table in _tables(postgres, sqlite):
            _unload(postgres, sqlite, table)
    _repin(sqlite)
    copy.execute("COMMIT")


def _unload(postgres: PostgresTransaction, sqlite: Transaction, table: _Table) -> None:
    with postgres.cursor.copy(f"COPY {table.name} ({table.columns}) TO STDOUT (FORMAT binary)".encode()) as copy:
        copy.set_types(list(table.types.values()))
        marks = ", ".join("?" * len(table.types))
        sqlite.many(f"INSERT INTO {table.name} ({table.columns}) VALUES ({marks})", copy.rows())
    for sequence in table.sequences.values():
        highest = postgres.value(f"SELECT last_value FROM {sequence}")
        sqlite.run("UPDATE sqlite_sequence SET seq = :highest WHERE name = :name", name=table.name, highest=highest)
    if table.names_hosts:
        sqlite.run(f"UPDATE OR IGNORE {table.name} SET host = '' WHERE host = :host", host=system.host_name())
