"""Telling older code from newer, by when the ledger first saw each shape of a definition.

A shape is a digest of what a definition's parameters and result can hold. Whoever stores a value registers its shape
first. So a worker that cannot read a value whole knows whether newer code may have written it.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import NamedTuple

from orchestrator.storage.database import Transaction
from orchestrator.storage.rows import Row


class Shapes(NamedTuple):
    """The shapes of one worker's code."""

    own: Mapping[str, int]  # by definition
    earlier: frozenset[int]  # older shapes of the same definitions; it takes the tasks that those could not read


class ShapeStatus(NamedTuple):
    """How a worker's shape stands for one run. It decides what happens to a value that the worker cannot read whole."""

    outdated: int | None  # the worker's shape, if the value must be left to a worker with a later one
    waived: bool  # a person has said that unknown fields and parameters may be dropped


class NewerShape(NamedTuple):
    """Why a task is left to a worker whose shape is later than `than`."""

    than: int
    why: str


def note(tx: Transaction, definition: str, digest: str) -> None:
    tx.execute_deferred(
        """INSERT INTO shapes (definition, digest) SELECT :definition, :digest
        WHERE NOT EXISTS (SELECT 1 FROM shapes WHERE definition = :definition AND digest = :digest)
        ON CONFLICT DO NOTHING""",
        definition=definition,
        digest=digest,
    )


def _seen(tx: Transaction, digests: Mapping[str, str]) -> list[Row]:
    sql = "SELECT id, definition, digest FROM shapes WHERE definition IN (SELECT value FROM TEXTS(:names) AS l)"
    return tx.all(sql, names=json.dumps(list(digests)))


def look_up(tx: Transaction, digests: Mapping[str, str]) -> dict[str, int]:
    """Returns, by definition, the id of each of these shapes that the ledger has seen."""
    return {definition: id for id, definition, digest in _seen(tx, digests) if digests[definition] == digest}


def register(tx: Transaction, digests: Mapping[str, str]) -> Shapes:
    own = look_up(tx, digests)
    if unseen := sorted(each for each in digests.items() if each[0] not in own):
        tx.execute_many("INSERT INTO shapes (definition, digest) VALUES (?, ?) ON CONFLICT DO NOTHING", unseen)
        own = look_up(tx, digests)
    return Shapes(own, frozenset(id for id, definition, _ in _seen(tx, digests) if id < own[definition]))


def status(tx: Transaction, run: int, definition: str, own: int | None) -> ShapeStatus:
    """Once a run has been left to newer code, it waits for code that can read it, even if this code is the newest.

    Otherwise a patch to the older code, after a rollback, would look like a version that has dropped the field.
    """
    ((waived, was_left, latest),) = tx.all(
        """SELECT waived_shape, EXISTS (SELECT 1 FROM shapes WHERE id = outdated_shape AND definition = :definition),
            (SELECT MAX(id) FROM shapes WHERE definition = :definition)
        FROM runs WHERE n = :n""",
        n=run,
        definition=definition,
    ) or [(None, False, 0)]
    is_outdated = own is not None and (was_left or latest > max(own, waived or 0))
    return ShapeStatus(own if is_outdated else None, waived is not None)
