"""Telling older code from newer, by when the ledger first saw each shape of a definition.

A shape is a digest of what a definition's parameters and result can hold. Whoever stores a value registers its shape
first. So a worker that cannot read a value whole knows whether newer code may have written it.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import NamedTuple

from orchestrator.ledger.database import Transaction


class Shapes(NamedTuple):
    """A worker's."""

    own: Mapping[str, int]  # by definition
    earlier: frozenset[int]  # of the same definitions; it takes what workers with these have left


class Verdict(NamedTuple):
    """On a value that a worker cannot read whole."""

    outdated: int | None  # the worker's shape, if the ledger has seen a later one: the value is then not for it
    waived: bool  # a person has said that unknown fields and parameters may be dropped


class NewerShape(NamedTuple):
    """Why a task is left to a worker whose shape is later than `than`."""

    than: int
    why: str


def note(tx: Transaction, definition: str, digest: str) -> None:
    tx.put(
        """INSERT INTO shapes (definition, digest) SELECT :definition, :digest
        WHERE NOT EXISTS (SELECT 1 FROM shapes WHERE definition = :definition AND digest = :digest)
        ON CONFLICT DO NOTHING""",
        definition=definition,
        digest=digest,
    )


def register(tx: Transaction, digests: Mapping[str, str]) -> Shapes:
    """`digests` are by definition."""
    sql = "SELECT id, definition, digest FROM shapes WHERE definition IN (SELECT value FROM TEXTS(:names) AS l)"
    names = json.dumps(list(digests))
    rows = tx.all(sql, names=names)
    if unseen := sorted(digests.items() - {(definition, digest) for _, definition, digest in rows}):
        tx.many("INSERT INTO shapes (definition, digest) VALUES (?, ?) ON CONFLICT DO NOTHING", unseen)
        rows = tx.all(sql, names=names)
    own = {definition: id for id, definition, digest in rows if digests[definition] == digest}
    return Shapes(own, frozenset(id for id, definition, _ in rows if id < own[definition]))


def verdict(tx: Transaction, run: int, definition: str, own: int | None) -> Verdict:
    waived = tx.value("SELECT waived_shape FROM runs WHERE n = :n", n=run)
    latest = tx.value("SELECT MAX(id) FROM shapes WHERE definition = :definition", definition=definition)
    return Verdict(own if own is not None and latest > max(own, waived or 0) else None, waived is not None)


def waive(tx: Transaction, run: int) -> None:
    """Lets older code take this run's values. That does not extend to shapes that the ledger has yet to see."""
    tx.run("UPDATE runs SET waived_shape = (SELECT COALESCE(MAX(id), 0) FROM shapes) WHERE n = :n", n=run)
