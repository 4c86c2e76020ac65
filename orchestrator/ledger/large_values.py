"""A large value is stored once, by hash, and rows hold a reference to it.

A list that grows from call to call is stored as a chain. Each link is a large value that holds a reference to the link
before it, a comma and one item. A run that uses a link also uses every earlier one, so a prune never breaks a chain.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from json.encoder import encode_basestring_ascii as quoted

from orchestrator.storage.database import Transaction

INLINE = 512  # the longest value that is kept in its row
# No value can look like this: a user's key `$` is stored under another tag, and quotes in text are escaped.
REFERENCE = re.compile(r'\{"\$":"large","v":"([0-9a-f]{64})"\}')
_CHAIN = """
    WITH RECURSIVE links (body, depth) AS (
        SELECT body, 0 FROM large_values WHERE hash = :hash
        UNION ALL
        SELECT earlier.body, depth + 1 FROM links JOIN large_values earlier ON earlier.hash = SUBSTR(links.body, 19, 64)
        WHERE SUBSTR(links.body, 1, 18) = :start
    )
    SELECT body FROM links ORDER BY depth DESC"""
_START = '{"$":"large","v":"'


def joined(arguments: Mapping[str, str]) -> str:
    """Returns one JSON object from each argument's stored form."""
    return "{" + ",".join([f"{quoted(name)}:{text}" for name, text in arguments.items()]) + "}"


def store(tx: Transaction, run: int, text: str) -> str:
    """Returns what to put in a row of `run`: the value itself if it is small, and otherwise a reference."""
    if len(text) <= INLINE:
        return text
    digest = _digest(text)
    _keep(tx, run, digest, text)
    return _reference(digest)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _reference(digest: str) -> str:
    return f'{_START}{digest}"}}'


def _keep(tx: Transaction, run: int, digest: str, text: str) -> None:
    # The row lock keeps a prune from taking the value before its use is recorded.
    if not tx.exists("SELECT 1 FROM large_values WHERE hash = :hash FOR UPDATE", hash=digest):
        tx.execute(
            "INSERT INTO large_values (hash, body) VALUES (:h, :body) ON CONFLICT DO NOTHING", h=digest, body=text
        )
    tx.execute("INSERT INTO large_value_uses (run, hash) VALUES (:run, :h) ON CONFLICT DO NOTHING", run=run, h=digest)


def _items(text: str) -> Iterator[str]:
    """The stored form of each item of a stored list."""
    decode, start = json.JSONDecoder().raw_decode, 1
    while start < len(text) - 1:
        end = decode(text, start)[1]
        yield text[start:end]
        start = end + 1


def _store_chain(tx: Transaction, run: int, text: str) -> str:
    """Like `store`, for a list. It adds only the items after the longest beginning that the run has stored before."""
    if len(text) <= INLINE or text[0] != "[":
        return store(tx, run, text)
    links: list[tuple[str, str]] = []
    for item in _items(text):
        body = f"{_reference(links[-1][0])},{item}" if links else item
        links.append((_digest(body), body))
    known, is_used = len(links), "SELECT 1 FROM large_value_uses WHERE run = :run AND hash = :hash"
    while known and not tx.exists(is_used, run=run, hash=links[known - 1][0]):
        known -= 1
    for digest, body in links[known:]:
        _keep(tx, run, digest, body)
    return f"[{_reference(links[-1][0])}]"


def are_small(arguments: Mapping[str, str]) -> bool:
    return all(len(text) <= INLINE for text in arguments.values())


def store_arguments(tx: Transaction, run: int, arguments: Mapping[str, str], growing: str | None = None) -> str:
    """Stores each argument by itself, so that a result that is passed to the next step is not stored twice.

    `growing` names an argument that is a list, and is likely to begin with the list of an earlier call.
    """
    return joined(
        {name: (_store_chain if name == growing else store)(tx, run, text) for name, text in arguments.items()}
    )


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
    return REFERENCE.sub(lambda m: _body(tx, m[1]), text)


def _body(tx: Transaction, digest: str) -> str:
    body: str = tx.value("SELECT body FROM large_values WHERE hash = :hash", hash=digest)
    if not body.startswith(_START):
        return body
    return "".join(REFERENCE.sub("", link, count=1) for link in tx.column(_CHAIN, hash=digest, start=_START))


def abridged(text: str) -> str:
    """Returns `text` with a note in place of each reference."""
    return REFERENCE.sub('"(a long value)"', text)
