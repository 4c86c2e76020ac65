"""The two tables that live in the user's database. Users migrate them, so their columns are a public format."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import Column, Double, Index, MetaData, String, Table, Text
from sqlalchemy.exc import DBAPIError, ProgrammingError

from orchestrator.errors import InvalidInput

_LONG_TEXT = Text().with_variant(Text(2**32 - 1), "mysql", "mariadb")  # their plain TEXT holds only 64 KiB


class Tables(NamedTuple):
    outbox: Table  # runs that are committed here, and may not be in the ledger yet
    receipts: Table  # transactions that have committed


def declare(metadata: MetaData) -> Tables:
    """A row's `owner` says whose workers may relay or clear it, since several apps may share the tables."""
    return Tables(
        Table(
            "orchestrator_outbox",
            metadata,
            Column("run", String(64), primary_key=True),
            Column("owner", String(255), nullable=False),
            Column("created_at", Double, nullable=False),
            Column("submission", _LONG_TEXT, nullable=False),
        ),
        Table(
            "orchestrator_receipts",
            metadata,
            Column("operation_key", String(64), primary_key=True),
            Column("owner", String(255), nullable=False),
            Column("created_at", Double, nullable=False),
            Column("result", _LONG_TEXT, nullable=False),
            Index("ix_orchestrator_receipts_age", "owner", "created_at"),
        ),
    )


@contextlib.contextmanager
def required() -> Iterator[None]:
    """Surrounds statements on these tables, and says what to do if the database cannot use them."""
    try:
        yield
    except DBAPIError as error:
        if not isinstance(error, ProgrammingError) and getattr(error.orig, "sqlite_errorname", "") != "SQLITE_ERROR":
            raise
        raise InvalidInput(
            f"your database cannot use the tables of orchestrator.sql: {str(error.orig).splitlines()[0]}",
            "Call db.create_tables(), or add db.metadata to your migrations.",
            code="missing_tables",
        ) from error
