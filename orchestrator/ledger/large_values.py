"""A large value is stored once, by hash, and rows hold a reference to it."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Mapping
from json.encoder import encode_basestring_ascii as quoted

from orchestrator.storage.database import Transaction

INLINE = 512  # the longest value that is kept in its row
# No value can look like this: a user's key `$` is stored under another tag, and quotes in text are escaped.
REFERENCE = re.compile(r'\{"\$":"large","v":"([0-9a-f]{64})"\}')


def joined(arguments: Mapping[str, str]) -> str:
    """Returns one JSON object from each argument's stored form."""
    return "{" + ",".join([f"{quoted(name)}:{text}" for name, text in arguments.items()]) + "}"


def store(tx: Transaction, run: int, text: str) -> str:
    """Returns what to put in a row of `run`: the value itself if it is small, and otherwise a reference."""
    if len(text) <= INLINE:
        return text
    digest = hashlib.sha256(text.encode()).hexdigest()
    # The row lock keeps a prune from taking the value before its use is recorded.
    if not tx.exists("SELECT 1 FROM large_values WHERE hash = :hash FOR UPDATE", hash=digest):
        tx.execute(
            "INSERT INTO large_values (hash, body) VALUES (:h, :body) ON CONFLICT DO NOTHING", h=digest, body=text
        )
    tx.execute("INSERT INTO large_value_uses (run, hash) VALUES (:run, :h) ON CONFLICT DO NOTHING", run=run, h=digest)
    return f'{{"$":"large","v":"{digest}"}}'


def are_small(arguments: Mapping[str, str]) -> bool:
    return all(len(text) <= INLINE for text in arguments.values())


def store_arguments(tx: Transaction, run: int, arguments: Mapping[str, str]) -> str:
    """Stores each argument by itself, so that a result that is passed to the next step is not stored twice."""
    return joined({name: store(tx, run, text) for name, text in arguments.items()})


def release_others(tx: Transaction, run: int, kept: Iterable[str]) -> None:
    """From now on, the run uses only the values to which these texts refer. A prune deletes those that nobody uses."""
    hashes = json.dumps([digest for text in kept for digest in REFERENCE.findall(text)])
    sql = "DELETE FROM large_value_uses WHERE run = :run AND hash NOT IN (SELECT value FROM TEXTS(:hashes) AS h)"
    tx.execute(sql, run=run, hashes=hashes)


def has_references(text: str) -> bool:
    return '"$":"large"' in text


def whole(tx: Transaction, text: str) -> str:
    """Returns `text` with its references replaced by their values."""
    if not has_references(text):
        return text
    return REFERENCE.sub(lambda m: tx.value("SELECT body FROM large_values WHERE hash = :hash", hash=m[1]), text)


def abridged(text: str) -> str:
    """Returns `text` with a note in place of each reference."""
    return REFERENCE.sub('"(a long value)"', text)
