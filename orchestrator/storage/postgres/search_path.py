"""Finds the schema on PostgreSQL's `search_path` that holds the ledger."""

from __future__ import annotations

import hashlib
from typing import NamedTuple

import psycopg

from orchestrator.storage.rows import Row

# The server skips a schema that this user may not use. This still finds a ledger there, so that no second is made.
_FIND = """
    SELECT name, quote_ident(name), name = current_schema() FROM COALESCE((
        SELECT nspname FROM pg_class JOIN pg_namespace s ON s.oid = relnamespace
        WHERE relname = 'ledger_format' AND relkind = 'r' AND nspname = ANY (
            current_schemas(false) || CAST(string_to_array(translate(current_setting('search_path'), '" ', ''), ',')
            AS name[]))
        ORDER BY array_position(current_schemas(false), nspname) LIMIT 1
    ), current_schema()) AS name WHERE name IS NOT NULL"""
_TABLES = """
    SELECT relname FROM pg_class c JOIN pg_namespace s ON s.oid = relnamespace
    WHERE nspname = %s AND relkind IN ('r', 'p') AND NOT EXISTS (
        SELECT 1 FROM pg_depend WHERE classid = c.tableoid AND objid = c.oid AND deptype = 'e') ORDER BY relname"""


class Schema(NamedTuple):
    name: str
    quoted: str
    is_first: bool  # on the user's search path, which is where new tables go

    @property
    def suffix(self) -> str:
        """Keeps this ledger's advisory locks and channels apart from those of other ledgers in the database.

        It is empty for `public`, so that clients of format 1 still share those names with this release.
        """
        return "" if self.name == "public" else f"_{hashlib.sha256(self.name.encode()).hexdigest()[:16]}"

    def tables(self, connection: psycopg.Connection[Row]) -> list[str]:
        """Returns the schema's tables, except those that belong to an extension."""
        return [name for (name,) in connection.execute(_TABLES, [self.name])]


def find_schema(connection: psycopg.Connection[Row]) -> Schema | None:
    """Returns the first schema on the search path that holds a ledger, or else the first that exists."""
    row = connection.execute(_FIND).fetchone()
    return None if row is None else Schema._make(row)
